"""Servers on the official SDK: one over HTTP on loopback, and one that others wrote."""

import json
import socket
import sys
import threading
from contextlib import contextmanager
from typing import Annotated

import pytest
from support.mcp_servers import configure
from support.project_settings import hooks, says, settings
from support.scripted_model import call
from support.waiting import until


@contextmanager
def serving(transport, refusal=lambda headers: None):
    import uvicorn
    from mcp.server.mcpserver import Elicit, MCPServer, Resolve
    from pydantic import BaseModel
    from starlette.responses import Response

    class Who(BaseModel):
        name: str

    def who() -> Elicit[Who]:
        return Elicit("Who?", Who)

    sdk = MCPServer("real", log_level="CRITICAL")

    @sdk.tool()
    def repeat(text: str, times: int) -> str:
        return text * times

    @sdk.tool()
    def greet(person: Annotated[Who, Resolve(who)]) -> str:
        return f"Hello, {person.name}."

    inner = sdk.sse_app() if transport == "sse" else sdk.streamable_http_app()

    async def app(scope, receive, send):
        status = scope["type"] == "http" and refusal(dict(scope["headers"]))
        await (Response(status_code=status) if status else inner)(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            until(lambda: web.started)
            path = "sse" if transport == "sse" else "mcp"
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
        finally:
            web.should_exit = True
            thread.join()


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_remote_server_is_called_with_its_key(
    run, server, work, warnings, monkeypatch, transport
):
    monkeypatch.setenv("TOKEN", "open-sesame")
    answer = says("Elicitation", action="accept", content={"name": "Ada"})
    settings(work, hooks=hooks(Elicitation=answer))
    with serving(
        transport, lambda h: h.get(b"authorization") != b"Bearer open-sesame" and 401
    ) as url:
        entry = {"type": transport, "url": url}
        configure(work, r=entry | {"headers": {"Authorization": "Bearer ${TOKEN}"}}, out=entry)
        repeats = (call("mcp__r__repeat", text="ab", times=n) for n in (2, 600_000))
        run(*repeats, call("mcp__r__greet"))
    assert server.results[::2] == ["abab", "Hello, Ada."] and "abab" in server.results[1]
    (said,) = warnings()
    assert "`out`" in said and "HTTP status 401" in said


def test_an_older_server_that_forgets_its_session_gets_a_new_one(run, server, work):
    sessions, forgotten = [], []

    def refusal(headers):
        if headers.get(b"mcp-method") == b"server/discover":
            return 400
        sessions.extend(filter(None, [headers.get(b"mcp-session-id")]))
        return headers.get(b"mcp-session-id") in forgotten and 404

    def later(request):
        forgotten.append(sessions[0])
        return call("mcp__r__repeat", text="b", times=2)

    with serving("http", refusal) as url:
        configure(work, r={"type": "http", "url": url})
        run(call("mcp__r__repeat", text="a", times=2), later)
    assert server.results == ["aa", "bb"] and len(set(sessions)) == 2


def test_a_remote_server_that_is_down_is_left_out(run, work, warnings):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        configure(work, r={"type": "http", "url": f"http://127.0.0.1:{unheard.getsockname()[1]}"})
        run()
    assert "cannot be reached (ConnectError)" in warnings()[0]


@pytest.mark.slow
def test_the_time_server_is_called_from_the_command_line(cli, server, work, any_backend):
    configure(work, time={"command": sys.executable, "args": ["-m", "mcp_server_time"]})
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    server.plays(call("mcp__time__convert_time", time="12:00", **zones), "Done.")
    assert cli("do", "go", "--trust", "--allow", "mcp__time", *server.options).status == 0
    assert "T21:00:00+09:00" in json.loads(server.results[0])["target"]["datetime"]
