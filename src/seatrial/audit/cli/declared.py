"""What a tool says about its commands: in `schema` and `describe`, or else in its help."""

import re
import shlex
from itertools import takewhile

from msgspec import Struct

from seatrial.audit.cli.observation import Words, member, unstyled
from seatrial.core.messages import Json

MAX_COMMANDS = 100  # that are run; each costs a few calls

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|\d?[<>].*")
_PATH_NAME = re.compile(r"(?:.*_)?(?:path|file|dir|directory|folder)s?")
_PATH_FORMATS = ("path", "file-path", "directory-path")
_LISTED = re.compile(r"^[ \t│|]{2,8}([a-z][a-z0-9-]*)(?:, [a-z-]+)*:?(?: {2,}|\t)[A-Za-z]", re.M)


class Entry(Struct, frozen=True):
    """One command. `fields` are all that `describe` and `schema` say of it."""

    name: Words
    fields: dict[str, Json]
    examples: tuple[Words, ...]

    @property
    def destructive(self) -> bool:
        return self.fields.get("destructive") is True

    @property
    def writes(self) -> bool:
        return self.destructive or self.fields.get("supports_dry_run") is True

    @property
    def runnable(self) -> bool:
        """Servers and conversations are not, and say so by having no JSON."""
        return self.fields.get("supports_json") is not False

    @property
    def required(self) -> list[Json]:
        return listed(member(self.fields, "parameters").get("required"))

    def paths(self) -> list[str]:
        """The parameters that are marked as paths, or else those named like one."""
        properties = member(member(self.fields, "parameters"), "properties")
        marked = [
            name
            for name, schema in properties.items()
            if isinstance(schema, dict)
            and (member(schema, "items") or schema).get("format") in _PATH_FORMATS
        ]
        return marked or list(filter(_PATH_NAME.fullmatch, properties))


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def commands_in(document: Json) -> list[dict[str, Json]]:
    """The entries of a `schema` or a `describe`, whether listed or keyed by name."""
    found = document.get("commands") if isinstance(document, dict) else document
    if isinstance(found, dict):
        found = [{"name": key} | each for key, each in found.items() if isinstance(each, dict)]
    return [each for each in listed(found) if isinstance(each, dict)]


def entries(describe: Json, schema: Json, names: set[str]) -> list[Entry]:
    """`names` are what the tool may be called in its own examples."""
    merged: dict[Words, dict[str, Json]] = {}
    for fields in (*commands_in(describe), *commands_in(schema)):
        name = fields.get("command") or fields.get("name")
        words = tuple(name.split()) if isinstance(name, str) and name.isprintable() else ()
        if words := words[1:] if words[1:] and words[0] in names else words:
            merged[words] = merged.get(words, {}) | fields
    return [Entry(name, fields, _examples(name, fields, names)) for name, fields in merged.items()]


def arguments_in(line: str, names: set[str]) -> Words | None:
    """What a command line gives the tool, if it starts with the tool."""
    try:
        line.encode()
        words = shlex.split(line)
    except ValueError:
        return None
    if "\0" in line or not words or words[0].rpartition("/")[2] not in names:
        return None
    return tuple(takewhile(lambda word: not _SHELL_OPERATOR.fullmatch(word), words[1:]))


def commands_in_help(text: str) -> list[str]:
    """Indented words with a description beside them, or argparse's `{a,b}`."""
    text = unstyled(text)
    braces = re.search(r"\{([a-z][a-z0-9,-]*)\}\s+\.\.\.", text)
    return list(dict.fromkeys(braces[1].split(",") if braces else _LISTED.findall(text)))


def _examples(name: Words, fields: dict[str, Json], names: set[str]) -> tuple[Words, ...]:
    lines = (e.get("command") if isinstance(e, dict) else e for e in listed(fields.get("examples")))
    found = (arguments_in(line, names) for line in lines if isinstance(line, str))
    return tuple(words for words in found if words and set(name) <= set(words))
