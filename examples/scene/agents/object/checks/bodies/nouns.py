"""The English names of things in rooms, as far as code can know them."""

import re

from msgspec import Struct


class Noun(Struct, frozen=True):
    """`longest` bounds the longest side in metres, widely: it tells a bed from a toy bed."""

    name: str
    longest: tuple[float, float]
    also: tuple[str, ...] = ()
    sort_of: str | None = None
    opens: bool = False


_ANY = (0.0, 10.0)
NOUNS = (
    Noun("door", _ANY, ("doorway", "entrance")),
    Noun("window", _ANY),
    Noun("bed", (1.2, 2.6)),
    Noun("cot", (0.8, 2.1), ("crib",), "bed"),
    Noun("pet bed", (0.3, 1.4), ("dog bed", "cat bed")),
    Noun("sofa", (1.2, 3.6), ("couch", "settee", "loveseat")),
    Noun("chair", (0.45, 1.5)),
    Noun("armchair", (0.6, 1.4), ("arm chair", "easy chair", "lounge chair"), "chair"),
    Noun("stool", (0.25, 1.2), ("footstool", "ottoman", "pouf")),
    Noun("bench", (0.6, 3.0)),
    Noun("table", (0.35, 4.0)),
    Noun("coffee table", (0.5, 1.6), (), "table"),
    Noun("nightstand", (0.3, 0.9), ("bedside table", "night stand", "bedside cabinet"), "table"),
    Noun("desk", (0.7, 2.6), (), "table"),
    Noun("workbench", (0.8, 3.5), ("work bench",), "table"),
    Noun("counter", (0.6, 5.0), ("worktop", "countertop", "island")),
    Noun("cabinet", (0.3, 3.0), ("cupboard",), opens=True),
    Noun("sideboard", (0.7, 2.6), (), "cabinet", opens=True),
    Noun("wardrobe", (1.2, 3.0), ("closet", "armoire"), "cabinet", opens=True),
    Noun("dresser", (0.5, 2.2), ("chest of drawers", "chests of drawers"), opens=True),
    Noun("fridge", (0.5, 2.2), ("refrigerator",), opens=True),
    Noun("shelf", (0.25, 4.0), ("shelves", "shelving")),
    Noun("bookcase", (0.6, 4.0), ("bookshelf", "bookshelves"), "shelf"),
    Noun("tv stand", (0.5, 3.0), ("tv unit", "tv bench", "tv cabinet", "media console")),
    Noun("tv", (0.4, 2.2), ("television",)),
    Noun("stove", (0.4, 1.5), ("cooker", "oven")),
    Noun("sink", (0.3, 2.5), ("basin",)),
    Noun("bathtub", (1.1, 2.2)),
    Noun("toilet", (0.4, 1.2)),
    Noun("piano", (1.1, 2.8)),
    Noun("rug", (0.5, 8.0)),
    Noun("lamp", (0.15, 2.3)),
    Noun("floor lamp", (1.0, 2.3), ("standing lamp",), "lamp"),
    Noun("plant", (0.08, 2.6), ("houseplant",)),
    Noun("picture", (0.1, 3.0), ("painting", "poster")),
    Noun("mirror", (0.15, 2.5)),
    Noun("clock", (0.05, 2.3)),
    Noun("vase", (0.08, 1.2)),
    Noun("bowl", (0.08, 0.6)),
    Noun("mug", (0.05, 0.2), ("cup",)),
    Noun("kettle", (0.12, 0.4)),
    Noun("laptop", (0.2, 0.5)),
    Noun("monitor", (0.3, 1.3)),
    Noun("bin", (0.15, 1.2), ("wastebasket", "trash can")),
)
_BY_WORD = {word: noun for noun in NOUNS for word in (noun.name, *noun.also)}
_WORD = re.compile(rf"\b({'|'.join(sorted(_BY_WORD, key=len, reverse=True))})(e?s)?\b")
_AFTER_HEAD = re.compile(
    r"[,;(]|\b(?:with|for|(?<!built )(?<!walk )in|on|of(?! drawers)|and a|that|holding)\b"
)
_OPENS = re.compile(r"\b(drawers?|doors?|lid)\b")


class Mention(Struct, frozen=True):
    noun: Noun
    start: int
    end: int


def plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").replace("-", " ").split())


def mentions(text: str) -> list[Mention]:
    """The nouns of a `plain` text. Of two in a row, as in "desk lamp", the last counts."""
    found: list[Mention] = []
    for match in _WORD.finditer(text):
        start = match.start()
        if found and found[-1].end + 1 == start:
            start = found.pop().start
        found.append(Mention(_BY_WORD[match[1]], start, match.end()))
    return found


def head(description: str) -> Noun | None:
    """What a description is of: a desk, for "oak desk with a shelf". A "desk fan" is unknown."""
    phrase = re.split(r"\s\d[\d.]* ?[x\u00d7]", _AFTER_HEAD.split(plain(description))[0])[0].strip()
    found = mentions(phrase)
    rest = phrase[found[-1].end :].strip() if found else None
    return found[-1].noun if rest in ("", "unit", "set", "frame") else None


def must_open(description: str) -> bool:
    text, noun = plain(description), head(description)
    if re.search(r"\b(open|no|without)\b", text):
        return False
    return bool(_OPENS.search(text) or (noun and noun.opens))
