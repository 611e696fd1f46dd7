"""The prompt of `chat` in a real pseudo-terminal, with each kind of `readline` that Python has."""

import ctypes.util
import importlib
import itertools
import os
import signal
import sys
import termios
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.terminal import Seat

from seatrial.store.home import state_folder

pytestmark = pytest.mark.slow

CTRL_C, CTRL_D, CTRL_R, UP, ERASE = "\x03", "\x04", "\x12", "\x1b[A", "\x7f"
NUMBERS = itertools.count()
SAMPLE = "fixtures/format-1/records/history.jsonl"
CODE = "def f():\n\treturn 'a\\\n\n/co\t日本語\n" + "\tpass  # and many more lines\n" * 300 + "end"


@pytest.fixture(params=["gnu", "libedit", "absent"])
def kind(request, monkeypatch, tmp_path):
    own = "libedit" if "libedit" in importlib.import_module("readline").__doc__ else "gnu"
    if request.param == "absent":
        (tmp_path / "readline.py").write_text("raise ImportError")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    elif request.param != own:
        library = ctypes.util.find_library("edit")
        if own == "libedit" or not library or sys.version_info >= (3, 13):
            pytest.skip(f"this Python cannot be given {request.param}")
        monkeypatch.setenv("LD_PRELOAD", library)
    return request.param


@pytest.fixture
def sit(server, any_backend):
    def start():
        seat = Seat("chat", *server.options)
        seat.ready()
        return closing(seat)

    return start


def sent(seat, server, *keys):
    """What the model gets when each of `keys` is typed after the last one has shown."""
    reply = f"Reply {next(NUMBERS)}."
    server.plays(reply)
    for each in keys:
        before = seat.raw
        seat.type(each)
        seat.until(lambda before=before: seat.raw != before)
        seat.settle()
    seat.sees(reply)
    seat.ready()
    return server.requests[-1]["messages"][-1]["content"]


def test_lines_pastes_and_wide_characters_arrive_as_typed(kind, sit, server):
    with sit() as seat:
        assert sent(seat, server, "one\\\r", "two\r").startswith("one\ntwo")
        assert sent(seat, server, "é日本\t語\r") == "é日本\t語"
        keys = CODE.replace("\n", "\r")
        paste = f"\x1b[200~{keys}\x1b[201~" if kind == "gnu" else keys
        typist = threading.Thread(target=seat.type, args=[paste])  # more than a terminal holds
        typist.start()
        if kind == "absent":  # the terminal's own echo leaves out parts of a long paste
            seat.until(lambda: not typist.is_alive() and not seat.unread)
        else:
            seat.until(lambda: seat.lines[seat.screen.cursor.y].startswith("end"))
        seat.settle()
        assert sent(seat, server, "\r") == CODE
        assert sent(seat, server, "a\r\tb\r/co\tc", "\r") == "a\n\tb\n/co\tc"

        seat.type("dropped\\\r")
        seat.settle()
        seat.type(CTRL_C)
        seat.ready()
        assert sent(seat, server, "\r", "kept\r") == "kept"
        seat.type(CTRL_D)
        assert seat.status() == 0


def test_messages_are_recalled_in_a_later_chat_without_keys(kind, sit, server, monkeypatch):
    if kind == "absent":
        pytest.skip("nothing is recalled without readline")
    key = "sk-proj-" + "a1B2" * 12
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with sit() as seat:
        sent(seat, server, f"my key is {key}\r")
        sent(seat, server, "first\\\r", "second 語\r")
    (history,) = (state_folder() / "history").iterdir()
    assert key not in history.read_text() and history.stat().st_mode & 0o077 == 0
    history.write_text(f'[1]\n"torn\n{history.read_text()}')
    with sit() as seat:
        assert sent(seat, server, UP, ERASE, "line\r").startswith("first\nsecond line")
        seat.type("/he\t")
        seat.sees("> /help")
        seat.say("", "/compact")
        if kind == "gnu":
            assert sent(seat, server, CTRL_R, "語", "\r") == "first\nsecond 語"
            assert sent(seat, server, "a\n", "b\x1b\r", "c\r") == "a\nb\nc"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_at_the_prompt_leaves_no_process_and_the_terminal_as_it_was(sit, number):
    with sit() as seat:
        seat.type("half a mess")
        seat.sees("half a mess")
        seat.process.send_signal(number)
        assert seat.status() > 128
        assert seat.modes & termios.ICANON and seat.modes & termios.ECHO
        assert seat.raw.rfind(b"\x1b[?2004l") > seat.raw.rfind(b"\x1b[?2004h")
        with pytest.raises(ProcessLookupError):
            os.killpg(seat.process.pid, 0)


def test_a_ctrl_c_that_reaches_the_prompt_first_does_not_end_the_chat(sit, server):
    with sit() as seat:
        seat.type("dropped")
        seat.sees("dropped")
        children = Path(f"/proc/{seat.process.pid}/task/{seat.process.pid}/children")
        if not children.exists():
            pytest.skip("this system does not list a process's children")
        os.kill(int(children.read_text()), signal.SIGINT)
        seat.ready()
        assert sent(seat, server, "kept\r").startswith("kept")


def test_the_prompt_ends_with_a_killed_chat_though_it_hears_no_hangup(kind, sit):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        started = sit()
    finally:
        signal.signal(signal.SIGHUP, before)
    with started as seat:
        seat.process.kill()
        assert seat.status() == -signal.SIGKILL  # which waits until nobody holds the terminal


def test_a_history_that_the_locale_cannot_spell_does_not_end_the_chat(sit, server, monkeypatch):
    with sit() as seat:
        sent(seat, server, "日本語\r")
    monkeypatch.setenv("LC_ALL", "C")
    with sit() as seat:
        assert sent(seat, server, "héllo\r").startswith("héllo")
        assert sent(seat, server, UP, "\r") == "héllo"


def test_the_stored_sample_of_a_history_is_recalled(sit, server):
    with sit() as seat:
        sent(seat, server, "x\r")
    (history,) = (state_folder() / "history").iterdir()
    history.write_bytes((Path(__file__).parents[1] / SAMPLE).read_bytes())
    with sit() as seat:
        assert sent(seat, server, UP, "\r").startswith("two lines\n日本語")
