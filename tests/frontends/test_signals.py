"""Signals end a command's work in order."""

import asyncio
import signal

import pytest

from seatrial.frontends import signals


def test_a_signal_within_the_handler_of_the_first_still_cancels_the_work(monkeypatch):
    class Echoing(list):
        def append(self, number):
            super().append(number)
            if len(self) == 1:
                signal.raise_signal(number)

    async def work():
        signal.raise_signal(signal.SIGINT)
        await asyncio.sleep(0)

    monkeypatch.setattr(signals, "received", Echoing())
    with pytest.raises(KeyboardInterrupt):
        signals.run_until_signal(work)
    assert signals.received == [signal.SIGINT, signal.SIGINT]
