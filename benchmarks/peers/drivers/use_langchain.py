from typing import Any

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


def build(settings: Settings, factory: Any = create_agent) -> Run:
    mode = {"streaming": True} if settings.stream else {}
    model = ChatOpenAI(
        model=settings.model,
        base_url=settings.url,
        api_key=API_KEY,
        use_responses_api=False,
        **mode,
    )
    agent = factory(model=model, tools=[fetch_record], system_prompt=INSTRUCTIONS)

    async def run(prompt: str) -> str:
        state = await agent.ainvoke({"messages": [{"role": "user", "content": prompt}]})
        return str(state["messages"][-1].content)

    return run
