"""The advisory verifier: tell the model what its latest edit broke. It decides nothing."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct

from seatrial.checks.baseline import Baseline, advance, follow_renames
from seatrial.checks.commands import require_launched
from seatrial.checks.reports import Finding, read_report
from seatrial.core.operator import Operator
from seatrial.core.problem import Severity
from seatrial.core.text import shorten
from seatrial.folder.format import CHECK_TIMEOUT_S
from seatrial.paths import real_path
from seatrial.prompts import prompt
from seatrial.sandbox import Completed
from seatrial.store.blobs import Blobs
from seatrial.workspace.changes import changes_between
from seatrial.workspace.commandline import read_command
from seatrial.workspace.site import Site

ADVICE_CHARACTERS = 4000


class _Linter(Struct, frozen=True):
    """`baseline` is from the latest report that could be read. `told` of any failure since."""

    baseline: Baseline | None = None
    told: bool = False


class Advisor:
    """It keeps no state. What it knows is a blob, whose digest the journal holds as `advised`."""

    def __init__(
        self, commands: Sequence[str], site: Site, blobs: Blobs, operator: Operator
    ) -> None:
        self._commands = tuple(dict.fromkeys(commands))
        self._site, self._blobs, self._operator = site, blobs, operator

    async def start(self, advised: str) -> str:
        """Take the baselines. Raises `SeatrialError` for a linter that cannot be launched."""
        if advised and advised not in self._blobs:  # a power cut took it
            advised = ""
        linters, revision = self._load(advised), self._site.stage.revision
        for command in self._commands:
            known = linters[command].baseline
            if advised and not (known and known.revision == revision):
                continue  # it was failing when the run stopped, perhaps by the model's doing
            done = await self._run(command)
            require_launched(command, done, self._site)
            try:
                linters[command] = _Linter(self._compare(command, done, known)[0])
            except ValueError as error:
                message = f"`{shorten(command, 120)}` gives no baseline: {error}"
                self._operator.note("warn", "ADVICE_UNAVAILABLE", message)
        return self._save(linters)

    async def review(self, advised: str, room: int) -> tuple[str, str]:
        """Once the stage has a new revision: words to end the call's result, and `advised`."""
        linters, broke, notes = self._load(advised), [], []
        for command in self._commands:
            linter, name = linters[command], shorten(command, 120)
            done = await self._run(command)
            try:
                baseline, new = self._compare(command, done, linter.baseline)
            except ValueError as error:
                linters[command] = _Linter(linter.baseline, told=True)
                if not linter.told:
                    notes.append(prompt("advice/unavailable", command=name, reason=error))
                    message = f"`{name}` could not check an edit: {error}"
                    self._operator.note("warn", "ADVICE_UNAVAILABLE", message)
                continue
            linters[command] = _Linter(baseline)
            broke += new
            if linter.baseline is None:
                notes.append(prompt("advice/no_baseline", command=name))
        if broke:
            listed = _listed(broke, min(ADVICE_CHARACTERS, room // 2))
            notes.insert(0, prompt("advice/broke", findings=listed))
        text = "\n" + prompt("guidance/tagged", text="\n".join(notes)) if notes else ""
        return text, self._save(linters)

    async def _run(self, command: str) -> Completed:
        """What a linter changes is not the model's work."""
        stage = self._site.stage
        revision = stage.revision
        done = await self._site.shell.run(command, CHECK_TIMEOUT_S)
        stage.settle()
        if stage.revision != revision:
            stage.restore(revision)
        return done

    def _compare(
        self, command: str, done: Completed, known: Baseline | None
    ) -> tuple[Baseline, list[Finding]]:
        """Also the new findings in files changed since `known`. Raises `ValueError`."""
        stage, folders = self._site.stage, sorted(read_command(command).folders, reverse=True)
        findings = read_report(done, cache(partial(self._resolve, folders)))
        changes = changes_between(known.revision, stage.revision, self._blobs) if known else []
        lines = cache(lambda path: (stage.root / path).read_bytes().split(b"\n"))

        def source(finding: Finding) -> str:
            line = b"".join(lines(finding.path)[finding.line - 1 : finding.line])
            return line.strip().decode(errors="replace")

        known = known and follow_renames(known, changes, self._blobs)
        baseline, new = advance(known, stage.revision, findings, source)
        touched = {change.path for change in changes}
        return baseline, [finding for finding in new if finding.path in touched]

    def _resolve(self, folders: Sequence[str], written: str) -> str | None:
        """`folders` are those that the command enters. A link out of the stage is not followed."""
        stage = self._site.stage
        for folder in folders if "\0" not in written else ():
            path = Path(os.path.normpath(stage.workspace / folder / written))
            if path.is_relative_to(stage.workspace):
                path = stage.root / path.relative_to(stage.workspace)
            real = real_path(path)
            if real.is_relative_to(stage.root) and os.path.isfile(real):
                return str(real.relative_to(stage.root))
        return None

    def _load(self, advised: str) -> dict[str, _Linter]:
        stored = self._blobs.get(advised) if advised else b"{}"
        linters = msgspec.json.decode(stored, type=dict[int, _Linter])
        return {command: linters.get(n, _Linter()) for n, command in enumerate(self._commands)}

    def _save(self, linters: dict[str, _Linter]) -> str:
        """By position, since a command may hold a key."""
        return self._blobs.put(msgspec.json.encode(dict(enumerate(linters.values()))))


def _listed(findings: list[Finding], room: int) -> str:
    """The gravest first, so that the cap drops the least."""
    order = get_args(Severity)
    ranked = sorted(findings, key=lambda f: (order.index(f.severity), f.path, f.line, f.message))
    lines: list[str] = []
    for finding in ranked:
        line = f"{finding.path}:{finding.line}: {finding.message}"
        if (room := room - len(line) - 1) < 0 and lines:
            return "\n".join((*lines, f"and {len(ranked) - len(lines)} more"))
        lines.append(line)
    return "\n".join(lines)
