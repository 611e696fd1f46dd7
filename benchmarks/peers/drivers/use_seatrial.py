"""Seatrial streams and keeps a journal by default, so it does both in every sample."""

from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record

from seatrial import Agent, Limits, Model


def build(settings: Settings) -> Run:
    model = Model(settings.model, base_url=settings.url, api_key=API_KEY)
    # At this model's price, 200 turns would pass the default cap of $5. They are still priced.
    limits = Limits(turns=settings.max_turns, usd=None) if settings.max_turns else Limits()
    agent = Agent(instructions=INSTRUCTIONS, model=model, tools=[fetch_record], limits=limits)

    async def run(prompt: str) -> str:
        result = await agent.run(prompt)
        return str(result.output) if result.exit == "completed" else f"[{result.exit}]"

    return run
