import asyncio
import threading

import pytest
from support.scripted_model import call, error

from seatrial import Agent, Limits
from seatrial.core.operator import Operator
from seatrial.models.failure import CodedFault, is_rate_limit
from seatrial.models.throttle import PAUSES, Throttle, Throttles
from seatrial.models.wire import Fault


def refusal(seconds):
    fault = CodedFault("transient", "RATE_LIMITED", "slow down")
    fault.retry_after = seconds
    return fault


def test_after_a_rate_limit_calls_return_one_at_first_and_then_more():
    throttle, flying, seen = Throttle(Operator()), [], []

    async def attempt():
        flying.append(None)
        seen.append(len(flying))
        is_refused = len(seen) <= 16
        await asyncio.sleep(0.001)
        flying.pop()
        if is_refused:
            raise refusal(0.01)

    async def main():
        await asyncio.gather(*(throttle.call(attempt) for _ in range(16)))

    asyncio.run(main())
    assert (len(seen), seen[16:19]) == (32, [1, 1, 2])
    assert 4 <= max(seen[16:]) <= 9


def test_a_pause_holds_back_the_calls_of_other_threads():
    throttle, made = Throttle(Operator()), []

    async def attempt():
        made.append(threading.get_ident())
        raise refusal(100)

    async def briefly():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(throttle.call(attempt), 0.02)

    async def main():
        await briefly()
        await asyncio.to_thread(asyncio.run, briefly())

    asyncio.run(main())
    assert made == [threading.get_ident()]


@pytest.mark.parametrize(("seconds", "attempts"), [(0, PAUSES + 1), (3600, 1)])
def test_a_limit_that_never_lifts_fails_every_call(seconds, attempts):
    throttle, made = Throttle(Operator()), []

    async def attempt():
        made.append(None)
        await asyncio.sleep(0)
        raise refusal(seconds)

    async def main():
        calls = (throttle.call(attempt) for _ in range(5))
        return await asyncio.gather(*calls, return_exceptions=True)

    assert all(isinstance(end, Fault) and is_rate_limit(end) for end in asyncio.run(main()))
    assert len(made) == attempts + 4


def test_each_model_has_a_throttle_of_its_own():
    throttles = Throttles(Operator())
    assert throttles.of("a") is throttles.of("a") is not throttles.of("b")


def throttled(server, seconds, **more):
    async def main():
        with Throttles(Operator()).shared():
            return await Agent("x", model=server.model, limits=limits, **more).run("go")

    limits = Limits(seconds=seconds)
    return asyncio.run(main())


@pytest.mark.slow
@pytest.mark.parametrize("delegated", [False, True])
def test_a_shared_pause_uses_none_of_a_runs_time(server, delegated):
    before = [call("Delegate", task="look")] * delegated
    server.plays(*before, error(429, **{"Retry-After": "4"}), "Done.")
    assert throttled(server, 3.5, tools=["Delegate"] * delegated).exit == "completed"


@pytest.mark.slow
def test_the_time_limit_holds_again_after_a_shared_pause(server):
    async def hang() -> None:
        await asyncio.Event().wait()

    server.plays(error(429, **{"Retry-After": "0.05"}), call("hang"))
    assert throttled(server, 1, tools=[hang]).exit == "time_limit"


@pytest.mark.slow
def test_a_run_whose_clock_stands_still_ends_under_an_endless_limit(server):
    server.plays(error(429, **{"Retry-After": "0.01"}))
    assert (throttled(server, 60).problem.code, len(server.requests)) == (
        "RATE_LIMITED",
        PAUSES + 1,
    )
