"""Judge the citations of one document against their anchors."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.audit.citations import passage as psg
from seatrial.audit.citations.document import Mention, mentions
from seatrial.audit.citations.lock import Anchor
from seatrial.audit.citations.resolve import Found, Index
from seatrial.core.text import names

Outcome = Literal["ok", "MOVED", "DRIFTED", "BROKEN", "UNLOCKED"]


class Citation(Struct, frozen=True):
    document: str
    path: str
    mention: Mention

    def key(self, start: int | None = None) -> str:
        """Its name in the lock, or the one that it would have from the line `start`."""
        first = start or self.mention.start
        return f"{self.path}:{first}-{first + self.mention.end - self.mention.start}"


class Verdict(Struct, frozen=True):
    """`start` is where `MOVED` lines now begin."""

    citation: Citation
    outcome: Outcome
    reason: str = ""
    details: str | None = None
    found: Found | None = None
    start: int | None = None

    def anchor(self, excerpts: bool) -> Anchor:
        """For the lines as they are now. A `BROKEN` citation has none."""
        assert self.found
        tree, file, mention = self.found.tree, self.found.file, self.citation.mention
        start, length = self.start or mention.start, mention.end - mention.start + 1
        text = psg.passage(tree.lines(file), start, start + length - 1)
        places = psg.places(tree.lines(file), length, psg.fingerprint(text))
        return Anchor(
            document=self.citation.document,
            source=tree.name,
            version=tree.version,
            file=file,
            fingerprint=psg.fingerprint(text),
            copy=places.index(start) + 1,
            copies=len(places),
            excerpt=text[: psg.EXCERPT_CHARACTERS] if excerpts else None,
        )


def judge(document: str, data: bytes, anchors: Mapping[str, Anchor], index: Index) -> list[Verdict]:
    """`anchors` are this document's, by key."""
    cited = (Citation(document, index.path_of(m, document), m) for m in mentions(data))
    verdicts = [
        _judge(each, anchors.get(each.key()), index)
        for each in cited
        if each.key() in anchors or index.is_citation(each.path, each.mention)
    ]
    # Whoever renumbers by hand may give one citation the numbers that another had. Following that
    # other's anchor would undo their work.
    fresh = {v.citation.key() for v in verdicts if v.outcome == "UNLOCKED"}
    while mistaken := [v for v in verdicts if v.start and v.citation.key(v.start) in fresh]:
        fresh |= {v.citation.key() for v in mistaken}
        reason = "its numbers were last anchored to other lines"
        verdicts = [
            replace(v, outcome="UNLOCKED", reason=reason, start=None) if v in mistaken else v
            for v in verdicts
        ]
    return verdicts


def _judge(citation: Citation, anchor: Anchor | None, index: Index) -> Verdict:
    start, end = citation.mention.start, citation.mention.end
    if not 1 <= start <= end:
        return Verdict(citation, "BROKEN", "lines count from 1, and a span runs forwards")
    match index.candidates(citation.path, anchor):
        case []:
            return Verdict(citation, "BROKEN", "no source has such a file")
        case [found]:
            label = index.label(found)
        case several:
            listed = names(map(index.label, several))
            return Verdict(citation, "BROKEN", f"the path is ambiguous; cite one of {listed}")
    try:
        lines = found.tree.lines(found.file)
    except (ValueError, OSError) as error:
        why = getattr(error, "strerror", None) or error
        return Verdict(citation, "BROKEN", f"`{label}` cannot be cited: {why}")
    text, within = psg.passage(lines, start, end), end <= len(lines)
    if anchor and within and psg.fingerprint(text) == anchor.fingerprint:
        return Verdict(citation, "ok", found=found)
    places = psg.places(lines, end - start + 1, anchor.fingerprint) if anchor else []
    # With fewer or more copies than before, nothing tells which of them was meant.
    if anchor and 1 <= anchor.copy <= anchor.copies == len(places):
        now = places[anchor.copy - 1]
        span = f"{now}-{now + end - start}" if end > start else now
        return Verdict(citation, "MOVED", f"it is now at `{label}:{span}`", found=found, start=now)
    if not within:
        return Verdict(citation, "BROKEN", f"`{label}` ends at line {len(lines)}")
    if not text:
        return Verdict(citation, "BROKEN", f"those lines of `{label}` are blank")
    if anchor is None:
        return Verdict(citation, "UNLOCKED", "it has no anchor", found=found)
    reason = f"`{label}` has changed there" + f" since {anchor.version}" * bool(anchor.version)
    if places:
        reason += f"; the old text also starts at line {names(map(str, places))}"
    return Verdict(citation, "DRIFTED", reason, psg.difference(anchor.excerpt, text), found)
