"""Servers that misbehave, their tools and their results."""

import base64
import json
import random
import re
import shlex
import signal
import subprocess
import sys

import pytest
from support.journals import events_of
from support.mcp_servers import Mock, configure, echo, offered, tool
from support.scripted_model import call
from support.waiting import until

from seatrial.core import events as ev
from seatrial.mcp_client import process
from seatrial.mcp_client.names import label_of, picks, tool_names
from seatrial.models.codecs.schemas import for_gemini

pytestmark = pytest.mark.slow

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
READS = {"readOnlyHint": True}


@pytest.mark.parametrize(
    "how",
    [{"noise": 200_000}, {"banner": "ready\n"}, {"banner": '{"a": 1}\n\n[\r\n'}, {"banner": "> "}],
)
def test_what_a_server_prints_besides_messages_does_no_harm(run, server, work, warnings, how):
    configure(work, m=Mock(**how))
    run(echo(a=1))
    assert (server.results, warnings()) == (['{"a": 1}'], [])


def test_each_broken_server_gets_one_warning_and_stops_no_other(
    run, server, work, warnings, monkeypatch
):
    crash = Mock("crash", noise=200_000, exit=3).entry
    crash["args"].append("no database \x1b[2J")
    broken = {
        "crash": (crash, r"status 3; its last output: x+ no database \\x1b"),
        "gone": ({"command": "no-such-program"}, "cannot be run: No such file"),
        "empty": ({}, "needs a `command`"),
        "text": ("npx x", "must be an object"),
        "numbers": ({"command": "x", "args": [1]}, "`args` must be a list of strings"),
        "quoted": (Mock().entry | {"disabled": "true"}, "`disabled` must be `true` or `false`"),
        "untyped": ({"url": "http://127.0.0.1"}, '"type": "http"'),
        "socket": ({"type": "ws", "url": "x"}, "`ws`"),
        "bare": ({"type": "http", "url": "${NO_URL}/mcp"}, "not set `NO_URL`.*must look like"),
        "unlisted": (Mock("unlisted", pages=[7]).entry, "no list"),
        "m_": (Mock().entry, "names of those of `m`"),
    }
    configure(work, m=Mock(), **{name: entry for name, (entry, _) in broken.items()})
    run(echo(a=1))
    assert (offered(server), len(warnings())) == (["mcp__m__echo"], len(broken))
    for name, (_, cause) in broken.items():
        (said,) = [text for text in warnings() if f"`{name}` in `{work}/.mcp.json`" in text]
        assert re.search(cause, said) and len(said) < 1200


def test_a_server_that_never_answers_is_left_out_and_ended(run, work, warnings, monkeypatch):
    monkeypatch.setenv("MCP_TIMEOUT", "300")
    configure(work, m=(mock := Mock(mute=True)))
    run()
    assert "did not start in 0.3 s" in warnings()[0] and not mock.alive


def test_a_server_that_refuses_the_old_handshake_gets_the_new_one(run, server, work, warnings):
    configure(work, m=Mock(modern=True))
    run(echo(a=1))
    assert (server.results, warnings()) == (['{"a": 1}'], [])


def test_servers_start_side_by_side(run, server, work):
    second = Mock("b")
    configure(work, a=Mock("a", after=str(second.log)), b=second)
    run()
    assert offered(server) == ["mcp__a__echo", "mcp__b__echo"]


def test_a_long_line_is_read_whole_and_capped_for_the_model(run, server, work):
    configure(work, m=Mock())
    run(echo(size=50_000), echo(a=1))
    long, short = server.results
    assert len(long) < 25_000 * 4 and short == '{"a": 1}'
    assert events_of(kind=ev.CallFinished)[0].result.saved


@pytest.mark.parametrize("how", [{}, {"cursor": "1"}])
def test_every_page_of_tools_is_read_once(run, server, work, how):
    configure(work, m=(mock := Mock(pages=[[tool("b")], [tool("a"), tool("b")]], **how)))
    run()
    assert offered(server) == ["mcp__m__a", "mcp__m__b"] and len(mock.heard("tools/list")) == 2


def launched(mock):
    line = shlex.join([mock.entry["command"], *mock.entry["args"]])
    return {"command": "sh", "args": ["-c", f"{line}; true"]}


def test_a_stubborn_server_behind_a_launcher_is_ended(run, work, monkeypatch):
    monkeypatch.setattr(process, "_GRACE_S", 0.1)
    configure(work, m=launched(mock := Mock(stubborn=True)))
    run(echo())
    until(lambda: not mock.alive)
    assert mock.heard("TERM")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_a_signal_and_no_call_is_repeated(
    agent, server, work, any_backend, cli, number
):
    mock = Mock(stubborn=number != signal.SIGINT, pages=[[tool("echo", annotations=READS)]])
    configure(work, m=launched(mock))
    server.plays(echo(hang=True), "Done.")
    command = ["-m", "seatrial", "do", "go", "--trust", "--allow", "mcp__m", *server.options]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE) as running:
        until(lambda: mock.calls)
        running.send_signal(number)
        assert b"Traceback" not in running.communicate()[1]
    until(lambda: not mock.alive)
    if number == signal.SIGKILL:
        configure(work, m=(again := Mock("again")))
        assert cli("runs", "resume", events_of()[0].run_id, "--trust").status == 0
        assert "It was not repeated" in server.results[0] and again.calls == []
        assert offered(server, -1) == ["mcp__m__echo"]
    else:
        assert mock.heard("notifications/cancelled")


