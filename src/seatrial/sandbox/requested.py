"""Reads the `access` table of an agent folder."""

import shlex
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.sandbox.hosts import parse_host


def requested_hosts(manifest: fmt.Manifest, folder: Path | None) -> tuple[str, ...]:
    """Each in its one spelling, so that a person is shown the name that would be reached."""
    hosts = []
    for text in manifest.access.hosts:
        try:
            hosts.append(str(parse_host(text, wildcard=True)))
        except ValueError as error:
            file = (folder or Path()) / fmt.MANIFEST
            message = f"`{file}`: `access.hosts` cannot hold {text[:80]!r}: {error}"
            hint = f"seatrial check {shlex.quote(str(file.parent))}"
            raise SeatrialError("INVALID_AGENT", message, hint=hint, path=str(file)) from None
    return tuple(dict.fromkeys(hosts))
