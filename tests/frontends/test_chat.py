"""`chat` and the live status, in a real pseudo-terminal."""

import json
import signal
from contextlib import closing

import pytest
from support.api_responses import frame
from support.files import plant
from support.project_settings import skill
from support.scripted_model import Raw, Reply, bash, call, catalogue, error, write
from support.terminal import Seat

from seatrial.store.runs import all_runs

pytestmark = pytest.mark.slow

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


@pytest.fixture
def sit(server, any_backend):
    seats = []

    def start(*arguments):
        seats.append(Seat(*arguments, *server.options, "--price", "100,1000"))
        return seats[-1]

    yield start
    for seat in seats:
        print(seat.text)
        seat.close()


def partly(text, **how):
    event = frame({"choices": [{"delta": {"content": text}}]})
    return Raw(event, content_type="text/event-stream", **how)


def hook_log(work, isolated):
    """Gives the events that hooks have heard. A message with `forbidden` in it is refused."""
    log = isolated / "hooks.log"
    script = f"x=$(cat); printf '%s\\n' \"$x\" >> {log}; case $x in *forbidden*) exit 2;; esac"
    events = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
    hooks = {event: [{"hooks": [{"type": "command", "command": script}]}] for event in events}
    plant(work, {".claude/settings.json": json.dumps({"hooks": hooks})})
    return lambda: [
        heard.get("source") or heard["hook_event_name"]
        for heard in map(json.loads, log.read_text().splitlines())
    ]


def test_without_a_terminal_it_points_to_do(cli):
    error = cli("chat").error
    assert error["exit_code"] == 2 and "seatrial do" in error["hint"]


def test_edits_are_approved_and_undone_around_the_users_own(sit, server, work, cli):
    file = plant(work, {"a.txt": "one\n"}) / "a.txt"
    edit = call("Edit", file_path="a.txt", old_string="one", new_string="two")
    hostile = "It is **done**: List<int> \x1b]0;owned\x07 &#x202e;"

    def typed_ahead(_):
        seat.type("y\r")
        return edit

    server.plays(bash("cat a.txt"), call("Read", file_path="a.txt"), typed_ahead, hostile)
    seat = sit("chat", "--max-turns", "4")
    seat.ready()
    seat.type("change it\nplease\r")
    seat.sees("Allow this call?")
    assert (seat.cell("-one").fg, seat.cell("+two").fg) == ("red", "green")
    assert "● Bash cat a.txt\n  └ one" in seat.text and file.read_text() == "one\n"
    seat.answer("y\r")
    seat.ready("It is done: List<int>")
    assert file.read_text() == "two\n" and seat.cell("done").bold
    assert b"\x1b]0;" not in seat.raw and "\u202e".encode() not in seat.raw
    assert server.requests[0]["messages"][1]["content"].startswith("change it\nplease")
    seat.sees("scripted · default mode · $0.0800")

    file.write_text("two\nmine\n")
    seat.say("/undo", "`a.txt` changed in the workspace")
    server.plays(bash("echo more >> a.txt; echo b > b.txt"), bash("rm a.txt"), "Added.")
    seat.type("add\r")
    seat.answer("y\r")
    seat.sees("$ rm a.txt")
    seat.answer("n\r")
    seat.sees("What should be done instead")
    seat.type("keep it\r")
    seat.ready("Added.")
    assert "The user has changed `a.txt`" in server.said(0) and "keep it" in server.results[-1]
    assert file.read_text() == "two\nmine\nmore\n"
    seat.say("/undo", "Undone: `a.txt`, `b.txt`")
    assert file.read_text() == "two\nmine\n" and not (work / "b.txt").exists()
    file.write_text("two\n")
    seat.say("/undo", "Undone: `a.txt`")
    assert file.read_text() == "one\n"
    seat.say("/undo", "nothing to undo")

    server.plays(write("c.txt", "theirs\n"))
    seat.type("race\r")
    seat.sees("+theirs")
    (work / "c.txt").write_text("mine\n")
    seat.answer("y\r")
    seat.ready("Your version stays")
    assert "`b.txt` are not in the workspace" in server.said()
    server.plays(error(400), "Noted.")
    seat.say("/compact", "The conversation stays as it is")
    seat.say("/model scripted", "The model is scripted")  # and keeps its price
    seat.say("/etc is fine", "Noted.")
    assert "`c.txt` are not in the workspace" in server.said() and len(server.results) == 6
    assert (work / "c.txt").read_text() == "mine\n"
    seat.say("/cots", "Try /cost")
    seat.say("/cost", "In all: 9 turns, $0.1800")
    seat.say("/help", "/compact")
    seat.type(UP)
    seat.until(lambda: seat.lines[seat.screen.cursor.y] == "> /help")
    seat.type(CTRL_C)
    seat.ready()
    seat.type(CTRL_D)
    (run,) = all_runs()
    assert seat.status() == 0 and f"seatrial chat --resume {run.id}" in seat.text
    assert cli("runs", "replay", run.id).data["turns"] == 9


