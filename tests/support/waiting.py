"""Wait for what another thread or process brings about."""

import time

# For a command that must get somewhere before its limit stops it. A test takes the next of these
# only if the command did not, as on a busy machine.
TIMEOUTS = (0.3, 3, 30)


def until(condition, what="the condition", seconds=120):
    """The first true value of `condition`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found
