"""The only layer of retries, whatever carries the call."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from seatrial.models.failure import is_rate_limit
from seatrial.models.throttle import LONGEST_RETRY_AFTER_S, throttle_for
from seatrial.models.wire import Fault

ATTEMPTS = 4
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 20.0

T = TypeVar("T")

_jitter = random.SystemRandom()  # processes that were seeded alike must not retry in step


async def with_retries(
    attempt: Callable[[], Awaitable[T]], tell: Callable[[str], None], model: str = ""
) -> T:
    """Raises the last `Fault`. Each attempt starts afresh, so partial output is discarded.

    Where runs share a throttle for `model`, rate limits are left to that.
    """
    failures, throttle = 0, throttle_for(model)
    while True:
        try:
            return await (throttle.call(attempt) if throttle else attempt())
        except Fault as fault:
            failures += 1
            if (throttle and is_rate_limit(fault)) or (wait := wait_after(fault, failures)) is None:
                raise
            tell(f"{str(fault).rstrip('.')}; trying again in {wait:.1f} s")
        await asyncio.sleep(wait)


def wait_after(fault: Fault, failures: int) -> float | None:
    """Seconds until the next attempt, or `None` if there is to be none."""
    if fault.kind != "transient" or failures >= ATTEMPTS:
        return None
    if fault.retry_after is None:
        return _jitter.uniform(0, min(LONGEST_WAIT_S, FIRST_WAIT_S * 2 ** (failures - 1)))
    return fault.retry_after if fault.retry_after <= LONGEST_RETRY_AFTER_S else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that a response asks for, in seconds. The headers' names are in lower case."""
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if not (value := headers.get("retry-after", "")):
        return None
    if (seconds := _number(value)) is not None:
        return seconds
    if (then := _moment(value)) is None:
        return None
    now = _moment(headers.get("date", "")) or datetime.now(UTC)  # the two clocks may differ
    return max(0.0, (then - now).total_seconds())


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None


def _moment(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
