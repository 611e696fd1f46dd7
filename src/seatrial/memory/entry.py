"""One entry, and its file: Markdown with frontmatter. The file's name is the entry's."""

import re
from datetime import UTC, datetime
from typing import Literal, cast, get_args

from msgspec import Struct

from seatrial.core.frontmatter import read_frontmatter
from seatrial.core.problem import Malformed
from seatrial.core.text import encodable, names, shorten

MEMORY_FORMAT = 1
MAX_BYTES, MAX_LINES = 4096, 200  # of one file, so that five of them are a small part of a window
MAX_DESCRIPTION = 200  # characters: it is one line of the index

Scope = Literal["private", "team"]
Kind = Literal["user", "feedback", "project", "reference"]
SCOPES: tuple[Scope, ...] = get_args(Scope)

NAME_RULE = "a name is 1 to 64 lower-case letters, digits, `-` and `_`, such as `test-database`"
# In lower case, since some file systems would take two spellings for one file.
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    scope: Scope
    type: Kind
    description: str
    body: str
    saved: datetime

    @property
    def key(self) -> str:
        return f"{self.scope}/{self.name}"


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def age(saved: datetime, now: datetime) -> str:
    """In words, since models are poor at the arithmetic of dates."""
    days = (now - saved).days
    for unit, length, least in (("year", 365, 730), ("month", 30, 60), ("day", 1, 1)):
        if days >= least:
            return f"{days // length} {unit}{'s' * (days > 1)} ago"
    return "less than a day ago"


def render(entry: Entry) -> str:
    import yaml

    description = yaml.safe_dump(
        {"description": entry.description}, allow_unicode=True, width=float("inf")
    )
    return (
        f"---\nformat: {MEMORY_FORMAT}\ntype: {entry.type}\n{description}"
        f"saved: {entry.saved:%Y-%m-%dT%H:%M:%SZ}\n---\n{entry.body}\n"
    )


def parse(text: str, name: str, scope: Scope, modified: datetime) -> Entry:
    """Raises `Malformed`. A person may leave out `format` and `saved`, and add other keys."""
    if not (head := read_frontmatter(text, verbatim=("description",))):
        raise Malformed("it does not begin with frontmatter between `---` lines")
    value, wrong = head.text, head.wrong
    if "format" in head.fields and (format := value("format")) != str(MEMORY_FORMAT):
        raise wrong("format", f"is `{shorten(format, 20)}`, and this version reads {MEMORY_FORMAT}")
    if value("type") not in get_args(Kind):
        raise wrong("type", f"must be one of {names(get_args(Kind))}")
    if (value("type"), scope) == ("user", "team"):
        raise wrong("type", "is `user`, and such an entry is always private")
    if not value("description"):
        raise wrong("description", "must be a line of text")
    try:
        saved = datetime.fromisoformat(value("saved")) if "saved" in head.fields else modified
    except ValueError:
        raise wrong("saved", "must be a date, such as 2026-01-05") from None
    return Entry(
        name=name,
        scope=scope,
        type=cast(Kind, value("type")),
        description=encodable(" ".join(value("description").split())),
        body=head.body,
        saved=saved if saved.tzinfo else saved.replace(tzinfo=UTC),
    )
