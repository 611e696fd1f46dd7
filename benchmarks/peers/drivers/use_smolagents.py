from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


def build(settings: Settings) -> Run:
    agent = ToolCallingAgent(
        tools=[tool(fetch_record)],
        model=OpenAIModel(settings.model, api_base=settings.url, api_key=API_KEY),
        instructions=INSTRUCTIONS,
        stream_outputs=settings.stream,
        verbosity_level=LogLevel.OFF,
    )

    async def run(prompt: str) -> str:  # blocks the loop: the library is synchronous
        result = agent.run(prompt, max_steps=settings.max_turns, return_full_result=True)
        flag = "" if result.state == "success" else f"[{result.state}] "
        return f"{flag}{result.output}"

    return run
