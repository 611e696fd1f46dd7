from typing import Any

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


async def drain(_context: Any, events: Any) -> None:
    async for _ in events:
        pass


def build(settings: Settings, **options: Any) -> Run:
    provider = OpenAIProvider(base_url=settings.url, api_key=API_KEY)
    model = OpenAIChatModel(settings.model, provider=provider)
    agent = Agent(model, instructions=INSTRUCTIONS, tools=[fetch_record], **options)
    limits = UsageLimits(request_limit=settings.max_turns) if settings.max_turns else None
    handler = drain if settings.stream else None

    async def run(prompt: str) -> str:
        result = await agent.run(prompt, usage_limits=limits, event_stream_handler=handler)
        return str(result.output)

    return run
