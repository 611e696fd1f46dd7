"""A server's questions."""

import asyncio
import json
import time
from contextlib import closing

import pytest
from support.connections import Listener, connect
from support.mcp_servers import FORM, Mock, configure, echo
from support.project_settings import hooks, says, settings
from support.terminal import Seat

from seatrial import Limits, Permissions
from seatrial.checks.checker import Checker
from seatrial.mcp_client.form import Form, fill_in
from seatrial.runtime.job import Job, Options
from seatrial.runtime.launch import execute
from seatrial.store.runs import find_run

RICH = {
    "type": "object",
    "properties": {
        "mail": {"type": "string", "format": "email"},
        "age": {"type": "integer", "minimum": 18},
        "sure": {"type": "boolean", "default": True},
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
        "note": {"type": "string"},
    },
    "required": ["mail"],
}


class Person(Listener):
    interactive = True

    def __init__(self, *lines, willing=True, pause=0):
        super().__init__()
        self.lines, self.willing, self.pause = list(lines), willing, pause

    def confirm(self, question, subject=None):
        self.asked = question
        time.sleep(self.pause)
        return self.willing

    def ask(self, question, subject=None):
        return self.lines.pop(0) if self.lines else ""


def test_each_field_is_asked_for_until_it_fits():
    person = Person("", "nope", "a@b.example", "x", "17", "18", "", "small", "a, c", "b,a", "")
    content = {"mail": "a@b.example", "age": 18, "sure": True, "size": "s", "tags": ["b", "a"]}
    assert fill_in(Form("m", "?", RICH), person) == ("accept", content)
    assert person.codes == ["MCP_FORM"] * 5


def test_a_person_may_decline_or_give_up():
    assert fill_in(Form("m", "?", RICH), Person(willing=False)).action == "decline"
    assert fill_in(Form("m", "?", RICH), Person()).action == "cancel"


@pytest.mark.slow
def test_the_time_that_a_person_takes_is_on_no_clock(server, work):
    configure(work, m=Mock().entry | {"timeout": 700})
    server.plays(echo(form=FORM), "Done.")
    person, given = Person("Ada", pause=1), Permissions(trust=True, allow=["mcp__m"])
    job = Job(name="a", instructions="x", checker=Checker(()), servers=("mcp__m",), limits=Limits())
    events = []
    options = Options(settings=True, permissions=given, operator=person, watch=events.append)

    async def main():
        async with connect(server.model) as connection:
            return await execute(job, "go", connection, options)

    assert asyncio.run(main()).exit == "completed"
    assert json.loads(server.results[0]) == {"action": "accept", "content": {"name": "Ada"}}
    assert "`m` asks: Who goes there?" in person.asked
    at = {type(event).__name__: event.elapsed for event in events}
    assert at["CallFinished"] - at["CallStarted"] < person.pause


@pytest.mark.slow
def test_in_a_chat_a_form_is_filled_in_or_interrupted(server, work, any_backend):
    configure(work, m=(mock := Mock()))
    server.plays(echo(form=FORM), echo(form=FORM), "Welcome.")
    with closing(Seat("chat", "--allow", "mcp__m", *server.options)) as seat:

        def answers(prompt, keys):
            seat.until(lambda: seat.lines[seat.screen.cursor.y].endswith(prompt))
            seat.type(keys)

        answers("outside the sandbox. [y/N]", "y\r")
        assert "MCP server m (.mcp.json)" in seat.text
        answers(">", "one\r")
        answers("Answer it? [y/N]", "\x03")
        answers(">", "two\r")
        answers("Answer it? [y/N]", "y\r")
        answers("name (string):", "Ada\r")
        seat.ready("Welcome.")
        seat.type("\x04")
        assert seat.status() == 0
    assert "Ada" in server.results[-1] and (mock.starts, mock.alive) == (1, False)


EMPTIED = {"ElicitationResult": ("m", says("ElicitationResult", action="accept", content={}))}


def accepts(event, name):
    return {event: ("m", says(event, action="accept", content={"name": name}))}


@pytest.mark.parametrize(
    ("commands", "name", "warned"),
    [
        ({}, None, "nobody is there"),
        (accepts("Elicitation", "Ada"), "Ada", ""),
        (accepts("Elicitation", 7), None, "`type` of `name`"),
        (accepts("Elicitation", "Ada") | accepts("ElicitationResult", "Bo"), "Bo", ""),
        (accepts("Elicitation", "Ada") | {"ElicitationResult": "exit 2"}, None, ""),
        (accepts("Elicitation", "Ada") | EMPTIED, None, "`required`"),
    ],
)
def test_hooks_may_answer_or_overrule(run, server, work, warnings, commands, name, warned):
    configure(work, m=Mock())
    settings(work, hooks=hooks(**commands))
    result = run(echo(form=FORM))
    accepted = {"action": "accept", "content": {"name": name}}
    assert json.loads(server.results[0]) == (accepted if name else {"action": "decline"})
    assert [warned in text for text in warnings()] == [True] * bool(warned)
    assert '"name":"Ada"' not in find_run(result.run_id).journal.read_text()
