"""Seatrial's command inside a coding agent's sandbox, which forbids sockets or writing at home."""

import ctypes
import errno
import os
import platform
import struct
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="has the call numbers of x86-64"),
]

SOCKET, CONNECT, SENDTO, SHUTDOWN, BIND, LISTEN = 41, 42, 44, 48, 49, 50


def forbid_sockets():
    steps = [(0x20, 0, 0, 0)]
    for number in (SOCKET, CONNECT, SENDTO, SHUTDOWN, BIND, LISTEN):
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x00050000 | errno.EPERM)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, 1, 0, 0, 0) == 0  # no new privileges
    assert prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


def test_a_checker_with_scripts_is_proved_without_sockets(cli, require, monkeypatch):
    require("landlock")
    monkeypatch.delenv("SEATRIAL_SANDBOX", raising=False)
    cli("new", "--from", "sql-migration")
    assert cli("doctor", preexec_fn=forbid_sockets).data["sandbox"]["backend"] == "landlock"
    assert (
        cli("check", "sql-migration", preexec_fn=forbid_sockets).data["level"] == "checker proven"
    )


def test_a_thread_wakes_the_loop_and_a_cancelled_command_ends(require, work):
    require("landlock")
    program = """
import asyncio, pathlib, time
from seatrial.frontends.signals import run_until_signal
from seatrial.sandbox import Policy, choose_sandbox

async def work():
    await asyncio.to_thread(time.sleep, 0.05)
    (stage := pathlib.Path("stage").absolute()).mkdir()
    (workspace := stage.with_name("workspace")).mkdir()
    script = "setsid sleep 600 & echo $! > begun && mv begun daemon; wait"
    policy = Policy(stage=stage, workspace=workspace)
    sandbox = await choose_sandbox()
    command = asyncio.create_task(sandbox.run(policy, ["sh", "-c", script], timeout=600))
    while not (stage / "daemon").exists():
        await asyncio.sleep(0.01)
    command.cancel()
    await asyncio.wait([command])

run_until_signal(work)
"""
    command = [sys.executable, "-c", program]
    subprocess.run(command, preexec_fn=forbid_sockets, check=True, timeout=60)
    assert not os.path.exists(f"/proc/{int((work / 'stage/daemon').read_text())}")


def test_a_read_only_state_folder_is_named_with_its_variable(cli, require, server, isolated):
    require("bwrap")
    cli("new", "--from", "support-email")

    def read_only(*arguments):
        outer = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", isolated, isolated]
        command = [*outer, sys.executable, "-m", "seatrial", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return cli.outcome(done.returncode, done.stdout, done.stderr)

    remedy = "set SEATRIAL_HOME to a folder that you can write"
    assert remedy not in str(cli("doctor").data["problems"])
    assert remedy in read_only("doctor").data["problems"][0]["message"]
    assert remedy in read_only("run", "support-email", "Hi", *server.options).error["message"]


def test_doctor_finds_a_state_folder_that_is_a_file(cli, work, monkeypatch):
    (work / "state").touch()
    monkeypatch.setenv("SEATRIAL_HOME", str(work / "state"))
    assert "set SEATRIAL_HOME" in str(cli("doctor").data["problems"])
