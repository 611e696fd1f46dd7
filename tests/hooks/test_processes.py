import asyncio

import pytest
from support.waiting import TIMEOUTS

from seatrial.hooks import HookEvent, Verdict
from seatrial.models.keys import known_variables

LINGERS = "sleep 60 & echo $! > new; mv new pid; wait"


async def appears(file):
    async with asyncio.timeout(10):
        while True:
            if file.exists():
                return
            await asyncio.sleep(0.005)


def test_handlers_run_in_parallel(project):
    meet = "touch {}; until [ -e {} ]; do sleep 0.01; done"
    hooks = [{"command": meet.format(*names), "timeout": 10} for names in ("ab", "ba")]
    assert project.fire("Stop", *hooks) == Verdict()


def test_a_timeout_ends_the_whole_group(project):
    for timeout in TIMEOUTS:
        verdict = project.fire("Stop", {"command": LINGERS, "timeout": timeout})
        if (project.stage / "pid").exists():
            break
    assert verdict.block is None
    assert f"timed out after {timeout} s" in verdict.errors[0]
    assert project.has_ended("pid")


def test_cancellation_ends_the_whole_group(project):
    async def cancel():
        runner = project.runner(project.hooks("Stop", LINGERS))
        task = asyncio.create_task(runner.fire(HookEvent.STOP, {}))
        await appears(project.stage / "pid")
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert project.has_ended("pid")


@pytest.mark.parametrize("event", ["PreToolUse", "PermissionRequest"])
@pytest.mark.parametrize(
    "handler",
    [
        {"command": "sleep 60", "timeout": 0.02},
        {"command": "no-such-program", "args": []},
        "no-such-program",
        "kill -9 $$",
    ],
)
def test_a_guard_that_gives_no_answer_denies(project, event, handler):
    verdict = project.fire(event, handler)
    assert (verdict.permission, verdict.errors) == ("deny", (verdict.block,))


def test_a_hook_need_not_read_its_input(project):
    fields = {"prompt": "x" * 2_000_000 + "\ud800"}
    assert project.fire("UserPromptSubmit", "echo ok", fields=fields).context == ("ok",)


def test_output_is_bounded_and_need_not_be_text(project):
    assert len(project.output(r"printf '\377'; yes | head -c 8000000")) < 3000
    (file,) = (project.top / "spill").iterdir()
    assert file.stat().st_size < 1_100_000


def test_a_finished_hook_keeps_its_background_work_and_is_not_waited_for(project):
    later = "(for _ in $(seq 500); do [ -e go ] && break; sleep 0.02; done; mv go went) &"
    assert project.output(f"{later} echo started") == "started"
    (project.stage / "go").touch()
    asyncio.run(appears(project.stage / "went"))


def test_args_reach_the_program_without_a_shell(project):
    handler = {"command": "echo", "args": ["$HOME; *", "${CLAUDE_PROJECT_DIR}/a"]}
    assert project.output(handler) == f"$HOME; * {project.workspace}/a"


def test_an_async_hook_decides_nothing_and_is_heard_later(project):
    async def run():
        late = {"command": "until [ -e go ]; do sleep 0.01; done; echo late >&2; exit 2"}
        runner = project.runner(project.hooks("PreToolUse", late | {"async": True}))
        assert await runner.fire(HookEvent.PRE_TOOL_USE, {}) == Verdict()
        (project.stage / "go").touch()
        async with asyncio.timeout(10):
            while True:
                if (verdict := await runner.fire(HookEvent.STOP, {})) != Verdict():
                    return verdict
                await asyncio.sleep(0.005)

    assert asyncio.run(run()) == Verdict(context=("late",), sources=("settings.json:0",))


def test_closing_awaits_quick_async_hooks_and_ends_slow_ones(project):
    async def run():
        hooks = [{"command": each, "async": True} for each in ("echo quick", LINGERS)]
        runner = project.runner(project.hooks("SessionStart", *hooks))
        await runner.fire(HookEvent.SESSION_START, {})
        return await runner.aclose()

    verdict = asyncio.run(run())
    assert verdict.context == ("quick",)
    assert "ended with the run" in verdict.errors[0]
    assert project.has_ended("pid")


def test_a_hook_has_the_users_environment_without_the_keys(project, monkeypatch):
    for name in known_variables():
        monkeypatch.setenv(name, "provider-secret")
    monkeypatch.setenv("MY_GATEWAY", "gateway-secret")
    monkeypatch.setenv("CHAT_API_KEY", "mine")
    hooks = project.hooks("SessionStart", "env | grep -e -secret$; echo $CHAT_API_KEY")
    runner = project.runner(hooks, keys=["gateway-secret"])
    assert asyncio.run(runner.fire(HookEvent.SESSION_START, {})).context == ("mine",)
