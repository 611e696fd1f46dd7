"""Check what comes in: the values of a call, and stdin."""

import math
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from seatrial.commands.confinement import require_inside
from seatrial.commands.context import TOOL
from seatrial.commands.options import Declared, Parameters, declarations
from seatrial.commands.table import Command
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, printable, shorten
from seatrial.frontends.likeness import Mistyped, alike, did_you_mean
from seatrial.frontends.mode import is_terminal
from seatrial.frontends.signals import interruptible

MAX_STDIN_BYTES = 16 << 20
MAX_TEXT = MAX_STDIN_BYTES  # characters, since a caller without stdin gives its task as a value
MAX_LINE = 4096  # characters of a name or a path, as in Linux's PATH_MAX
MAX_ITEMS = 10_000
MAX_INTEGER = 2**53 - 1  # the last that every reader of JSON takes exactly

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_UNDECODED = re.compile(r"[\ud800-\udfff]")  # what Python makes of bytes that are not UTF-8
_BREAK = re.compile(r"[\t\r\n]")
_FIELD = re.compile(r" - at `\$\.(\w+).*")


def checked(
    command: Command, values: Mapping[str, object], roots: tuple[Path, ...] | None
) -> Parameters:
    """`values` as the command's parameters. Its paths must lie in `roots`, if there are any."""
    declared = {each.key: each for each in declarations(command.parameters)}
    given = {key: value for key, value in values.items() if value is not None}
    if unknown := [key for key in given if key not in declared]:
        said = f"`{command.name}` has no parameter `{printable(shorten(unknown[0], 80))}`"
        raise SeatrialError("INVALID_ARGUMENT", said + did_you_mean(alike(unknown[0], declared)))
    if missing := [
        each.label for each in declared.values() if each.required and each.key not in given
    ]:
        required = (each.label for each in declared.values() if each.required)
        hint = " ".join((TOOL, command.name, *required))
        raise SeatrialError("MISSING_ARGUMENT", f"missing argument `{missing[0]}`", hint=hint)
    singles = [
        (declared[key], each) for key in given for each in _singles(given[key], declared[key])
    ]
    for parameter, value in singles:
        _require_sound(value, parameter)
    try:
        parameters = msgspec.convert(given, command.parameters)
    except msgspec.ValidationError as error:
        found = _FIELD.search(str(error))
        label = declared[found[1]].label if found else command.name
        expected = shorten(_FIELD.sub("", str(error)), 200)
        raise SeatrialError("INVALID_ARGUMENT", f"`{label}` is wrong: {expected.lower()}") from None
    for parameter, value in singles:
        for path in _paths_in(value, parameter) if isinstance(value, str) else ():
            _require_resolvable(path, parameter.label)
            require_inside(path, roots)
    return _at_home(parameters)


def require_choice(value: str, choices: tuple[str, ...], label: str) -> None:
    if value not in choices:
        said = f"`{label}` is one of {names(choices)}, not `{printable(shorten(value, 80))}`"
        raise Mistyped(said, label, value, alike(value, choices)[:1])


def require_line(text: str, where: str) -> None:
    if len(text) > MAX_LINE:
        raise SeatrialError("INVALID_ARGUMENT", f"{where} is longer than {MAX_LINE:,} characters")
    require_text(text, where)
    if _BREAK.search(text):
        raise SeatrialError("INVALID_ARGUMENT", f"{where} holds a tab or a line end")


def require_text(text: str, where: str) -> None:
    if _UNDECODED.search(text):
        raise SeatrialError("INVALID_ARGUMENT", f"{where} is not UTF-8 text")
    if found := _CONTROL.search(text):
        message = f"{where} holds the control character {ord(found[0]):#04x}"
        raise SeatrialError("INVALID_ARGUMENT", message)


def read_stdin() -> str | None:
    from seatrial.folder.text import decode_text

    if sys.stdin is None or is_terminal(sys.stdin):
        return None
    with interruptible():
        data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(data) > MAX_STDIN_BYTES:
        raise SeatrialError("INVALID_ARGUMENT", f"stdin is larger than {MAX_STDIN_BYTES >> 20} MiB")
    try:
        text = decode_text(data)
    except ValueError as error:
        raise SeatrialError("INVALID_ARGUMENT", f"on stdin, {error}") from None
    require_text(text, "stdin")
    return text.strip()


def _at_home(parameters: Parameters) -> Parameters:
    """No shell expands a `~` after `=`, or for a client. So no handler ever gets one."""

    def expanded(path: str) -> str:
        return os.path.expanduser(Path(path)) if str(Path(path)).startswith("~") else path

    paths: dict[str, object] = {}
    for name, declared in zip(
        parameters.__struct_fields__, declarations(type(parameters)), strict=True
    ):
        if declared.kind == "path" and (value := getattr(parameters, name)):
            paths[name] = tuple(map(expanded, value)) if declared.many else expanded(value)
    return msgspec.structs.replace(parameters, **paths)


def _singles(value: object, declared: Declared) -> list[object]:
    """No parameter nests deeper than a list of pairs, so the conversion refuses whatever does."""
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > MAX_ITEMS:
        message = f"`{declared.label}` has more than {MAX_ITEMS:,} values"
        raise SeatrialError("INVALID_ARGUMENT", message)
    return [each for item in items for each in (item if isinstance(item, list | tuple) else [item])]


def _paths_in(value: str, declared: Declared) -> list[str]:
    if declared.metavar == "MODEL" and value.startswith("local/"):  # a file, or a hub's repository
        return [value.removeprefix("local/")]
    if declared.kind != "path":
        return []
    return [value, value.partition("=")[2]] if "=" in (declared.metavar or "") else [value]


def _require_resolvable(path: str, label: str) -> None:
    try:
        Path(path).expanduser().resolve()
    except RuntimeError:
        why = "leads into a loop of links"
        if os.path.expanduser(Path(path)).startswith("~"):
            why = "starts with `~`, but names no user's home; give the absolute path"
        raise SeatrialError("INVALID_ARGUMENT", f"`{label}` {why}") from None


def _require_sound(value: object, declared: Declared) -> None:
    where = f"`{declared.label}`"
    match value:
        case "" if declared.kind == "path" or declared.key in ("model", "resume"):
            # As from a shell's unset variable, for which the default may be the wrong thing.
            raise SeatrialError("INVALID_ARGUMENT", f"{where} is empty")
        case str() if declared.kind != "text":
            require_line(value, where)
            if declared.choices:
                require_choice(value, declared.choices, declared.label)
        case str() if len(value) > MAX_TEXT:
            message = f"{where} is longer than {MAX_TEXT:,} characters"
            raise SeatrialError("INVALID_ARGUMENT", message)
        case str():
            require_text(value, where)
        case float() if not math.isfinite(value):
            raise SeatrialError(
                "INVALID_ARGUMENT", f"{where} must be a finite number, not `{value}`"
            )
        case int() | float() if abs(value) > MAX_INTEGER:
            raise SeatrialError("INVALID_ARGUMENT", f"{where} is out of range")
