"""The entry point of `seatrial` and of `python -m seatrial`."""

import signal
from typing import NoReturn


def main() -> NoReturn:
    """Ctrl-C is held back while the CLI loads, which then reports it like any other."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from seatrial.frontends import cli

    cli.main()


if __name__ == "__main__":
    main()