def test_ctrl_c_and_a_crash_keep_the_conversation(sit, server, work, cli):
    commands = ("echo 1 > a.txt", "sleep 30", "echo 3 > c.txt")
    batch = Reply(calls=[("Bash", json.dumps({"command": command})) for command in commands])
    server.plays(partly("Lost words", drop=True), partly("Half a **thought**", then=": \n\n"))
    seat = sit(
        "chat", "--allow", "Bash(echo *)", "--allow", "Bash(sleep *)", "--mode", "acceptEdits"
    )
    seat.ready()
    seat.type("think\r")
    seat.sees("Half a thought")
    seat.sees("waiting for the model")
    assert "Lost words" not in seat.text
    seat.type(CTRL_C)
    seat.ready("Interrupted.")

    server.plays(batch, bash("rm a.txt"), bash("sleep 31"))
    seat.type("three calls\r")
    seat.sees("● Bash sleep 30")
    seat.type(CTRL_C)
    seat.ready("Interrupted.")
    seat.type("remove it\r")
    seat.answer(CTRL_C)
    seat.ready("Interrupted.")
    real, interrupted, skipped = server.results
    assert "stopped" not in real and "Interrupted" in interrupted and "Not run" in skipped
    assert [path.name for path in work.iterdir()] == ["a.txt"]
    seat.type("wait\r")
    seat.sees("● Bash sleep 31")
    seat.process.kill()
    seat.process.wait()

    delegate = call("Delegate", agent="general-purpose", task="remove a.txt")
    server.plays(write("d.txt", "d\n"), delegate, bash("rm a.txt"), "Refused.", "Back again.")
    seat = sit("chat", "--mode", "acceptEdits")
    seat.ready()
    seat.process.send_signal(signal.SIGINT)  # as a Ctrl-C just before the prompt does
    seat.until(lambda: seat.lines.count(">") == 2)
    seat.say("/resume 7", "There is no chat 7.")
    assert "think" in seat.text
    seat.say("/resume 1", "wait")
    seat.say("go on", "Back again.")
    assert [text[:7] for text in server.results[3:5]] == ["Not run", "Interru"]
    assert "needs approval" in server.said(3) and (work / "a.txt").exists()
    assert seat.cell("+d").fg == "green"
    seat.process.terminate()
    assert seat.status() == 128 + signal.SIGTERM and "chat --resume" in seat.text
    _, run = all_runs()
    assert cli("runs", "replay", run.id).data["exit"] == "completed"
    assert cli("runs", "undo", run.id).data["changed"] == ["a.txt", "d.txt"]


