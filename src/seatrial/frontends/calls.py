"""Perform a command of the table, for any frontend. Nothing is global, so calls may overlap."""

import json
from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from seatrial.commands.context import Context, DryRun, Page
from seatrial.commands.metadata import PER_PAGE, Pagination
from seatrial.commands.options import Parameters, declarations
from seatrial.commands.table import Command
from seatrial.core.problem import SeatrialError
from seatrial.frontends import selection
from seatrial.frontends.inputs import MAX_INTEGER, checked


class Answer(msgspec.Struct, frozen=True):
    """A handler's data, and how the caller wants it."""

    data: object
    fields: tuple[str, ...] = ()
    pagination: Pagination | None = None
    bare: bool = False


async def perform(
    command: Command,
    values: Mapping[str, object] | Parameters,
    context: Context,
    fields: tuple[str, ...] = (),
    page: int | None = None,
) -> Answer:
    """Whatever is wrong with the call is raised before the handler starts.

    `values` that are `Parameters` have been through `checked` already.
    """
    # A server's paths come from a client's settings, and it inherits that client's `AI_AGENT`.
    roots = None if command.needs == "client" else context.setting.roots
    given = values if isinstance(values, Parameters) else checked(command, values, roots)
    handler = command.load()
    selection.require_known(fields, handler)
    if page is not None:
        if not 1 <= page <= MAX_INTEGER:
            raise SeatrialError("INVALID_ARGUMENT", "`--page` counts from 1")
        if not selection.gives_list(handler):
            message = f"`{command.name}` gives no list, so it has no `--page`"
            raise SeatrialError("INVALID_ARGUMENT", message)
    data = await handler(given, replace(context, page=page or 1))
    if isinstance(data, dict):  # its keys are known only now
        selection.require_keys(fields, data)
    if isinstance(data, DryRun) and not any(hasattr(data, f.partition(".")[0]) for f in fields):
        fields = ()  # they are those of the real call
    paged = page is not None or context.setting.profile == "agent"
    size = getattr(given, "limit", None) or (PER_PAGE if paged else None)
    if isinstance(data, list) and size and not command.bare:
        return _paged(data, fields, page or 1, size, context)
    return Answer(data, fields, bare=command.bare)


def words(command: Command, values: Mapping[str, object]) -> tuple[str, ...]:
    """The same call as a command line, without the tool's name. `values` may be wrong."""
    options: list[str] = []
    arguments: list[str] = []
    for declared in declarations(command.parameters):
        value = values.get(declared.key)
        if declared.is_argument:
            arguments += _texts(value)
        elif isinstance(value, bool):
            options += [declared.label] * value
        elif value is not None:
            for each in value if isinstance(value, list | tuple) else (value,):
                options += (declared.label, *_texts(each))
    if any(argument.startswith("-") and argument != "-" for argument in arguments):
        return (*command.name.split(), *options, "--", *arguments)
    return (*command.name.split(), *arguments, *options)


def _texts(value: object) -> Iterator[str]:
    for each in value if isinstance(value, list | tuple) else (value,):
        if each is not None:
            yield each if isinstance(each, str) else json.dumps(each, default=str)


def _paged(
    records: list[object], fields: tuple[str, ...], page: int, size: int, context: Context
) -> Answer:
    if isinstance(records, Page):
        total = records.total
    else:
        total, records = len(records), type(records)(records[(page - 1) * size : page * size])
    if page * size >= total:
        return Answer(records, fields, Pagination(page, size, total))
    token = str(page + 1)
    following = context.without("--page").again("--page", token)
    return Answer(records, fields, Pagination(page, size, total, token, following))
