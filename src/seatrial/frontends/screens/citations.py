"""What a check of citations looks like to a person."""

import textwrap
from collections.abc import Iterable

from seatrial.commands.repository.cite import CitationFinding, CitationsChecked
from seatrial.core.text import names
from seatrial.frontends.screens.layout import Line


def lines(data: CitationsChecked) -> list[Line]:
    fixed: list[Line] = [(f"renumbered {each}", None) for each in data.fixed]
    return fixed + [(f"anchored {each}", None) for each in data.anchored]


def outcome(data: CitationsChecked) -> str:
    wrote = f"; wrote {names(data.changed)}" if data.changed else ""
    return f"citations ok: {data.citations}; documents read: {data.documents}{wrote}"


def findings(found: Iterable[CitationFinding]) -> list[Line]:
    """All of them, since `--update` accepts all of them."""
    shown: list[Line] = []
    for each in found:
        shown.append((each.message, "yellow" if each.code in ("MOVED", "UNLOCKED") else "red"))
        shown += [(textwrap.indent(each.details, "  "), None)] if each.details else []
    return shown
