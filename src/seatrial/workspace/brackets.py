"""A pattern whose bracket expressions are read as git reads them.

pathspec copies them into a regular expression, where `[:digit:]` and a backslash mean something
else, and `[!a]` matches a slash. So each is taken out, and put back into pathspec's translation.
"""

import re

from pathspec import RegexPattern
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_GAP = "\0"  # which no path holds, and at which git ends a line
# A named class, or a character with the end of its range, if it has one.
_MEMBER = r"\[:([^\]]{0,32}):\]|\\?+(.)(?:-(?!\])\\?+(.))?"
# An escaped character, or a bracket expression, whose first member may be `]`.
_TOKEN = re.compile(
    rf"\\.|\[(?P<no>[!^]?+)(?P<members>(?>{_MEMBER})?+(?:(?!\])(?>{_MEMBER}))*+)(?P<end>\]?)", re.S
)


def compiled(line: str, *, strict: bool) -> RegexPattern:
    """Raises `ValueError`. With `strict` it does for `[z-a]` too, which git takes for `z`."""
    line = line.partition(_GAP)[0]
    brackets = [each for each in _TOKEN.finditer(line) if each[0].startswith("[")]
    if not all(each["end"] for each in brackets):
        return RegexPattern(None)
    bare = _TOKEN.sub(lambda each: _GAP if each["end"] else each[0], line)
    if any("/" in each[0] for each in brackets):  # even there, a slash pins it to the top
        bare = re.sub("^!?+(?![/#])", r"\g<0>/", bare)
    regex, include = GitIgnoreSpecPattern.pattern_to_regex(bare)
    if regex is None:
        return RegexPattern(None)
    sets = (_character_set(each, strict) for each in brackets)
    return RegexPattern(re.compile(re.sub(_GAP, lambda _: next(sets), regex)), include)


def _character_set(bracket: re.Match[str], strict: bool) -> str:
    members = ""
    for name, low, high in re.findall(_MEMBER, bracket["members"], re.S):
        if not (low or name in _CLASSES):
            raise ValueError(f"there is no class `[:{name}:]`")
        if strict and high and high < low:
            raise ValueError(f"the range `{low}-{high}` runs backwards")
        members += f"{re.escape(low)}-{re.escape(max(low, high))}" if low else _CLASSES[name]
    return f"(?!/)[{'^' if bracket['no'] else ''}{members}]"
