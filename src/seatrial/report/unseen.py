"""Characters that a browser would hide or obey, written out as their code points."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\t\n -~]")
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, formats such as bidi, surrogates, breaks
_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji are spelt with them


def visible(text: str) -> str:
    return _UNUSUAL.sub(_visible, text.replace("\r\n", "\n"))


def _visible(found: re.Match[str]) -> str:
    """What it gives means nothing to HTML, so it is as safe in an attribute as in text."""
    char = found[0]
    if unicodedata.category(char) not in _UNSEEN:
        return char
    if char in _JOINERS and not found.string[found.start() - 1].isascii():
        return char
    return f"⟦U+{ord(char):04X}⟧"
