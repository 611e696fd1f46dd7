"""`python -m seatrial`."""

from seatrial.frontends.cli import main

main()