def test_a_call_that_times_out_is_cancelled_and_the_server_still_serves(run, server, work):
    mock = Mock()
    configure(work, m=mock.entry | {"timeout": 300})
    run(echo(hang=True), echo(a=1))
    assert "no answer in 0.3 s" in server.results[0] and server.results[1] == '{"a": 1}'
    (cancelled,) = mock.heard("notifications/cancelled")
    assert cancelled["params"]["requestId"] == mock.heard("tools/call")[0]["id"]


def test_a_server_that_dies_in_a_call_fails_that_call_with_its_last_words(run, server, work):
    configure(work, m=Mock())
    run(echo(die="disk on fire"), echo(a=1))
    assert ["disk on fire" in text for text in server.results] == [True, True]


def test_each_kind_of_result_reaches_the_model(run, server, work):
    def text(words):
        return {"type": "text", "text": words}

    image = {"type": "image", "mimeType": "image/jpeg", "data": base64.b64encode(PNG).decode()}
    cases = [
        ({"content": [text("no such row")], "isError": True}, "no such row"),
        ({"structuredContent": {"n": "é"}}, '{"n": "é"}'),
        ({"content": [text('{"n":1}')], "structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": [text("Found.")], "structuredContent": {"n": 1}}, 'Found.\n{"n": 1}'),
        ({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "t"}}]}, "[a:b]\nt"),
        ({"content": [{"type": "hologram"}, text("rest")]}, "unknown.]\nrest"),
        ({"content": [image | {"data": "!"}]}, "cannot be shown.]"),
        (None, "not valid JSON-RPC (error -32700)"),
        ({"content": [image]}, "[Image 1: image/png]"),
    ]
    configure(work, m=Mock())
    run(*(echo(result=result) for result, _ in cases))
    results = [event.result for event in events_of(kind=ev.CallFinished)]
    for result, (_, end) in zip(results, cases, strict=True):
        assert result.text.endswith(end)
    assert [n for n, result in enumerate(results) if result.failed] == [0, 7]
    assert results[2].text == '{"n":1}' and results[-1].images[0].data == PNG


def test_a_broken_schema_costs_only_its_tool(run, server, work, warnings):
    rich = {
        "type": "object",
        "$defs": {"P": {"type": "object", "properties": {"x": {"type": "integer"}}}},
        "properties": {"p": {"anyOf": [{"$ref": "#/$defs/P"}, {"type": "null"}]}},
        "additionalProperties": False,
        "x-vendor": 1,
    }
    old = {"properties": {"n": {"minimum": 0, "exclusiveMinimum": True}, "t": {"items": [{}]}}}
    bad = [
        tool("list", {"type": "array"}),
        tool("dangling", {"properties": {"a": {"$ref": "#/$defs/none"}}}),
        tool("remote", {"properties": {"a": {"$ref": f"{server.url}/schema"}}}),
        tool("typo", {"properties": {"a": {"type": "str"}}}),
        7,
    ]
    configure(work, m=Mock(pages=[[*bad, tool("rich", rich), tool("old", old), {"name": "bare"}]]))
    given = [{"p": None}, {"p": {"x": "one"}}]
    run(*(call("mcp__m__rich", **each) for each in given), call("mcp__m__old", n=0))
    assert offered(server) == ["mcp__m__bare", "mcp__m__old", "mcp__m__rich"]
    assert server.results[0] == '{"p": null}'
    assert all(text.startswith("Not run (schema)") for text in server.results[1:])
    (said,) = warnings()
    assert all(f"`{name}` is left out" in said for name in ("list", "dangling", "remote", "typo"))
    assert not any("schema" in path for path, _ in server.gets)
    sent = server.requests[0]["tools"][-1]["function"]["parameters"]
    assert "$ref" in json.dumps(sent) and "$" not in json.dumps(for_gemini(sent))


def test_awkward_names_are_legal_distinct_stable_and_mapped_back(run, server, work):
    own = ["t" * 59 + "a", "t" * 59 + "b", "get.x", "get_x"]
    mock = Mock(pages=[[tool(name) for name in own]])
    configure(work, **{"3d.render farm": mock})
    run()
    sent = offered(server)
    assert len(set(sent)) == 4 and all(re.fullmatch(r"[a-z][\w-]{,63}", name) for name in sent)
    run(*(call(name) for name in sent), mode="default", allow=["mcp__3d_render_farm"])
    assert offered(server) == sent and sorted(mock.calls) == sorted(own)


def test_no_two_tools_share_a_name_and_no_server_picks_anothers():
    rng = random.Random(5)
    words = {"".join(rng.choices("ab_.-é ", k=rng.randint(1, 4))) for _ in range(60)}
    labels = {label_of(word) for word in words}
    named = {name: label for label in labels for name in tool_names(label, words).values()}
    assert len(named) == len(labels) * len(words)
    for name, label in named.items():
        assert re.fullmatch(r"[\w-]+", name, re.ASCII)
        assert picks([f"mcp__{label}"], name)
        assert [each for each in labels if name.startswith(f"mcp__{each}__")] == [label]


def test_many_tools_are_deferred_until_they_are_searched_for(run, server, work):
    mock = Mock(pages=[[tool(f"t{n}", description=f"Does job{n}.") for n in range(40)]])
    configure(work, m=mock)
    run(call("mcp__m__t7"), call("ToolSearch", query="job7"), call("mcp__m__t7"))
    assert offered(server) == [] and "mcp__m__t39" in json.dumps(server.requests[0])
    assert "is not loaded" in server.results[0]
    assert "mcp__m__t7" in offered(server, -1) and mock.calls == ["t7"]
