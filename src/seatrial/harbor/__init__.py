"""Seatrial as an agent of Harbor: `harbor run --agent seatrial.harbor:Seatrial`.

Only Harbor imports this package, so Seatrial does not depend on it.
"""

from seatrial.harbor.agent import Seatrial

__all__ = ["Seatrial"]
