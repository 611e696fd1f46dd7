"""The entry point of `seatrial` and of `python -m seatrial`."""

import gc
import signal
from typing import NoReturn

# New objects between two looks for cycles. At Python's own 700, those take a twentieth of a batch.
_YOUNG_OBJECTS = 10_000


def main() -> NoReturn:
    """Ctrl-C is held back while the CLI loads, which then reports it like any other."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    gc.disable()  # modules are never garbage, so no load, run or exit looks through them
    from seatrial.frontends.cli import main as cli

    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
