"""Caps on memory and processes, with cgroups where this user can have them and without."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from seatrial import SeatrialError
from seatrial.sandbox import Access, cap_means, cgroups, choose_sandbox
from seatrial.sandbox.cgroups import Parent, own_groups

pytestmark = pytest.mark.slow

TOGETHER = "import os, time; os.fork(); os.fork(); held = b'x' * (20 << 20); time.sleep(60)"
MOUNTS = r"""
28 1 254:0 / / rw - ext4 /dev/vda rw,memory
40 36 0:36 /box /cg/my\040memory rw shared:9 - cgroup cgroup rw,cpu,memory
46 36 0:42 / /cg/unified rw - cgroup2 cgroup2 rw
"""


@pytest.fixture
def measured(monkeypatch):
    monkeypatch.setattr(cgroups, "holder", lambda cap: None)


@pytest.fixture
def parents():
    found = [cgroups.holder(cap) for cap in cgroups.CONTROLLERS]
    if not all(found):
        pytest.skip("this user can make no cgroups")
    yield found
    assert not [left for p in found for left in p.folder.glob(f"seatrial-{os.getpid()}-*")]


def test_without_cgroups_one_process_cannot_allocate_beyond_the_cap(site, measured):
    done = site.python("bytearray(200 << 20)", access=Access(memory_mb=100))
    assert "MemoryError" in done.output
    assert asyncio.run(choose_sandbox(Access(memory_mb=9))).enforced[-1].endswith("(best effort)")


@pytest.mark.parametrize("means", ["measured", "parents"])
def test_processes_that_together_pass_the_memory_cap_are_killed(site, means, request):
    request.getfixturevalue(means)
    done = site.python(TOGETHER, access=Access(memory_mb=60))
    assert (done.status, done.timed_out) == (137, False)
    assert "using more than 60 MB of memory" in done.output


def test_a_command_may_reach_the_process_cap_but_not_pass_it(site):
    capped = Access(processes=3)
    assert site.sh("sleep .25 & sleep .25 & wait", access=capped).status == 0
    done = site.sh("sleep 60 & sleep 60 & sleep 60 & wait", access=capped)
    assert done.status == 137 and "more than 3 processes" in done.output
    assert "at most 3 processes" in asyncio.run(choose_sandbox(capped)).enforced[-1]
    assert "at most" not in asyncio.run(choose_sandbox()).enforced[-1]


def test_a_cgroup_stops_a_burst_but_not_a_reservation(site, parents):
    capped = Access(memory_mb=30)
    reserve = "import mmap; mmap.mmap(-1, 200 << 20, mmap.MAP_PRIVATE)"
    assert site.python(reserve, access=capped).status == 0
    done = site.sh('"$1" -Sc "b\'x\' * (40 << 20)"; true', sys.executable, access=capped)
    assert done.status == 137 and "using more than 30 MB" in done.output


def test_a_cgroup_bounds_threads_even_for_root(site, parents):
    code = "import _thread, time\nfor _ in range(40): _thread.start_new_thread(time.sleep, (60,))"
    done = site.python(code, access=Access(processes=1))
    assert done.status and "or 32 with their threads" in done.output


def test_a_command_runs_in_a_child_of_our_cgroup_and_we_stay(bare, parents, monkeypatch):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "dangerously-none")
    bare.sandbox, ours = asyncio.run(choose_sandbox()), Path("/proc/self/cgroup").read_text()
    largest = Access(memory_mb=1 << 31, processes=1 << 31)
    theirs = bare.run("cat", "/proc/self/cgroup", access=largest).output
    moved = set(theirs.splitlines()) - set(ours.splitlines())
    assert len(moved) == len(set(parents))
    assert {line.rpartition("/")[0] for line in moved} <= {o.rstrip("/") for o in ours.splitlines()}
    assert Path("/proc/self/cgroup").read_text() == ours == bare.sh("cat /proc/self/cgroup").output


def test_a_cgroup_that_can_no_longer_be_made_stops_the_command(site, monkeypatch, tmp_path):
    monkeypatch.setattr(cgroups, "holder", lambda cap: Parent(tmp_path / "gone", 1))
    with pytest.raises(SeatrialError, match="could not start"):
        site.sh("touch ran", access=Access(memory_mb=60))
    assert not (site.stage / "ran").exists()


@pytest.mark.parametrize(
    ("controller", "memberships", "expected"),
    [
        ("memory", "4:cpu,memory:/box/a:b\n0::/\n", [Parent(Path("/cg/my memory/a:b"), 1)]),
        ("memory", "4:cpu,memory:/boxes\n0::/\n", []),
        ("pids", "4:cpu,memory:/box\n0::/user/job\n", [Parent(Path("/cg/unified/user/job"), 2)]),
        ("pids", "8:pids:/\n0::/\n", []),
        ("pids", "0::/../outside\n", []),
        ("pids", "", []),
    ],
)
def test_our_own_cgroup_is_found_through_the_mounts(controller, memberships, expected):
    assert list(own_groups(controller, memberships, MOUNTS)) == expected


@pytest.mark.parametrize("ours", [True, False])
def test_a_cgroup_that_hands_no_controller_down_is_left_as_it_was(tmp_path, monkeypatch, ours):
    (group := tmp_path / "group").mkdir()
    (group / "cgroup.procs").write_text(f"{os.getpid() + (not ours)}\n")
    monkeypatch.setattr(cgroups, "own_groups", lambda *_: [Parent(group, 2)])
    assert cap_means() == {"memory": "best effort", "processes": "best effort"}
    assert os.listdir(group) == ["cgroup.procs"]


def test_doctor_says_what_holds_the_caps(cli, any_backend):
    assert f"memory: {cap_means()['memory']}" in cli("doctor", "--format", "text").stdout
