"""One cap on cost and time over many runs, which may be under way together."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from seatrial.core.budget import Cost, Limits
from seatrial.core.events import Charged, Event, Recalled, Replied, Summarised
from seatrial.core.problem import SeatrialError
from seatrial.runtime.job import Options

_LEAST = 1e-9  # a cap must be above zero


def cost_shortage(cap: float | None, spent: float) -> SeatrialError | None:
    if cap is None or spent < cap:
        return None
    message = f"the cap of ${cap:g} on all runs together is spent"
    details = f"${spent:.4f} is spent. To go on, raise `--max-usd` above that."
    return SeatrialError("COST_LIMIT", message, details=details)


class Purse:
    """No run starts a turn once the cap is reached, so only the calls in flight overshoot it.

    `on_payment` is told of each amount as it is spent.
    """

    def __init__(self, usd: float | None, seconds: float | None = None) -> None:
        self.spent = Cost()
        self.on_payment: Callable[[Cost], None] = lambda cost: None
        self._usd = usd
        self._deadline = None if seconds is None else time.monotonic() + seconds

    def shortage(self) -> SeatrialError | None:
        if shortage := cost_shortage(self._usd, self.spent.usd):
            return shortage
        if self._deadline is not None and time.monotonic() >= self._deadline:
            return SeatrialError("TIME_LIMIT", "the time for all runs together is up")
        return None

    def require_some(self) -> None:
        if shortage := self.shortage():
            raise shortage

    def narrowed(self, limits: Limits) -> Limits:
        """A run's own limits, cut to what is left. That also binds its subagents."""
        if self._usd is not None:
            left = max(self._usd - self.spent.usd, _LEAST)
            limits = replace(limits, usd=min(left, limits.usd or left))
        if self._deadline is not None:
            left = max(self._deadline - time.monotonic(), _LEAST)
            limits = replace(limits, seconds=min(left, limits.seconds or left))
        return limits

    def paying(self, options: Options) -> Options:
        """For any number of runs, new or resumed."""

        def watch(event: Event) -> None:
            bill = event.reply if isinstance(event, Summarised | Recalled) else event
            if isinstance(bill, Replied | Charged) and bill.cost != Cost():
                self.spent += bill.cost
                self.on_payment(bill.cost)
            if options.watch:
                options.watch(event)

        return replace(options, watch=watch, admit=self.require_some)
