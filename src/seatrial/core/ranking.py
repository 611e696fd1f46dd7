"""Find skills or tools by keywords. A rare word counts for more, and so does one in the name."""

import math
import re
from collections.abc import Mapping

MAX_TERMS = 200  # of a query, which may be a whole task

_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so taken in pairs
_WORD = re.compile(rf"(?=([{_IDEOGRAPHS}]{{2}}))|([^\W_{_IDEOGRAPHS}]+)")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)\Z")
_FILLER = re.compile(r"a|an|and|are|as|at|be|by|for|i|in|is|it|me|my|of|on|or|the|this|to|with")
_NAME_WEIGHT = 3


def ranked(query: str, descriptions: Mapping[str, str]) -> list[str]:
    """The names that match, the best first. A word with `+` before it has to occur."""
    required = [word[1:] for word in query.split()[:MAX_TERMS] if word.startswith("+")]
    indexed = {name: (_terms(name), _terms(text)) for name, text in descriptions.items()}
    scores = dict.fromkeys(indexed, 0.0)
    for term in list(_terms(query))[:MAX_TERMS]:
        having = [name for name, (own, rest) in indexed.items() if term in own or term in rest]
        for name in having:
            weight = _NAME_WEIGHT if term in indexed[name][0] else 1
            scores[name] += weight * math.log(1 + len(indexed) / len(having))

    def has(name: str, word: str) -> bool:
        own, rest = indexed[name]
        return word.casefold() in name.casefold() or all(t in own | rest for t in _terms(word))

    found = (name for name in scores if all(has(name, word) for word in required))
    return sorted((n for n in found if scores[n] or required), key=lambda n: (-scores[n], n))


def is_about(text: str, name: str, description: str) -> bool:
    """Whether it has a word of the name, and another of the name or the description."""
    words, own = _terms(text).keys(), _terms(name)
    return bool(words & own) and len(words & (own | _terms(description))) > 1


def _terms(text: str) -> dict[str, None]:
    """In their order. `readFile` gives both of its parts, and itself."""
    parted = _CAMEL.sub(" ", text)
    found = _WORD.findall((text if parted == text else f"{parted} {text}").casefold())
    words = (pair or word for pair, word in found)
    return dict.fromkeys(_ENDING.sub("", word) for word in words if not _FILLER.fullmatch(word))
