import asyncio
import fcntl
import os
import signal
import subprocess
import sys

import pytest
from support.waiting import TIMEOUTS, until

from seatrial.core.problem import SeatrialError
from seatrial.sandbox.process import KEPT_BYTES

pytestmark = pytest.mark.slow

# A daemon that ignores TERM, and holds the output pipe and a lock for as long as it lives.
DAEMON = """
(setsid sh -c 'trap "" TERM; exec 9> lock; flock 9; touch ready; exec sleep 600' &)
until [ -e ready ]; do sleep 0.01; done
"""

HOST = """
import asyncio, pathlib, sys
from seatrial.sandbox import Policy, choose_sandbox
async def main(stage, workspace, script):
    policy = Policy(stage=pathlib.Path(stage), workspace=pathlib.Path(workspace))
    await (await choose_sandbox()).run(policy, ["sh", "-c", script], timeout=600)
asyncio.run(main(*sys.argv[1:]))
"""


def daemon_lives(site) -> bool:
    with (site.stage / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_statuses_are_those_of_a_shell(site):
    site.plant(site.stage / "data")
    assert site.sh("exit 3").status == 3
    assert site.sh("kill -KILL $$").status == 128 + signal.SIGKILL
    assert site.run("no-such-program").status == 127
    assert site.run("./data").status == 126


def test_output_is_interleaved_and_decoded_leniently(site):
    done = site.sh(r"echo a; echo b >&2; printf 'é\377'; yes | head -n 1 > /dev/stdout")
    assert (done.output, done.timed_out) == ("a\nb\né\ufffdy\n", False)


def test_long_output_keeps_its_head_and_tail(site):
    written = "".join(f"{number}\n" for number in range(1, 400_001))
    gap = f"\n[{len(written) - 2 * KEPT_BYTES} bytes left out]\n"
    assert site.run("seq", 400_000).output == written[:KEPT_BYTES] + gap + written[-KEPT_BYTES:]


def test_a_command_cannot_pass_for_a_failed_sandbox(site):
    done = site.sh("echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    assert done.status == 1


def test_a_sandbox_that_cannot_start_is_an_error(site):
    site.stage.chmod(0)
    try:
        if os.getuid() == 0 and not site.sandbox.mounts:
            pytest.skip("root enters any folder")
        with pytest.raises(SeatrialError) as raised:
            site.run("true")
    finally:
        site.stage.chmod(0o700)
    assert raised.value.problem.code == "SANDBOX_UNAVAILABLE"
    assert "Permission denied" in raised.value.problem.details


def test_nothing_survives_the_end_of_the_command(site):
    done = site.sh(DAEMON + "flock -n lock true || echo held")
    assert (done.status, done.output, done.timed_out) == (0, "held\n", False)
    assert not daemon_lives(site)


def test_a_timeout_warns_then_kills_and_keeps_the_output(site):
    script = "trap 'echo warned' TERM; echo hi; while :; do sleep 600 | cat; done 2>/dev/null"
    for timeout in TIMEOUTS:
        (site.stage / "ready").unlink(missing_ok=True)
        if "hi" in (done := site.sh(DAEMON + script, timeout=timeout)).output:
            break
    assert (done.status, done.output, done.timed_out) == (137, "hi\nwarned\n", True)
    assert not daemon_lives(site)


def test_nothing_survives_cancellation(site):
    async def cancel():
        argv = ["sh", "-c", DAEMON + "sleep 600"]
        task = asyncio.create_task(site.sandbox.run(site.policy(), argv, timeout=600))
        await asyncio.to_thread(until, (site.stage / "ready").exists)
        assert daemon_lives(site)
        task.cancel()
        asyncio.get_running_loop().call_soon(task.cancel)
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not daemon_lives(site)

    asyncio.run(cancel())


def test_cancellation_at_the_start_leaks_nothing(site):
    async def cancel():
        before = os.listdir("/proc/self/fd")
        task = asyncio.create_task(site.sandbox.run(site.policy(), ["sleep", "600"], timeout=600))
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert set(os.listdir("/proc/self/fd")) <= set(before)

    asyncio.run(cancel())


def test_nothing_survives_the_death_of_seatrial(site):
    (temporary := site.root / "temporary").mkdir()
    argv = [sys.executable, "-c", HOST, site.stage, site.workspace, DAEMON + "sleep 600"]
    with subprocess.Popen(argv, env=os.environ | {"TMPDIR": str(temporary)}) as host:
        try:
            until((site.stage / "ready").exists)
            assert daemon_lives(site)
            assert list(temporary.iterdir())
        finally:
            host.kill()
    until(lambda: not list(temporary.iterdir()))
    assert not daemon_lives(site)


def test_one_command_ending_leaves_another_running(site):
    async def both():
        def start(script):
            return site.sandbox.run(site.policy(), ["sh", "-c", script], timeout=60)

        slow = asyncio.create_task(start("touch a; until [ -e b ]; do sleep 0.01; done; echo slow"))
        quick = await start("sleep 600 & until [ -e a ]; do sleep 0.01; done; echo quick")
        (site.stage / "b").touch()
        return quick.output, (await slow).output

    assert asyncio.run(both()) == ("quick\n", "slow\n")
