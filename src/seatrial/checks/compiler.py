"""Turn a vocabulary into its artefacts on the stage, and add the finishing step's files."""

import copy
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from seatrial.actions.findings import Finding
from seatrial.checks import commands
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import encodable, names, printable, shorten
from seatrial.folder import format as fmt
from seatrial.functions import Function, call_function
from seatrial.workspace import derived
from seatrial.workspace.patterns import globs
from seatrial.workspace.scripts import why_unlaunchable
from seatrial.workspace.site import Site


class Emitted(Struct, frozen=True):
    files: dict[str, bytes]
    findings: list[Problem]

    @property
    def refused(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


class Compiler:
    """`function` takes the place of the script that `declared` names."""

    def __init__(
        self, declared: fmt.Vocabulary, function: Function | None, site: Site, task: str
    ) -> None:
        self._declared, self._function, self._site, self._task = declared, function, site, task
        self._repeated: set[bool] = set()  # whether it refused, for each kind of outcome
        self._judged: set[str] = set()  # the latest artefacts, which finishing may not alter

    async def require_ready(self, checks: Iterable[object]) -> None:
        """Raises `SeatrialError` for what would otherwise be found after the model was paid."""
        declared, site = self._declared, self._site
        for path in declared.derived:
            if not derived.is_glob(path):
                derived.require_place(site.stage, path)
        scripts = [] if self._function else [declared.compiler]
        scripts += (check.path for check in checks if isinstance(check, fmt.Script))
        for path in (*scripts, *([declared.finish.path] if declared.finish else [])):
            if why := await why_unlaunchable(site, site.shared, path):
                raise SeatrialError("CHECK_UNAVAILABLE", f"`{path}` cannot run: {why}")

    async def compile(self, output: Json) -> Emitted:
        """The first success and the first refusal are repeated, and must come out the same."""
        emitted = await self._once(output)
        if emitted.refused not in self._repeated and not _timed_out(emitted):
            self._repeated.add(emitted.refused)
            if (again := await self._once(output)) != emitted and not _timed_out(again):
                raise _not_deterministic(self._declared.compiler, emitted, again)
        self._judged = set(emitted.files)
        return emitted

    async def finish(self, output: Json) -> list[Problem]:
        """Gives its warnings. The work has passed, so a failure here is not the model's."""
        step = self._declared.finish
        assert step
        emitted = await self._run(step, step.emits, output)
        for finding in (*emitted.findings, *missing(step.path, step.emits, emitted.files)):
            if finding.severity == "error":
                message = f"the work passed, but its finishing step failed: {finding.message}"
                raise SeatrialError("CHECK_UNAVAILABLE", message, details=finding.details)
        added = {path: data for path, data in emitted.files.items() if path not in self._judged}
        derived.record(self._site.stage, added)
        return emitted.findings

    async def _once(self, output: Json) -> Emitted:
        declared = self._declared
        if self._function:
            return await self._call(self._function, output)
        return await self._run(
            fmt.Script(declared.compiler, declared.timeout), declared.emits, output
        )

    async def _run(self, script: fmt.Program, emits: tuple[str, ...], output: Json) -> Emitted:
        site = self._site
        site.reset()
        try:
            earlier = derived.clear(site.stage, emits)
            findings = await commands.script(script, site, self._task, output, first=True)
            return Emitted(derived.collect(site.stage, emits, earlier), findings)
        finally:
            site.reset()  # whatever else it wrote is dropped

    async def _call(self, function: Function, output: Json) -> Emitted:
        name, emits = self._declared.compiler, self._declared.emits
        try:
            made = await call_function(function, copy.deepcopy(output))
        except SeatrialError:
            raise
        except Exception as error:
            reason = encodable(shorten(f"{type(error).__name__}: {error}", 400))
            return Emitted({}, [Problem("CHECK_CRASHED", f"the compiler `{name}` raised {reason}")])
        if isinstance(made, list) and all(isinstance(each, Finding) for each in made):
            return Emitted({}, [finding.problem() for finding in made])
        if not (isinstance(made, dict) and all(isinstance(c, str | bytes) for c in made.values())):
            message = f"the compiler `{name}` must return text or bytes by path, or findings"
            raise SeatrialError("CHECK_UNAVAILABLE", message)
        allowed = globs(f"/{pattern}" for pattern in emits)
        for path in map(PurePosixPath, map(str, made)):
            astray = path.is_absolute() or ".." in path.parts or "\0" in str(path)
            if astray or not allowed.match_file(path):
                # The name may be the model's, so it gets to try another.
                shown = shorten(printable(str(path)), 200)
                message = f"the compiler `{name}` returned `{shown}`, which `emits` does not name"
                return Emitted({}, [Problem("CHECK_FAILED", message)])
        files = {
            str(PurePosixPath(path)): text if isinstance(text, bytes) else encodable(text).encode()
            for path, text in made.items()
        }
        return Emitted(files, [])


def missing(name: str, emits: tuple[str, ...], files: Mapping[str, bytes]) -> list[Problem]:
    fixed = (str(PurePosixPath(path)) for path in emits if not derived.is_glob(path))
    absent = [path for path in fixed if path not in files] if files else emits
    return [Problem("NOT_EMITTED", f"`{name}` did not write {names(absent)}")] if absent else []


def _timed_out(emitted: Emitted) -> bool:
    return any(finding.code == "CHECK_TIMEOUT" for finding in emitted.findings)


def _not_deterministic(name: str, first: Emitted, second: Emitted) -> SeatrialError:
    paths = sorted(first.files.keys() | second.files.keys())
    differing = names(path for path in paths if first.files.get(path) != second.files.get(path))
    what = f"different bytes in {differing}" if differing else "different findings"
    return SeatrialError(
        "CHECK_UNAVAILABLE",
        f"the compiler `{name}` is not deterministic: one vocabulary gave {what}",
        details="Look for a clock, a random number, a temporary path or the order of a set.",
    )
