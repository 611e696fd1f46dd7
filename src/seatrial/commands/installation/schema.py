"""`schema`: the table as JSON Schema, or as tools for a vendor's API."""

from msgspec import Struct

from seatrial.commands.codes import CODES, STATUSES
from seatrial.commands.context import TOOL, Context
from seatrial.commands.installation import parameters
from seatrial.commands.installation.describe import Traits, traits
from seatrial.commands.schemas.derived import output_schema, parameters_schema, positional
from seatrial.commands.schemas.records import DIALECT, Schema
from seatrial.commands.schemas.vendors import as_tool
from seatrial.commands.table import COMMANDS, GROUPS, Command
from seatrial.core.problem import SeatrialError
from seatrial.core.text import nearest, shorten
from seatrial.core.version import VERSION


class Example(Struct, frozen=True):
    command: str
    description: str


class CommandSchema(Traits, frozen=True):
    """`arguments` are the parameters given by position. Any other, `a_b`, is the option `--a-b`."""

    command: str
    description: str
    arguments: tuple[str, ...]
    parameters: Schema
    output_schema: Schema
    exit_codes: dict[str, str]
    examples: tuple[Example, ...]


class ErrorCode(Struct, frozen=True):
    exit_code: int
    meaning: str


class Catalogue(Struct, frozen=True, kw_only=True):
    """`error_schema` and `diagnostic_schema` each describe a line of stderr."""

    tool: str
    version: str
    commands: tuple[CommandSchema, ...]
    exit_codes: dict[str, str]
    error_codes: dict[str, ErrorCode]
    error_schema: Schema
    diagnostic_schema: Schema


async def schema(
    given: parameters.Schema, context: Context
) -> Catalogue | CommandSchema | Schema | list[Schema]:
    name = " ".join(word for word in (given.noun, given.verb) if word is not None)
    vendor = given.format
    if one := next((each for each in COMMANDS if each.name == name), None):
        return entry(one) if vendor == "json" else as_tool(one, vendor)
    if given.noun is given.verb is None or name in GROUPS:
        chosen = [each for each in COMMANDS if not name or each.name.startswith(f"{name} ")]
        if vendor == "json":
            return _catalogue(chosen)
        return [as_tool(each, vendor) for each in chosen if each.needs is None]
    closest = nearest(name, [*GROUPS, *(each.name for each in COMMANDS)])
    hint = f"{TOOL} schema {closest}" if closest else f"{TOOL} describe"
    raise SeatrialError("NOT_FOUND", f"there is no command `{shorten(name, 80)}`", hint=hint)


def entry(command: Command) -> CommandSchema:
    return CommandSchema(
        command=f"{TOOL} {command.name}",
        description=command.description,
        arguments=positional(command),
        parameters={"$schema": DIALECT, **parameters_schema(command)},
        output_schema=output_schema(command),
        exit_codes=_exit_codes(),
        examples=tuple(
            Example(f"{TOOL} {line}", about) for line, about in command.examples.items()
        ),
        **traits(command),
    )


def _catalogue(commands: list[Command]) -> Catalogue:
    from seatrial.commands.schemas import errors  # which imports most of the package

    return Catalogue(
        tool=TOOL,
        version=VERSION,
        commands=tuple(map(entry, commands)),
        exit_codes=_exit_codes(),
        error_codes={name: ErrorCode(code.status, code.meaning) for name, code in CODES.items()},
        error_schema=errors.error_schema(),
        diagnostic_schema=errors.diagnostic_schema(),
    )


def _exit_codes() -> dict[str, str]:
    return {str(status): meaning for status, meaning in STATUSES.items()}
