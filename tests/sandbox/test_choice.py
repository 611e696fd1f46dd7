import asyncio
import subprocess
import sys

import pytest

from seatrial.core.problem import SeatrialError
from seatrial.sandbox import choose_sandbox, survey
from seatrial.sandbox.bwrap import Bwrap
from seatrial.sandbox.choice import trial
from seatrial.sandbox.landlock import Landlock

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(autouse=True)
def unforced(monkeypatch):
    monkeypatch.delenv("SEATRIAL_SANDBOX", raising=False)


def stub(folder, script="exit 1"):
    program = folder / "bwrap"
    program.write_text(f'#!/bin/sh\n: > "$0.ran"\n{script}\n')
    program.chmod(0o755)
    return program


def refusal(coroutine):
    with pytest.raises(SeatrialError) as raised:
        asyncio.run(coroutine)
    return raised.value.problem


def test_bwrap_is_preferred_and_a_blank_variable_is_unset(require, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("SEATRIAL_SANDBOX", " ")
    assert asyncio.run(choose_sandbox()).name == "bwrap"


def test_an_unknown_backend_is_an_invalid_argument(monkeypatch):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "none")
    assert refusal(choose_sandbox()).code == "INVALID_ARGUMENT"


def test_landlock_serves_where_there_is_no_bwrap(require, monkeypatch, tmp_path):
    require("landlock")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert asyncio.run(choose_sandbox()).name == "landlock"


def test_a_stub_on_path_falls_through_to_landlock_and_is_named(require, monkeypatch, tmp_path):
    require("landlock")
    program = stub(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert asyncio.run(choose_sandbox()).name == "landlock"
    bwrap, landlock = asyncio.run(survey())
    assert (bwrap.works, landlock.works, landlock.reason) == (False, True, None)
    assert str(program) in bwrap.reason
    assert not program.with_suffix(".ran").exists()


def test_a_bwrap_in_the_current_folder_is_passed_over(require, monkeypatch, tmp_path):
    require("bwrap")
    program = stub(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f".::{tmp_path}", prepend=":")
    assert asyncio.run(choose_sandbox()).name == "bwrap"
    assert not program.with_suffix(".ran").exists()


@linux
def test_a_forced_backend_has_no_fallback(monkeypatch, tmp_path):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "bwrap")
    monkeypatch.setenv("PATH", str(tmp_path))
    problem = refusal(choose_sandbox())
    assert (problem.code, problem.hint) == ("SANDBOX_UNAVAILABLE", "seatrial doctor")
    assert "no bwrap on PATH; install" in problem.details


@linux
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo 'uid map: Permission denied' >&2; exit 1", "uid map: Permission denied"),
        ("exit 0", "exit status 0"),
        ('cd "${0%/*}"; shift 3; exec "$@"', "the command read a hidden file"),
    ],
)
def test_a_bwrap_that_fails_or_confines_nothing_fails_its_trial(tmp_path, script, reason):
    problem = refusal(trial(Bwrap(str(stub(tmp_path, script)))))
    assert (problem.code, problem.details) == ("SANDBOX_UNAVAILABLE", reason)


def test_landlock_needs_abi_3_and_admits_what_that_leaves_open(require):
    require("landlock")
    with pytest.raises(SeatrialError, match="ABI 2"):
        Landlock(2)
    asyncio.run(trial(oldest := Landlock(3)))
    assert any("signals" in phrase for phrase in oldest.not_enforced)


def test_another_system_imports_the_package_and_is_refused():
    code = """
import asyncio, shutil, socket, subprocess, sys, tempfile, msgspec
from seatrial.core.problem import SeatrialError
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["pwd", "resource", "fcntl", "ctypes"]))
from seatrial.sandbox import choose_sandbox
try:
    choose_sandbox().send(None)
except SeatrialError as error:
    print(error.problem.code, error.problem.details)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.startswith("SANDBOX_UNAVAILABLE bwrap: it needs Linux")
