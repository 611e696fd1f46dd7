"""What can be checked without macOS: the profile, and the launch around a stand-in program."""

import asyncio
import os
import select
import sys

import pytest
from support.waiting import TIMEOUTS

from seatrial.core.problem import SeatrialError
from seatrial.sandbox import Access
from seatrial.sandbox.choice import trial
from seatrial.sandbox.seatbelt import SYSTEM, Seatbelt, profile
from seatrial.sandbox.view import resolve


@pytest.fixture
def stand_in(bare, monkeypatch):
    """It takes the arguments of sandbox-exec, and confines nothing."""
    script = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift 2; done; shift; exec "$@"\n'
    bare.sandbox = Seatbelt(str(bare.plant(bare.root / "sandbox-exec", script, 0o755)))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.delattr(os, "memfd_create", raising=False)
    return bare


def test_the_profile_denies_all_and_takes_paths_as_parameters_outer_first(bare):
    odd = bare.plant(bare.home / 'a") (allow default' / "key").parent
    (out := bare.root / "out").mkdir()
    rules = Access(read=(str(odd),), deny_read=(f"{odd}/key",), write=(str(out),))
    text, paths = profile(resolve(bare.policy(access=rules), SYSTEM), "/scratch")
    assert text.startswith("(version 1)\n(deny default)\n")
    assert "network" not in text and "allow default" not in text and str(bare.root) not in text
    lines = [line.split('"') for line in text.splitlines() if "(subpath (param" in line]
    found = [(rule, paths[name]) for rule, name, _ in lines]
    assert [rule.split()[0] for rule, path in found if path.startswith(str(odd))] == [
        "(allow",
        "(deny",
    ]
    written = [path for rule, path in found if "file-write" in rule]
    assert written == [str(out), str(bare.stage), "/scratch"]


@pytest.mark.parametrize("ending", ["exit 3", "wait"])
def test_the_portable_launch_ends_the_process_group(stand_in, ending):
    os.mkfifo(stand_in.stage / "held")
    with open(os.open(stand_in.stage / "held", os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        for timeout in TIMEOUTS if ending == "wait" else [60]:
            done = stand_in.sh(f"exec 3>held; sleep 60 & echo $TERM; {ending}", timeout=timeout)
            if done.output:
                break
        assert (done.output, done.timed_out) == ("dumb\n", ending == "wait")
        assert select.select([held], [], [], 30)[0] and held.read() == b""


def test_a_seatbelt_that_confines_nothing_fails_its_trial(stand_in):
    with pytest.raises(SeatrialError) as raised:
        asyncio.run(trial(stand_in.sandbox))
    assert raised.value.problem.details == "the command read a hidden file"


@pytest.mark.parametrize("access", [Access(hosts=("localhost",)), Access(memory_mb=64)])
def test_hosts_and_caps_are_refused(stand_in, access):
    with pytest.raises(SeatrialError, match="seatbelt cannot enforce"):
        stand_in.sh(":", access=access)
