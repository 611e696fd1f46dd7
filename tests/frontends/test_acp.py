"""`acp`, as the official client sees it."""

import asyncio
import json
import signal

import pytest
from acp import RequestError
from acp import schema as s
from support.acp_editor import editor_on, selected, until
from support.agent_folders import SUPPORT
from support.files import plant
from support.mcp_servers import Mock, echo
from support.scripted_model import Raw, bash, call, error, write

from seatrial.frontends.acp.requests import message_of
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import all_runs, find_run

slow = pytest.mark.slow
CANCELLED = s.RequestPermissionResponse(outcome=s.DeniedOutcome())


def stream(*deltas, finish="stop", **more):
    choices = [{"delta": delta} for delta in deltas]
    choices += [{"delta": {}, "finish_reason": finish}] * bool(finish)
    body = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
    return Raw(body + "data: [DONE]\n\n" * bool(finish), content_type="text/event-stream", **more)


ENDLESS = stream({"content": "Let me"}, finish=None, then=": waiting\n\n")


def ours(response):
    return response.field_meta["seatrial"]


def diffs(editor):
    updates = (*editor.of("tool_call_update"), *editor.of("tool_call"))
    found = (part for update in updates for part in update.content or () if part.type == "diff")
    return [(part.path, part.old_text, part.new_text) for part in found]


def statuses(editor):
    return [update.status for update in editor.of("tool_call_update") if update.status]


@slow
def test_a_conversation_with_an_approval_and_a_cancellation(server, work, any_backend):
    plant(work, {"a.txt": "old\n"})
    file = work / "a.txt"

    def approve(options):
        assert file.read_text() == "old\n"
        return selected(options[0].option_id)

    async def talk():
        async with editor_on(server, "--window", "50000", folder=work) as editor:
            assert editor.hello.protocol_version == 1
            edit = call("Edit", file_path="a.txt", old_string="old", new_string="new")
            server.plays(call("Read", file_path="a.txt"), edit, "Changed.")
            editor.choices = [approve]
            done = await editor.say("change it")
            assert (done.stop_reason, ours(done)["exit"]) == ("end_turn", "completed")
            assert (file.read_text(), ours(done)["changed"]) == ("new\n", ["a.txt"])
            read, edited = editor.of("tool_call")
            assert (read.kind, edited.kind, edited.locations[0].path) == ("read", "edit", str(file))
            ((card, options),) = editor.asked
            assert (card.tool_call_id, card.content[1].new_text) == (edited.tool_call_id, "new")
            kinds = {option.kind for option in options}
            assert kinds == {"allow_once", "allow_always", "reject_once", "reject_always"}
            assert diffs(editor) == [(str(file), "old\n", "new\n")]
            updates = editor.of("tool_call_update")
            assert [update.status for update in updates] == ["in_progress", "completed"] * 2
            assert (editor.text(), editor.of("usage_update")[-1].size) == ("Changed.", 50000)
            assert done.usage.input_tokens == 300

            server.plays(bash("echo half > b.txt; sleep 600"))
            editor.choices = ["allow_once"]
            turn = asyncio.create_task(editor.say("work for long"))
            await until(lambda: len(statuses(editor)) == 5)
            await editor.agent.cancel(session_id=editor.id)
            stopped = await turn
            assert (stopped.stop_reason, ours(stopped)["exit"]) == ("cancelled", "aborted")
            assert statuses(editor)[-1] == "failed"
            assert read_run(find_run(ours(stopped)["run_id"])).status == "aborted"

            server.plays("Still here.")
            assert (await editor.say("hello?")).stop_reason == "end_turn"
            assert "Interrupted" in server.results[-1]
        assert editor.process.returncode == 0

    asyncio.run(talk())
    assert [path.name for path in work.iterdir()] == ["a.txt"]


@slow
def test_whatever_is_not_a_yes_is_a_no(server, work, any_backend):
    def fail(options):
        raise RequestError.internal_error()

    async def talk():
        async with editor_on(server, folder=work) as editor:
            for choice in ("reject_once", fail, lambda _: selected("yes-99"), lambda _: {}):
                editor.choices = [choice]
                server.plays(write("a.txt", "x"), "Refused.")
                assert (await editor.say("write")).stop_reason == "end_turn"
                assert "refused this call" in server.results[-1]

            editor.choices = [lambda _: CANCELLED]
            server.plays(write("a.txt", "x"), "Never asked for.")
            assert (await editor.say("write")).stop_reason == "cancelled"
            assert len(server.requests) == 1

            editor.choices, editor.asked = ["reject_always"], []
            server.plays(write("a.txt", "x"), write("a.txt", "y"), "Refused.")
            await editor.say("write")
            assert len(editor.asked) == 1
            assert all("refused this call" in result for result in server.results[-2:])

    asyncio.run(talk())
    assert not any(work.iterdir())


