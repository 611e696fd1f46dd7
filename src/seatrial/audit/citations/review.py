"""Judge a repository's documents, and work out what `--fix` and `--update` would write."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.audit.citations.document import renumbered
from seatrial.audit.citations.judge import Verdict, judge
from seatrial.audit.citations.lock import Anchor, Lock
from seatrial.audit.citations.resolve import Index
from seatrial.audit.citations.trees import Tree, read_bounded
from seatrial.core.problem import SeatrialError


class Review(Struct, frozen=True):
    """`open` are the verdicts that still fail once `documents` and `lock` are written."""

    citations: int
    open: list[Verdict]
    fixed: list[Verdict]
    anchored: list[Verdict]
    documents: dict[str, bytes]
    lock: Lock


def review(
    root: Path,
    documents: Sequence[str],
    trees: Sequence[Tree],
    lock: Lock,
    *,
    fix: bool,
    update: bool,
) -> Review:
    """It writes nothing. Other documents keep their anchors, for as long as they exist."""
    anchors = defaultdict[str, dict[str, Anchor]](dict)
    for key, listed in lock.citations.items():
        for anchor in listed:
            if not update or (root / anchor.document).exists():
                anchors[anchor.document][key] = anchor
    index, count, rewritten = Index(trees), 0, {}
    failing: list[Verdict] = []
    fixed: list[Verdict] = []
    anchored: list[Verdict] = []
    for document in documents:
        try:
            data = read_bounded(root / document)
        except ValueError as error:
            said = f"`{document}` cannot be checked: {error}"
            raise SeatrialError("INVALID_ARGUMENT", said, path=document) from None
        old = anchors[document]
        verdicts = judge(document, data, old, index)
        count += len(verdicts)
        moving = _movable(verdicts) if fix else {}
        gone = {verdict.citation.key() for verdict in moving}
        new = {} if update else {key: anchor for key, anchor in old.items() if key not in gone}
        for verdict in verdicts:
            key = verdict.citation.key()
            if verdict in moving:
                new[verdict.citation.key(verdict.start)] = verdict.anchor(lock.excerpts)
                fixed.append(verdict)
            elif update and verdict.outcome in ("ok", "DRIFTED", "UNLOCKED"):
                new[key] = verdict.anchor(lock.excerpts)
                anchored += [verdict] * (verdict.outcome != "ok")
            elif verdict.outcome != "ok":
                new |= {key: old[key]} if key in old else {}
                failing.append(verdict)
        anchors[document] = new
        if moving:
            starts = {verdict.citation.mention: start for verdict, start in moving.items()}
            rewritten[document] = renumbered(data, starts)
    citations = defaultdict[str, list[Anchor]](list)
    for document in sorted(anchors):
        for key, anchor in anchors[document].items():
            citations[key].append(anchor if lock.excerpts else replace(anchor, excerpt=None))
    lock = replace(lock, citations=dict(citations))
    return Review(count, failing, fixed, anchored, rewritten, lock)


def _movable(verdicts: Sequence[Verdict]) -> dict[Verdict, int]:
    """None may take the numbers of a citation that stays and fails, and so replace its anchor."""
    moving = {verdict: verdict.start for verdict in verdicts if verdict.start}
    while True:
        held = {v.citation.key() for v in verdicts if v.outcome != "ok" and v not in moving}
        free = {v: start for v, start in moving.items() if v.citation.key(start) not in held}
        if len(free) == len(moving):
            return moving
        moving = free
