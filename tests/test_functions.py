import asyncio
import contextvars
import subprocess
import sys
import threading

import pytest

from seatrial.functions import IDLE_THREADS, call_function


def test_no_call_waits_for_a_thread_and_few_threads_stay():
    crowd = 3 * IDLE_THREADS
    barrier = threading.Barrier(crowd, timeout=30)

    def meet():
        barrier.wait()
        return threading.current_thread()

    async def gathered():
        return set(await asyncio.gather(*(call_function(meet) for _ in range(crowd))))

    first, second = asyncio.run(gathered()), asyncio.run(gathered())
    assert len(first) == len(second) == crowd
    assert 0 < len(first & second) < 2 * IDLE_THREADS


def test_a_call_sees_its_callers_context_and_not_an_earlier_calls():
    variable = contextvars.ContextVar("variable")

    async def calls():
        variable.set("caller")
        for _ in range(20):
            assert (await call_function(variable.set, "call")).old_value == "caller"

    asyncio.run(calls())


@pytest.mark.filterwarnings("error")
def test_a_call_that_is_left_behind_holds_up_no_other():
    release = threading.Event()
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(call_function(release.wait, 30), 0.01))
    assert asyncio.run(call_function(release.is_set)) is False
    release.set()


@pytest.mark.slow
def test_a_forked_process_starts_threads_of_its_own():
    program = """
import asyncio, os, time
from seatrial.functions import call_function
asyncio.run(call_function(int))
time.sleep(0.1)
if not os.fork():
    os._exit(asyncio.run(asyncio.wait_for(call_function(int, "7"), 20)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "7\n"