@slow
def test_always_lasts_for_the_session_or_for_the_project(server, work, any_backend):
    def lasting(options):
        return selected(next(each.option_id for each in options if "project" in each.name))

    async def talk():
        async with editor_on(server, folder=work) as editor:
            editor.choices = ["allow_always", lasting]
            for text in ("1", "2"):
                server.plays(write("a.txt", text), "Done.")
                await editor.say("write")
            assert (len(editor.asked), (work / "a.txt").read_text()) == (1, "2")
            for name in ("b.txt", "c.txt"):
                await editor.open(work)
                server.plays(write(name, "x"), "Done.")
                await editor.say("write")
            assert (len(editor.asked), (work / "c.txt").read_text()) == (2, "x")

    asyncio.run(talk())


@slow
def test_an_open_question_holds_up_no_other_session(server, work, any_backend):
    plant(work, {"one/keep": "", "two/keep": ""})

    async def talk():
        async with editor_on(server) as editor:
            first, second = await editor.open(work / "one"), await editor.open(work / "two")
            editor.choices = [lambda _: asyncio.Event().wait(), "allow_once"]
            server.plays(write("a.txt", "1"), write("a.txt", "2"), "Second.")
            held = asyncio.create_task(editor.say("write", session=first))
            await until(lambda: editor.asked)
            with pytest.raises(RequestError, match="still working"):
                await editor.say("more", session=first)
            await editor.say("write", session=second)
            assert (editor.text(session=first), editor.text(session=second)) == ("", "Second.")
            await editor.agent.cancel(session_id=first)
            assert (await held).stop_reason == "cancelled"

    asyncio.run(talk())
    assert {str(p.relative_to(work)): p.read_text() for p in work.rglob("a.txt")} == {
        "two/a.txt": "2"
    }


@slow
def test_text_and_thoughts_stream_and_endings_keep_their_names(server, work, any_backend):
    pieces = [{"reasoning_content": "Hm."}, {"content": "Hi \ud83d"}, {"content": "\ude00!"}]

    async def talk():
        async with editor_on(server, "--max-turns", "2", folder=work) as editor:
            server.plays(stream({"content": "Wrong"}, finish=None), stream(*pieces))
            await editor.say("hi")
            assert editor.text("agent_thought_chunk") == "Hm."
            assert editor.text().startswith("Wrong\n\n> That reply broke off")
            assert editor.text().endswith("\nHi 😀!")

            server.plays(ENDLESS)
            turn = asyncio.create_task(editor.say("go on"))
            await until(lambda: editor.text().endswith("Let me"))
            await editor.agent.cancel(session_id=editor.id)
            assert (await turn).stop_reason == "cancelled"

            server.plays(call("TodoWrite", todos=[{"content": "Look", "status": "in_progress"}]))
            capped = await editor.say("loop")
            assert (capped.stop_reason, ours(capped)["exit"]) == ("max_turn_requests", "max_turns")
            (entry,) = editor.of("plan")[-1].entries
            assert (entry.content, entry.status) == ("Look", "in_progress")

            server.plays(error(400, "no such luck"))
            with pytest.raises(RequestError, match="no such luck") as raised:
                await editor.say("fail")
            assert raised.value.data["exit"] in ("model_error", "authorless_failure")

    asyncio.run(talk())


@slow
def test_modes_and_plans(server, work, any_backend):
    async def talk():
        async with editor_on(server, folder=work) as editor:
            assert "bypassPermissions" not in [mode.id for mode in editor.modes.available_modes]
            with pytest.raises(RequestError, match="the modes are"):
                await editor.agent.set_session_mode(
                    session_id=editor.id, mode_id="bypassPermissions"
                )
            await editor.agent.set_session_mode(session_id=editor.id, mode_id="plan")
            editor.choices = ["reject_once"]
            server.plays(write("a.txt", "early"), "1. Write a.txt")
            assert (await editor.say("plan")).stop_reason == "end_turn"
            assert editor.asked[0][0].kind == "switch_mode"
            assert not (editor.of("current_mode_update") or any(work.iterdir()))

            editor.choices = ["allow_once", "allow_once"]
            server.plays("1. Write a.txt well", write("a.txt", "planned"), "Done.")
            await editor.say("plan again")
            assert [u.current_mode_id for u in editor.of("current_mode_update")] == ["default"]

            await editor.agent.set_session_mode(session_id=editor.id, mode_id="acceptEdits")
            server.plays(write("b.txt", "free"), "Done.")
            await editor.say("write")
            assert (len(editor.asked), (work / "b.txt").read_text()) == (3, "free")
            assert "undo" in [
                c.name for c in editor.of("available_commands_update")[0].available_commands
            ]
            await editor.say("/undo")
            assert diffs(editor)[-1] == (str(work / "b.txt"), "free", "")

            editor.choices = [lambda options: selected(options[1].option_id)]
            server.plays(call("AskUserQuestion", question="Which?", options=["A", "B"]), "Good.")
            await editor.say("ask me")
            assert server.results[-1] == "The user answers: B"

    asyncio.run(talk())
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "planned"}


