"""What a script is given by Seatrial, and what it hands back."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

Answer = TypeVar("Answer")


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    code: str
    entity: tuple[str, ...]
    message: str
    measured: float | None = None
    threshold: float | None = None
    unit: str | None = None
    fix: str | None = None


class Refused(Exception):
    """The answer cannot be built at all."""

    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings


def setting(field: str, value: object, name: str | None = None) -> str:
    """A fix in the one form that all have: a field, its owner and the new value as JSON."""
    owner = f" of `{name}`" if name else ""
    return f"set `{field}`{owner} to {json.dumps(value)}"


def given(form: type[Answer]) -> tuple[str, Answer]:
    """The task and the model's answer."""
    job = json.loads(Path(sys.argv[1]).read_bytes())
    return job["input"], msgspec.convert(job["output"], form)


def report(findings: Iterable[Finding], sim_seconds: float = 0) -> None:
    result = msgspec.json.encode({"findings": list(findings)})
    Path(os.environ["SEATRIAL_RESULT"]).write_bytes(result)
    if spent := os.environ.get("SEATRIAL_SPENT"):
        Path(spent).write_text(json.dumps({"sim_seconds": round(sim_seconds, 2)}))
