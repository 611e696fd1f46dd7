"""Deferred tools: announced by name, and callable once they are found."""

import json

import pytest
from support.journals import events_of
from support.scripted_model import Reply, call, error

from seatrial import Agent, Permissions
from seatrial.core.replay import first_difference


def send_mail(to: str) -> str:
    """Send a message to an address."""
    return f"sent to {to}"


def slack_send(channel: str) -> str:
    """Post a message."""
    return "posted"


def listInvoices() -> str:
    """Show what is unpaid."""
    return "none"


@pytest.fixture
def agent(server):
    def agent(*script, **permissions):
        tools = [send_mail, slack_send, listInvoices, "ToolSearch"]
        model = server.plays(*script).model
        return Agent("x", model=model, tools=tools, permissions=Permissions(**permissions))

    return agent


def offered(server, index=-1):
    return [tool["function"]["name"] for tool in server.requests[index]["tools"]]


def test_a_tool_is_announced_then_loaded_and_stays_so_after_a_resume(agent, server):
    mail, load = call("send_mail", to="a"), call("ToolSearch", query="select:send_mail, nope")
    made = agent(mail, Reply(calls=[*load.calls, *mail.calls]), error(400))
    run_id = made.run_sync("go").run_id
    assert offered(server, 0) == ["ToolSearch"] and "slack_send" in server.said(0)
    assert "Post a message" not in json.dumps(server.requests)
    server.plays(call("send_mail", to="b"), "Done.")
    made.resume_sync(run_id)
    early, loaded, *sent = server.results
    assert "ToolSearch with `select:send_mail`" in early and "`nope`" in loaded
    assert (sent, offered(server, 0)) == (["sent to a", "sent to b"], ["ToolSearch", "send_mail"])
    assert first_difference(events_of(run_id)) is None


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("sending mail", ["send_mail", "slack_send"]),
        ("+slack", ["slack_send"]),
        ("+address message", ["send_mail"]),
        ("invoice", ["listInvoices"]),
        ("slack_send", ["slack_send"]),
        ("weather", []),
        ("", []),
    ],
)
def test_a_query_loads_what_it_matches(agent, server, query, found):
    agent(call("ToolSearch", query=query), "Done.").run_sync("go")
    assert offered(server)[1:] == found


def test_a_denied_tool_is_neither_announced_nor_found(agent, server):
    script = call("ToolSearch", query="send"), call("send_mail", to="a"), "Done."
    agent(*script, deny=["send_mail"]).run_sync("go")
    assert "send_mail" not in json.dumps([server.requests[1], offered(server)])
    assert server.results[1].startswith("Not run (permission)")
