"""A finding that names its entity, the measured value and the threshold."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from seatrial.core.problem import Problem, Severity
from seatrial.core.text import encodable, head_and_tail, names, shorten

CODE = r"[A-Z][A-Z0-9_]{0,63}"
_SENTENCE = 1000  # characters; what is longer belongs in `details`
_DETAILS = 4000

Amount = float | int | str


class Finding(Struct, frozen=True, forbid_unknown_fields=True):
    """What a check or a compiler found. Only severity `error` blocks.

    `entity` is a name or several. Give a `fix` only if it was computed.
    """

    code: str
    message: str
    entity: str | Sequence[str] | None = None
    measured: Amount | None = None
    threshold: Amount | None = None
    unit: str | None = None
    fix: str | None = None
    severity: Severity = "error"
    details: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.code, str) and re.fullmatch(CODE, self.code)):
            raise ValueError(f"the code `{shorten(str(self.code), 70)}` is not like `TOO_WIDE`")
        if not (isinstance(self.message, str) and self.message.strip()):
            raise ValueError("a finding's `message` is blank")
        if self.severity not in ("error", "warning", "note"):
            raise ValueError("a finding's `severity` is `error`, `warning` or `note`")
        if not (self.entity is None or isinstance(self.entity, Iterable)):
            raise ValueError("a finding's `entity` is a name or a list of names")
        if not all(isinstance(text, str | None) for text in (self.unit, self.fix, self.details)):
            raise ValueError("a finding's `unit`, `fix` and `details` are text")

    def problem(self) -> Problem:
        """Its message holds all that a repair needs, since a model reads nothing else."""
        given = [self.entity] if isinstance(self.entity, str) else self.entity or ()
        entities = tuple(encodable(str(name)) for name in given)
        text = shorten(self.message, _SENTENCE).removesuffix(".")
        if entities:
            text = f"{names(shorten(name, 80) for name in entities)}: {text}"
        amounts = {"measured": self.measured, "threshold": self.threshold}
        form = "" if _is_close(self.measured, self.threshold) else "g"
        stated = [f"{k} {_shown(v, self.unit, form)}" for k, v in amounts.items() if v is not None]
        if stated:
            text += f" ({', '.join(stated)})"
        if self.fix:
            text += f". Fix: {shorten(self.fix, _SENTENCE).removesuffix('.')}"
        return Problem(
            self.code,
            encodable(text),
            severity=self.severity,
            details=encodable(head_and_tail(self.details, _DETAILS)) if self.details else None,
            entities=entities or None,
            measured=_stored(self.measured),
            threshold=_stored(self.threshold),
        )


class _Report(Struct, forbid_unknown_fields=True):
    findings: list[Finding]


def read_report(text: str) -> list[Problem]:
    """A script's `{"findings": [...]}`. Raises `ValueError`.

    NaN and infinity are let in, since they are what a simulation measures when it blows up.
    """
    try:
        report = msgspec.convert(json.loads(text.removeprefix("\ufeff")), _Report)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return [finding.problem() for finding in report.findings]


def _is_close(measured: Amount | None, threshold: Amount | None) -> bool:
    """Whether rounding to six digits could put the value on its threshold, or on the other side."""
    if isinstance(measured, int | float) and isinstance(threshold, int | float):
        with suppress(OverflowError):
            return math.isclose(measured, threshold, rel_tol=1e-5)
    return False


def _shown(amount: Amount | None, unit: str | None, form: str) -> str:
    text = format(amount, form) if isinstance(amount, float) else str(amount)
    return shorten(f"{text} {unit or ''}", 200)


def _stored(amount: Amount | None) -> Amount | None:
    """As JSON can hold it."""
    if amount is None:
        return None
    if isinstance(amount, float) and math.isfinite(amount):
        return float(amount)
    if type(amount) is int and amount.bit_length() < 64:
        return amount
    return encodable(shorten(str(amount), 200))
