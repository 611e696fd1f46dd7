"""The public surface, as names by where they stand. `python tests/surface.py` records it."""

import dataclasses
import inspect
import json
import subprocess
import sys
from enum import Enum
from pathlib import Path

import msgspec
from msgspec import inspect as types

import seatrial
from seatrial.commands.global_options import GLOBAL_OPTIONS
from seatrial.commands.options import declarations
from seatrial.commands.table import COMMANDS
from seatrial.folder.format import Case, Manifest

SNAPSHOT = Path(__file__).parent / "fixtures" / "public-surface.txt"
INTERNAL = ("Finding.problem", "Price.of")  # the package calls them, and no page offers them
REQUIRED = " requires"  # ends the places in which a new name is the break


def surface(schema):
    """`schema` is what `seatrial schema` prints."""
    found = {}
    for place, name in (*_python(), *_command_line(), *_json(schema), *_folder()):
        found.setdefault(place, set()).update([name] if name else [])
    return found


def recorded():
    lines = (line.partition(":") for line in SNAPSHOT.read_text().splitlines())
    return {place: set(names.split()) for place, _, names in lines}


def breaks(before, now):
    """What a program that was written against `before` would miss."""
    for place, names in before.items():
        if place not in now:
            yield f"{place}: is gone"
        elif place.endswith(REQUIRED):
            yield from (f"{place}: {name} is new" for name in sorted(now[place] - names))
        else:
            yield from (f"{place}: {name} is gone" for name in sorted(names - now[place]))


def _python():
    for name in seatrial.__all__:
        yield "python", name
        value, place = getattr(seatrial, name), f"python {name}"
        if not inspect.isclass(value):
            yield from _signature(place, value) if callable(value) else ()
        elif issubclass(value, Enum):
            yield from ((place, f"{member.name}={member.value}") for member in value)
        else:
            yield from _signature(place, value) if name != "Result" else ()  # runs make those
            yield from _members(place, value)
    yield from _fields("python Result", types.type_info(seatrial.Result))


def _members(place, kind):
    if dataclasses.is_dataclass(kind):
        yield from ((place, field.name) for field in dataclasses.fields(kind))
    for name in (name for name in vars(kind) if not name.startswith("_")):
        if f"{kind.__name__}.{name}" in INTERNAL:
            continue
        yield place, name
        if inspect.isroutine(member := getattr(kind, name)):
            yield from _signature(f"{place}.{name}", member)


def _signature(place, function):
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    yield f"{place}(){REQUIRED}", None
    for number, each in enumerate(given):
        yield f"{place}()", each.name
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{place}()", f"{number}={each.name}"
        if each.default is each.empty:
            yield f"{place}(){REQUIRED}", each.name


def _command_line():
    for option in GLOBAL_OPTIONS:
        yield from (("command *", name) for name in option.names)
        yield from (("command *", f"{option.names[-1]}={choice}") for choice in option.choices)
    for command in COMMANDS:
        place, declared = f"command {command.name}", declarations(command.parameters)
        yield place + REQUIRED, None
        for number, each in enumerate(each for each in declared if each.is_argument):
            yield place, f"{number}={each.key}"
        for each in declared:
            yield from ((place, name) for name in each.label.split(", ") if not each.is_argument)
            yield from ((place, f"{each.key}={choice}") for choice in each.choices)
            yield place + REQUIRED, each.key if each.required else None


def _json(schema):
    for code, about in schema["error_codes"].items():
        yield "error code", f"{code}={about['exit_code']}"
    for name in ("error", "diagnostic"):
        yield from _properties("json stderr", whole := schema[f"{name}_schema"], whole)
    for entry in schema["commands"]:
        whole, command = entry["output_schema"], entry["command"].removeprefix("seatrial ")
        for place, name in _properties(f"json {command} $", whole, whole):
            yield place.replace(f"{command} $.metadata", "* $.metadata"), name


def _properties(place, part, whole, entered=()):
    if not isinstance(part, dict) or (reference := part.get("$ref")) in entered:
        return
    if reference:
        part, entered = whole["$defs"][reference.rpartition("/")[2]], (*entered, reference)
    for inner in (part.get("items"), *part.get("anyOf", ())):
        yield from _properties(place, inner, whole, entered)
    yield from ((place, f"={json.dumps(v)}".replace(" ", "_")) for v in part.get("enum", ()))
    for name, inner in part.get("properties", {}).items():
        yield place, name
        yield from _properties(f"{place}.{name}", inner, whole, entered)


def _folder():
    for place, kind in (("agent.toml", Manifest), ("case", Case)):
        yield from _properties(f"folder {place}", whole := msgspec.json.schema(kind), whole)


def _fields(place, kind):
    for inner in (getattr(kind, "item_type", None), *getattr(kind, "types", ())):
        yield from _fields(place, inner) if inner else ()
    for field in getattr(kind, "fields", ()):
        yield place, field.name
        yield from _fields(f"{place}.{field.name}", field.type)


if __name__ == "__main__":
    printed = subprocess.check_output([sys.executable, "-m", "seatrial", "schema"])
    places = sorted(surface(json.loads(printed)).items())
    SNAPSHOT.write_text("".join(" ".join([f"{p}:", *sorted(names)]) + "\n" for p, names in places))
