import asyncio
import gc
import itertools
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

import pytest
from support.browser import browser, visit  # noqa: F401
from support.cluster_servers import (  # noqa: F401
    database,
    database_store,
    database_url,
    postgres,
    temporal_address,
)
from support.cluster_workers import fleet  # noqa: F401
from support.forked_cli import run_forked
from support.scripted_model import Scripted
from support.skill_registry import Registry

from seatrial.sandbox import survey

_AMBIENT = ("CI", "AI_AGENT", "AGENT", "CLAUDECODE", "CURSOR_AGENT", "GEMINI_CLI")
_AMBIENT += ("NO_COLOR", "FORCE_COLOR", "CLICOLOR")
_AMBIENT += ("PYTHONDONTWRITEBYTECODE",)  # or each run of the command would compile all of it
_NUMBERS = itertools.count()
_ALL_SLOW = re.compile(rb"^pytestmark = \[?[^\]\n]*pytest\.mark\.slow", re.MULTILINE)


def pytest_configure():
    """A command inherits what `nohup` or `&` ignores, but takes the default for a handler."""
    handlers = {signal.SIGHUP: lambda *_: None, signal.SIGINT: signal.default_int_handler}
    for number, handler in handlers.items():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, handler)


def pytest_ignore_collect(collection_path, config):
    """The quick tests do not wait for a file of slow ones to be compiled and imported."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return True if _ALL_SLOW.search(collection_path.read_bytes()) else None
    return None


def pytest_collection_finish():
    """The vendors' SDKs hold a great many objects, which each collection would look through."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test can reach a real model, the user's state or settings, or the checkout's `.env`."""
    for name in list(os.environ):
        if name in _AMBIENT or name.startswith(("SEATRIAL_", "OTEL_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    # A numbered folder would list all the earlier ones first.
    top = tmp_path_factory.mktemp(f"seatrial{next(_NUMBERS)}", numbered=False)
    monkeypatch.setenv("SEATRIAL_HOME", str(top / "state"))
    monkeypatch.setenv("SEATRIAL_CACHE", str(top / "cache"))
    monkeypatch.setenv("SEATRIAL_MANAGED_DIR", str(top / "managed"))
    monkeypatch.setenv("SEATRIAL_CONFIG_DIR", str(top / "user-seatrial"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(top / "user-claude"))
    monkeypatch.setenv("HOME", str(top / "home"))
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("SEATRIAL_SKILLS_URL", "off")
    monkeypatch.setenv("SEATRIAL_GIT_BASE", str(top / "git-host"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    (top / "work").mkdir()
    monkeypatch.chdir(top / "work")
    return top


@pytest.fixture
def work(isolated):
    """The current folder, which is the default workspace."""
    return isolated / "work"


@pytest.fixture
def server():
    scripted = Scripted()
    yield scripted
    scripted.close()


@pytest.fixture
def registry(monkeypatch):
    imitation = Registry()
    monkeypatch.setenv("SEATRIAL_SKILLS_URL", imitation.url)
    yield imitation
    imitation.close()


@cache
def _probes():
    return {probe.name: probe for probe in asyncio.run(survey())}


@pytest.fixture(params=["bwrap", "landlock"])
def each_backend(request, monkeypatch):
    probe = _probes()[request.param]
    if not probe.works:
        pytest.skip(f"{probe.name} does not start here: {probe.reason}")
    monkeypatch.setenv("SEATRIAL_SANDBOX", probe.name)
    return probe.name


@pytest.fixture
def any_backend():
    if not any(probe.works for probe in _probes().values()):
        pytest.skip("no sandbox starts here")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def data(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)["data"]

    @property
    def error(self):
        """The one error, after checking what every error must be."""
        *diagnostics, last = map(json.loads, self.stderr.splitlines())
        error = last["error"]
        assert self.stdout == ""
        assert all(list(line) == ["diagnostic"] for line in diagnostics)
        assert error["exit_code"] == self.status != 0
        assert error["code"] != "INTERNAL_ERROR", error
        assert error["hint"] and error["message"] and error["timestamp"].endswith("Z")
        return error


@pytest.fixture
def cli():
    """Run the real command in a process of its own. With options for one, it starts afresh."""

    def run(*arguments, stdin=b"", cwd=None, **options):
        if options:
            command = [sys.executable, "-m", "seatrial", *arguments]
            options |= {"input": stdin, "cwd": cwd, "capture_output": True, "timeout": 120}
            done = subprocess.run(command, **options)
            status, *streams = done.returncode, done.stdout, done.stderr
        else:
            status, *streams = run_forked(arguments, stdin, cwd or os.getcwd())
        outcome = Outcome(status, *(stream.decode() for stream in streams))
        assert "Traceback" not in outcome.stderr
        return outcome

    run.outcome = Outcome
    return run
