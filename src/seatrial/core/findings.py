"""Order findings by root cause, and tell when two failures are the same one."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from operator import itemgetter

from seatrial.core.problem import Problem
from seatrial.core.text import shorten

LINE_CHARACTERS = 300  # a line in a table; the journal has the rest

# Earlier codes tend to cause later ones, so feedback leads with them. Other codes come last.
_PRIORITY = (
    *("CHECK_CRASHED", "CHECK_TIMEOUT", "NOT_JSON", "SCHEMA"),
    *("DUPLICATE_NAME", "UNKNOWN_REFERENCE", "CYCLE", "UNREACHABLE"),
    *("FILE_MISSING", "FILE_INVALID"),
)

# What differs between two runs of one failing check. Measured values stay.
_NOISE = re.compile(
    r"""
    (?=[\d/]|du) (?:  # how they all start, which saves trying each at every other character
      \d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?  # timestamps
    | \b\d{1,2}:\d\d:\d\d(?:\.\d+)?\b                                     # clock times
    | \b\d+(?:\.\d+)?\ ?(?:ns|[µum]s|s|secs?|seconds?)\b                  # durations
    | \bduration_ms:?\ [\d.]+
    | /(?:tmp|var/tmp|var/folders)/[^\s'":,)]*                            # temporary paths
    | \b0x[0-9a-f]{8,}\b                                                  # object addresses
    )""",
    re.VERBOSE,
)
# Runners pad their summary lines to a width, so a longer duration means fewer fillers.
_FILLERS = re.compile(r"([=_-])\1{2,}")


def by_priority(findings: Iterable[Problem]) -> tuple[Problem, ...]:
    """Errors first, the likeliest root cause leading. Equal input gives equal order."""

    def rank(finding: Problem) -> tuple[bool, int, str, str, str]:
        place = _PRIORITY.index(finding.code) if finding.code in _PRIORITY else len(_PRIORITY)
        return finding.severity != "error", place, finding.code, finding.path or "", finding.message

    return tuple(sorted(findings, key=rank))


def distinct(findings: Iterable[Problem]) -> list[Problem]:
    """Several checks may report one fault, such as a missing file. A reader needs it once."""
    return list({(finding.message, finding.details): finding for finding in findings}.values())


def in_a_line(finding: Problem) -> str:
    """A script's message gives only its status, so the last line of what it said is added."""
    last = (finding.details or "").strip().rpartition("\n")[2]
    return shorten(": ".join(filter(None, (finding.message, last))), LINE_CHARACTERS)


def signature(findings: Iterable[Problem]) -> str:
    """A digest of the errors that ignores their order, times and temporary paths."""
    errors = (finding for finding in findings if finding.severity == "error")
    return fingerprint(*sorted(fingerprint(e.code, e.path, e.message, e.details) for e in errors))


def fingerprint(*texts: str | None) -> str:
    """A short digest of what a command printed, without its noise."""
    steady = (_FILLERS.sub(itemgetter(1), _NOISE.sub("", text or "")) for text in texts)
    return digest(*steady)


class Printed:
    """A text that equals another with the same fingerprint, which is worked out only if needed."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Printed) and self._fingerprint == other._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self._text)


def digest(*texts: str) -> str:
    """A short digest of exactly these texts."""
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def subject_of(revision: str, answer: str | None, judges_answer: bool) -> str:
    """A digest of everything that the checks look at."""
    return digest(revision, (answer or "") * judges_answer)
