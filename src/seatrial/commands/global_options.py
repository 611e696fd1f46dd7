"""The options that every command takes. The parser and `describe` are both built from these."""

from msgspec import Struct

FORMATS = ("json", "jsonl", "text")
COLORS = ("never", "always", "auto")


class GlobalOption(Struct, frozen=True):
    """One with neither a `metavar` nor `choices` takes no value. The long name comes last."""

    names: tuple[str, ...]
    description: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()


GLOBAL_OPTIONS = (
    GlobalOption(("--format",), "Default: text on a terminal, else json.", choices=FORMATS),
    GlobalOption(("--json",), "The same as --format json."),
    GlobalOption(("--fields",), "Keep only these fields of the data, as in a,b.c.", "FIELDS"),
    GlobalOption(("--page",), "Which page of a list. Default: 1.", "N"),
    GlobalOption(("--allow-path",), "Let an agent name paths in this folder too.", "DIR"),
    GlobalOption(("--color",), "Default: auto.", choices=COLORS),
    GlobalOption(("--no-color",), "The same as --color never."),
    GlobalOption(("-v", "--verbose"), "Report every step."),
    GlobalOption(("-q", "--quiet"), "Report only errors."),
    GlobalOption(("--version",), "Show the version."),
)
