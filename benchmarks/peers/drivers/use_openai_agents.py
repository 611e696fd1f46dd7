from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


def build(settings: Settings) -> Run:
    set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=settings.url, api_key=API_KEY)
    model = OpenAIChatCompletionsModel(settings.model, client)
    agent = Agent(
        "bench", instructions=INSTRUCTIONS, model=model, tools=[function_tool(fetch_record)]
    )
    limits = {"max_turns": settings.max_turns} if settings.max_turns else {}

    async def run(prompt: str) -> str:
        if not settings.stream:
            return str((await Runner.run(agent, prompt, **limits)).final_output)
        result = Runner.run_streamed(agent, prompt, **limits)
        async for _ in result.stream_events():
            pass
        return str(result.final_output)

    return run
