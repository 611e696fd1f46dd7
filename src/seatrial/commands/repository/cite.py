"""`cite check`: does the code still say what it said when a document cited it?"""

import os
import secrets
import shutil
from collections import Counter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.audit.citations import scope
from seatrial.audit.citations.judge import Verdict
from seatrial.audit.citations.lock import LOCK, read_lock
from seatrial.audit.citations.review import Review, review
from seatrial.audit.citations.trees import Tree
from seatrial.commands.confinement import require_inside
from seatrial.commands.context import Context, DryRun, Failure
from seatrial.commands.repository.parameters import CiteCheck
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import printable
from seatrial.paths import real_path
from seatrial.store.syncing import sync

_REMEDIES = {
    "MOVED": "`--fix` renumbers what moved.",
    "DRIFTED": "Make sure that the document is still true of what drifted, then `--update`.",
    "UNLOCKED": "`--update` anchors what is unlocked.",
    "BROKEN": "Correct what is broken in its document.",
}


class CitationsChecked(Struct, frozen=True):
    """`fixed` and `anchored` have a line for each citation, and `changed` are the files written."""

    documents: int
    citations: int
    fixed: tuple[str, ...]
    anchored: tuple[str, ...]
    changed: tuple[str, ...]


class CitationFinding(Problem, frozen=True, kw_only=True):
    """`path` is the document, and `line` the citation's place in it."""

    line: int
    citation: str


async def check(given: CiteCheck, context: Context) -> CitationsChecked | DryRun:
    if given.no_excerpts and not given.update:
        said = "`--no-excerpts` changes the lock, and so needs `--update`"
        raise SeatrialError("INVALID_ARGUMENT", said, hint=context.again("--update", "--dry-run"))
    base = Path(given.workspace or ".")
    if not os.path.isdir(base):
        raise SeatrialError("NOT_FOUND", f"the workspace `{given.workspace}` is not a folder")
    root = base.resolve() if given.workspace else scope.find_root(base.resolve())
    for named in given.path:
        require_inside(str(base / named), context.setting.roots)  # these start at the workspace
    documents = scope.documents_in(root, [base / path for path in given.path])
    recorded = read_lock(root)
    origins = scope.origins(root, recorded.sources, given.source, given.version)
    for each in origins.values():  # an agent can write a lock, and so name a source in it
        if not real_path(root / each.path.replace("\0", "")).is_relative_to(root):
            require_inside(str(root / each.path), context.setting.roots)
    trees = [Tree(name, root / each.path, each.version) for name, each in origins.items()]
    lock = replace(recorded, excerpts=recorded.excerpts and not given.no_excerpts)
    done = review(root, documents, trees, lock, fix=given.fix, update=given.update)
    files, lock = dict(done.documents), done.lock
    # Numbers that were fixed for one tree would be wrong for the tree that the lock names.
    if (given.update and lock.citations) or done.fixed:
        lock = replace(lock, sources=origins)
    if (given.update or done.fixed) and lock != recorded:
        files[LOCK] = lock.encoded()
    fixed = tuple(f"{_place(each)}: {each.reason}" for each in done.fixed)
    anchored = tuple(f"{_place(each)}: was {each.outcome}" for each in done.anchored)
    if given.dry_run and (given.update or given.fix or not done.open):
        actions = [f"renumber {each}" for each in fixed] + [f"anchor {each}" for each in anchored]
        left = f"; {_counts(done)} would remain" if done.open else ""
        return DryRun((*actions, *(f"write {f}" for f in files)), f"nothing was written{left}")
    for name in files:  # the repository's top may lie above the folders of an agent
        require_inside(str(root / name), context.setting.roots)
    _write(root, files)
    if done.open:
        raise _failure(done, tuple(files), context)
    if not done.citations:
        context.operator.note("warn", "NO_CITATIONS", "these documents cite no `path:line`")
    return CitationsChecked(len(documents), done.citations, fixed, anchored, tuple(files))


def _failure(done: Review, changed: tuple[str, ...], context: Context) -> Failure:
    """No hint anchors anything, because a program may run a hint unread."""
    outcomes = {verdict.outcome for verdict in done.open}
    mends = (("--fix", {"MOVED"}), ("--update", {"DRIFTED", "UNLOCKED"}))
    more = [flag for flag, some in mends if some & outcomes and flag not in context.arguments]
    problem = Problem(
        "CHECK_FAILED",
        f"{len(done.open)} of {done.citations} citations fail: {_counts(done)}",
        hint=context.again(*more, *["--dry-run"] * ("--update" in more)),
        details="\n".join(remedy for outcome, remedy in _REMEDIES.items() if outcome in outcomes),
    )
    return Failure(problem, findings=tuple(map(_finding, done.open)), changed=changed or None)


def _finding(verdict: Verdict) -> CitationFinding:
    citation = verdict.citation
    return CitationFinding(
        code=verdict.outcome,
        message=f"{_place(verdict)} is {verdict.outcome}: {printable(verdict.reason)}",
        path=citation.document,
        details=verdict.details and "\n".join(map(printable, verdict.details.split("\n"))),
        line=citation.mention.line,
        citation=citation.key(),
    )


def _place(verdict: Verdict) -> str:
    citation, mention = verdict.citation, verdict.citation.mention
    return printable(f"{citation.document}:{mention.line}: `{citation.path}:{mention.numbers}`")


def _counts(done: Review) -> str:
    counts = Counter(verdict.outcome for verdict in done.open)
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())


def _write(root: Path, files: dict[str, bytes]) -> None:
    """All are on the disk before any is replaced, so a full disk leaves them in agreement."""
    ready: dict[Path, Path] = {}
    try:
        for name, data in files.items():
            file = root / name
            ready[file] = file.with_name(f".{secrets.token_hex(8)}.part")
            ready[file].write_bytes(data)
            if file.exists():
                shutil.copymode(file, ready[file])
        sync(ready.values())
        for file, partial in ready.items():
            partial.replace(file)
    finally:
        for partial in ready.values():
            partial.unlink(missing_ok=True)
