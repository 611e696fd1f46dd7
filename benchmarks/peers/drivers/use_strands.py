from openai import AsyncOpenAI
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from workload import API_KEY, INSTRUCTIONS, Run, Settings, fetch_record


def build(settings: Settings) -> Run:
    # With `client_args` the library opens a new client per request; one shared client is fairer.
    client = AsyncOpenAI(base_url=settings.url, api_key=API_KEY)
    model = OpenAIModel(client=client, model_id=settings.model)  # streams by default
    tools = [tool(fetch_record)]

    async def run(prompt: str) -> str:  # an Agent holds one conversation
        agent = Agent(model, tools=tools, system_prompt=INSTRUCTIONS, callback_handler=None)
        result = await agent.invoke_async(prompt)
        flag = "" if result.stop_reason == "end_turn" else f"[{result.stop_reason}] "
        return f"{flag}{str(result).strip()}"

    return run
