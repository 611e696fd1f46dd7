"""What a sentence asks for, as far as patterns of English words can tell."""

import re
from itertools import pairwise

from bodies.nouns import Mention, Noun, mentions, plain
from msgspec import Struct

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {word: n for n, name in enumerate(_NUMBERS, 1) for word in (name, str(n))}
_COUNTS |= {"pair": 2, "no": 0, "without": 0}
_ARTICLES = {"a", "an", "the", "its", "each", "some", "any"}
# The words that describe a thing do not reach back over one of these.
_BREAKS = {"and", "or", "with", "on", "in", "to", "by", "at", "from", "under", "for", "room", ","}
_UNITS = {"m", "metre", "meter", "cm", "door", "drawer", "seat", "seater", "person", "shelf"}
_METRES = r"(?:m|metres?|meters?)\b"
_SIZE = re.compile(
    rf"(\d+(?:\.\d+)?) ?(?:{_METRES})? ?(?:x|\u00d7|by) ?(\d+(?:\.\d+)?)"
    rf"(?: ?(?:{_METRES})? ?(?:x|\u00d7|by) ?\d+(?:\.\d+)?)? ?{_METRES}"
)
_WALK = re.compile(r"\b(?:walk\w*|route|path|get from|go from)\b(?! in\b)[^.;]*")
_VERB = r" (?:(?:that|which) )?(?:(?:is|are|stands?|sits?|hangs?|standing|placed) )?"
_RELATIONS = {
    "on": "on top of|on",
    "near": "beside|next to|by|near|around|in front of|at",
    "under": "under|underneath|beneath|below",
    "above": "above|over",
    "facing": "facing|faces",
}
_BETWEEN = {
    relation: re.compile(rf"{_VERB}(?:{words}) (?:the|an?) (?:(?!and |with |of )\w+ ){{0,2}}")
    for relation, words in _RELATIONS.items()
}
_WALL = re.compile(rf"{_VERB}(?:against|along|on|in) the (north|east|south|west)(?:ern)? wall")
_PART_OF = re.compile(r" with (?:\w+ ){0,3}")


class Wishes(Struct, frozen=True):
    counts: dict[Noun, int]
    """The least number of each thing, or 0 for one that must not be there."""
    relations: list[tuple[Noun, str, Noun]]
    walls: list[tuple[Noun, str]]
    size: tuple[float, float] | None
    stops: list[Noun]


def wishes(sentence: str) -> Wishes:
    text = plain(sentence)
    found = _things(text)
    counts: dict[Noun, int] = {}
    for mention in found:
        counts[mention.noun] = max(counts.get(mention.noun, 0), _count(text[: mention.start]))
    found = [mention for mention in found if counts[mention.noun]]
    relations = [
        (one.noun, relation, other.noun)
        for one, other in pairwise(found)
        for relation, pattern in _BETWEEN.items()
        if pattern.fullmatch(text, one.end, other.start)
    ]
    walls = [(m.noun, wall[1]) for m in found if (wall := _WALL.match(text, m.end))]
    size = _SIZE.search(text, 0, found[0].start if found else len(text))
    if size and found and not re.search(r"\b(with|has)\b|[,:]", text[size.end() : found[0].start]):
        size = None  # it is the size of that thing
    walk = _WALK.search(text)
    stops = [
        mention.noun
        for mention in found
        if walk
        and walk.start() < mention.start < walk.end()
        and re.search(r"\b(to|from|then|and|past|via) the (\w+ )?$", text[: mention.start])
    ]
    return Wishes(counts, relations, walls, size and (float(size[1]), float(size[2])), stops)


def _things(text: str) -> list[Mention]:
    """The mentions, but for the doors of a cupboard and the shelves of a bookcase."""
    found = mentions(text)
    parts = [
        part
        for whole, part in pairwise(found)
        if part.noun.name in ("door", "shelf") and _PART_OF.fullmatch(text, whole.end, part.start)
    ]
    return [mention for mention in found if mention not in parts]


def _count(before: str) -> int:
    words = re.findall(r"\d+\.\d+|\w+|[,.;:]", before)[-4:]
    for index in reversed(range(len(words))):
        word, after = words[index], words[index + 1 :][:1]
        if word in _COUNTS and not _UNITS.intersection(after):
            return _COUNTS[word]
        if word in _ARTICLES:
            return 0 if words[index - 1 : index] == ["without"] else 1
        if word in _BREAKS or not word[0].isalnum():
            break
    return 1