@slow
def test_a_later_process_loads_a_session(server, work, any_backend):
    async def talk():
        async with editor_on(server, "--mode", "acceptEdits", folder=work) as first:
            server.plays(write("a.txt", "1"), "Written.")
            await first.say("write it")
            server.plays(ENDLESS)
            turn = asyncio.create_task(first.say("and then?"))
            await until(lambda: server.requests)
            first.process.send_signal(signal.SIGTERM)
            assert await first.process.wait() == 143
            await asyncio.gather(turn, return_exceptions=True)
        assert [read_run(run).status for run in all_runs()] == ["aborted"]

        async with editor_on(server) as editor:
            (listed,) = (await editor.agent.list_sessions(cwd=str(work))).sessions
            assert (listed.session_id, listed.title) == (first.id, "write it")
            for cwd, id in ((work, "*"), (work, "0123"), (work.parent / "state", first.id)):
                with pytest.raises(RequestError):
                    await editor.agent.load_session(cwd=str(cwd), session_id=id, mcp_servers=[])
            editor.id = first.id
            await editor.agent.load_session(cwd=str(work), session_id=first.id, mcp_servers=[])
            assert editor.text("user_message_chunk") == "write itand then?"
            assert (editor.text(), diffs(editor)) == ("Written.", diffs(first))
            server.plays("I remember.")
            await editor.say("do you?")
            assert "write it" in json.dumps(server.requests[0])

    asyncio.run(talk())


@slow
def test_the_editors_servers_start_but_a_clones_hooks_do_not(server, work, any_backend):
    mark, mock = work.parent / "ran", Mock()
    hook = [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]
    plant(work, {".claude/settings.json": json.dumps({"hooks": {"UserPromptSubmit": hook}})})

    async def talk():
        async with editor_on(server) as editor:
            await editor.open(work, s.McpServerStdio(name="m", env=[], **mock.entry))
            editor.choices = ["allow_once"]
            server.plays(echo(x=1), "Done.")
            await editor.say("use it")
            assert "not trusted" in editor.text()
            await editor.agent.close_session(session_id=editor.id)
            assert (mock.calls, mock.alive) == (["echo"], False)

    asyncio.run(talk())
    assert not mark.exists()


@slow
def test_a_built_agents_checks_hold(server, work):
    plant(work / "support", SUPPORT)

    async def talk():
        async with editor_on(server, "support", folder=work) as editor:
            server.plays({"label": "bug", "order": "Z-9"}, {"label": "bug", "order": "A-1"})
            assert ours(await editor.say("Order A-1 is broken"))["verified"]
            assert "> The checks fail" in editor.text()

    asyncio.run(talk())


def test_a_link_is_named_and_embedded_text_is_quoted(work):
    link = s.ResourceContentBlock(name="a", uri=(work / "my file.py").as_uri() + "#L3")
    text = s.TextResourceContents(uri="zed://buffer", text="```\n$x\n")
    blocks = [s.TextContentBlock(text="see"), link, s.EmbeddedResourceContentBlock(resource=text)]
    assert message_of(blocks, work) == (
        "see `my file.py#L3` `zed://buffer`\n\n"
        "The user attached `zed://buffer`:\n````\n```\n$x\n````"
    )


def test_bad_lines_get_errors_and_the_next_is_served(cli, server):
    def request(id, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})

    lines = ["{", "[]", '"' + "x" * (17 << 20), ""]
    lines += [request(1, "session/new", cwd="here", mcpServers=[]), request(2, "no/such")]
    lines += [request(3, "session/prompt", sessionId="0", prompt=[])]
    lines += [request(4, "initialize", protocolVersion=1)]
    done = cli("acp", *server.options, stdin="\r\n".join(lines).encode())
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    codes = [each["error"]["code"] for each in answers[:-1]]
    assert (done.status, codes) == (0, [-32700, -32600, -32700, -32602, -32601, -32002])
    assert answers[-1]["result"]["agentInfo"]["name"] == "seatrial"
