import pytest

from seatrial import Agent, Permissions


@pytest.fixture
def agent(server):
    def agent(*script, tools=("mcp__*",), **permissions):
        server.plays(*script, "Done.")
        given = Permissions(**{"trust": True, "mode": "bypassPermissions"} | permissions)
        return Agent("x", model=server.model, tools=tools, permissions=given)

    return agent


@pytest.fixture
def run(agent):
    def run(*script, **more):
        result = agent(*script, **more).run_sync("go")
        assert result.exit == "completed", result.problem
        return result

    return run


@pytest.fixture
def warnings(caplog):
    def warnings():
        said = (record.getMessage() for record in caplog.records if record.name == "seatrial")
        return [text for text in said if text.startswith(("MCP_", "UNTRUSTED", "DEPENDENCY"))]

    return warnings