def test_plans_summaries_models_and_hooks(sit, server, work, isolated, cli):
    heard = hook_log(work, isolated)
    server.catalogue = catalogue("scripted", "other")
    server.plays(write("a.txt", "early\n"), "Write a.txt. " * 80, write("a.txt", "a\n"), "Written.")
    seat = sit("chat", "--trust", "--mode", "acceptEdits")
    seat.ready()
    seat.type("/plan make a file\r")
    seat.sees("Carry out this plan?")
    assert not (work / "a.txt").exists()
    seat.answer("y\r")
    seat.sees("Allow this call?")
    seat.answer("y\r")
    seat.ready("Written.")
    assert (work / "a.txt").read_text() == "a\n"
    seat.sees("acceptEdits mode")

    seat.say("something forbidden", "a hook stopped")
    assert "did not get your message" in seat.text
    server.plays("A file was made.", "Hello.")
    seat.say("/compact", "From about")
    seat.say("/model absent", "absent")
    seat.say("/model other", "The model is other")
    seat.say("hello", "Hello.")
    sent = json.dumps(server.requests)
    assert server.requests[-1]["model"] == "other" and "forbidden" not in sent
    roles = [message["role"] for message in server.requests[-1]["messages"]]
    assert "tool" not in roles and "A file was made." in json.dumps(server.requests[-1])
    seat.type("/exit\r")
    assert seat.status() == 0
    again = f"--model other --base-url {server.url} --mode acceptEdits"
    assert f"{all_runs()[0].id} {again}\r\n".encode() in seat.raw
    asked = "UserPromptSubmit"
    assert heard() == ["startup", asked, "Stop", asked, "compact", asked, "Stop", "SessionEnd"]
    assert cli("runs", "replay", all_runs()[0].id).data["exit"] == "completed"


def test_an_agents_checks_judge_each_reply_and_a_long_one_is_shown_once(
    server, isolated, work, cli
):
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Write"]\n'
    manifest += '[[checks]]\nkind = "file_exists"\npath = "a.txt"\n'
    plant(isolated, {"agent/agent.toml": manifest, "agent/instructions.md": "Write."})
    long = "".join(f"- item {number}\n" for number in range(40))
    server.plays(write("a.txt", "1\n"), "One.", "Too soon.", write("a.txt", "3\n"), "Three.")
    seat = Seat("chat", "../agent", "--mode", "acceptEdits", *server.options, rows=20)
    with closing(seat):
        seat.ready()
        seat.say("first", "verified")
        (work / "a.txt").unlink()
        seat.say("second", "Three.")
        assert "the checks fail" in seat.text and (work / "a.txt").read_text() == "3\n"
        (work / "a.txt").write_text("mine\n")
        server.plays(write("a.txt", "4\n"), partly(long, then=": \n\n"))
        seat.type("third\r")
        seat.sees("item 39")
        assert b"item 0" not in seat.raw
        seat.type(CTRL_C)
        seat.ready("Interrupted.")
        assert seat.raw.count(b"item 0") == 1
    run = all_runs()[0]
    server.plays("Finished.")
    assert cli("runs", "resume", run.id).data["output"] == "Finished."
    assert "you edited `a.txt`" in cli("runs", "undo", run.id, "--turn", "1").error["message"]
    assert cli("runs", "undo", run.id).data["changed"] == ["a.txt"]
    assert (work / "a.txt").read_text() == "mine\n"


def test_do_and_resume_show_a_live_status_and_leave_only_a_summary(sit, server):
    server.plays(write("a.txt", "a\n"), "Done.")
    seat = sit("do", "make it", "--check", "test -f a.txt", "--max-turns", "1")
    assert seat.status() == 7
    assert b"waiting for the model" in seat.raw and "Ctrl-C" not in seat.text
    seat = sit("runs", "resume", all_runs()[0].id, "--max-turns", "2")
    assert seat.status() == 0
    assert "1 turn · $0.0200".encode() in seat.raw and "Ctrl-C" not in seat.text
    assert seat.text.split("\n")[-3:] == [
        "[OK] changed `a.txt`",
        "[OK] passed: command test -f a.txt",
        "[OK] verified (2 turns, $0.0400)",
    ]


def test_a_skill_starts_by_its_name_and_a_removed_folder_stays_removed(sit, server, work):
    skill(work, "tidy-up", "Remove $ARGUMENTS.")
    plant(work, {"old/x": "1"})
    server.plays(bash("rm -r old"), "Gone.", bash("touch new"), "Made.")
    seat = sit("chat", "--allow", "Bash")
    seat.ready()
    seat.say("/tidy-op", "Try /tidy-up")
    seat.say("/tidy-up the old folder", "Gone.")
    seat.say("now make one", "Made.")
    assert json.dumps(server.requests[-1]).count("Remove the old folder.") == 1
    assert sorted(path.name for path in work.iterdir()) == ["new", "skills"]
