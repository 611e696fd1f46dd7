from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.run.base import RunStatus
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


def build(settings: Settings) -> Run:
    model = OpenAIChat(id=settings.model, base_url=settings.url, api_key=API_KEY)
    agent = Agent(model=model, instructions=INSTRUCTIONS, tools=[fetch_record], telemetry=False)

    async def run(prompt: str) -> str:
        if settings.stream:
            result = [e async for e in agent.arun(prompt, stream=True, yield_run_output=True)][-1]
        else:
            result = await agent.arun(prompt)
        status = getattr(result, "status", type(result).__name__)
        flag = "" if status == RunStatus.completed else f"[{status}] "
        return f"{flag}{result.content}"

    return run
