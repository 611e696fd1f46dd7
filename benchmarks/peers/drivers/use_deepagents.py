from deepagents import create_deep_agent
from workload import Run, Settings

from drivers import use_langchain


def build(settings: Settings) -> Run:
    return use_langchain.build(settings, factory=create_deep_agent)
