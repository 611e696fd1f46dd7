"""`new --from`: copy a shipped example, whole or not at all."""

import shlex
import shutil
from pathlib import Path

from msgspec import Struct

from seatrial.commands.context import Context, DryRun
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, nearest, shorten
from seatrial.folder import format as fmt
from seatrial.folder.load import load_folder
from seatrial.folder.save import appearing, require_free
from seatrial.shipped import EXAMPLES
from seatrial.trial.evidence import is_stale, read_evidence
from seatrial.trial.scores import Level, Score


class CopiedAgent(Struct, frozen=True):
    """`level` and `scores` are from its evidence, if it has any. `next` is a command."""

    name: str
    path: str
    purpose: str
    level: Level | None
    scores: tuple[Score, ...]
    next: str


def copy_example(
    name: str, folder: str | None, dry_run: bool, context: Context
) -> CopiedAgent | DryRun:
    source = _example(name, context)
    target = Path(source.name if folder is None else folder)
    require_free(target, lambda free: context.again("--dir", str(free)))
    # An installer compiles the scripts that it finds, which are not part of the example.
    files = [file.relative_to(source) for file in sorted(source.rglob("*")) if file.is_file()]
    files = [file for file in files if "__pycache__" not in file.parts]
    if dry_run:
        actions = tuple(f"write {target / file}" for file in files)
        return DryRun(actions, f"`{source.name}` would be copied to `{target}`")
    with appearing(target) as partial:
        for file in files:
            _copy(source / file, partial / file)
        agent = load_folder(partial, with_cases=True)
        evidence = None if is_stale(partial) else read_evidence(partial)
    of_files = any(case.input == agent.manifest.purpose for case in agent.cases.values())
    return CopiedAgent(
        name=agent.manifest.name,
        path=str(target),
        purpose=agent.manifest.purpose,
        level=(evidence.level or evidence.proof.level) if evidence else None,
        scores=evidence.scores if evidence else (),
        next=shlex.join(("seatrial", "run", str(target))) + " TASK" * (not of_files),
    )


def _example(name: str, context: Context) -> Path:
    known = {file.parent.name: file.parent for file in sorted(EXAMPLES.glob(f"*/{fmt.MANIFEST}"))}
    if name not in known:
        message = f"there is no example `{shorten(name, 60)}`; there are {names(known, len(known))}"
        hint = context.without("--from").rehearsal("--from", str(nearest(name, known)))
        raise SeatrialError("NOT_FOUND", message, hint=hint)
    return known[name]


def _copy(source: Path, target: Path) -> None:
    """The copy is the user's to edit, even where the installation is read-only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if source.stat().st_mode & 0o100:
        mode = target.stat().st_mode
        target.chmod(mode | (mode & 0o444) >> 2)
