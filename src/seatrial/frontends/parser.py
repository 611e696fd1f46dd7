"""Derive the command line from the command table."""

from collections.abc import Callable
from typing import Any

import click
import msgspec
from msgspec import inspect

from seatrial.commands.context import TOOL
from seatrial.commands.table import COMMANDS, GROUPS, Command
from seatrial.frontends.mode import Flags

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_TYPES = {inspect.IntType: int, inspect.FloatType: float}
_ABOUT = "One sentence becomes an agent and the checker for its work."


class Call(msgspec.Struct, frozen=True):
    command: Command
    values: dict[str, Any]


class VersionWanted(Exception):
    pass


def parse(arguments: list[str], flags: Flags) -> Call | None:
    """Fills in `flags`. Returns `None` once help is printed, and raises `click.UsageError`."""
    root = _group(TOOL, _ABOUT, flags)
    groups = {name: _group(name, about, flags) for name, about in GROUPS.items()}
    for command in COMMANDS:
        group, _, verb = command.name.rpartition(" ")
        groups.get(group, root).add_command(_command(verb, command, flags))
    for group_command in groups.values():
        root.add_command(group_command)
    outcome = root.main(arguments, TOOL, standalone_mode=False, complete_var="")
    return outcome if isinstance(outcome, Call) else None


def guess_format(arguments: list[str]) -> str | None:
    """For a command line that does not parse: its error is still owed in the format asked for."""
    line = " ".join(("", *arguments, "")).replace("--format=", "--format ")
    asked = {" --json ": "json", " --format json ": "json", " --format text ": "text"}
    return next((format for flag, format in asked.items() if flag in line), None)


def _group(name: str, about: str, flags: Flags) -> click.Group:
    @click.pass_context
    def help_without_command(context: click.Context) -> None:
        if context.invoked_subcommand is None:
            click.echo(context.get_help())

    return click.Group(
        name,
        help=about,
        params=_global_options(flags),
        context_settings=_SETTINGS,
        callback=help_without_command,
        invoke_without_command=True,
    )


def _command(name: str, command: Command, flags: Flags) -> click.Command:
    info = inspect.type_info(command.parameters)
    assert isinstance(info, inspect.StructType)
    parameters = [_parameter(field) for field in info.fields]
    arguments = "".join(f"  {p.human_readable_name}: {about}\n" for p, about in parameters if about)
    own = {name for parameter, _ in parameters for name in parameter.opts}
    shared = [option for option in _global_options(flags) if own.isdisjoint(option.opts)]
    examples = "".join(f"  {TOOL} {example}\n" for example in command.examples)

    def call(**values: Any) -> Call:
        return Call(command, {key: value for key, value in values.items() if value is not None})

    return click.Command(
        name,
        help=command.description + (f"\n\n\b\nArguments:\n{arguments}" if arguments else ""),
        short_help=command.description,
        epilog=f"\b\nExamples:\n{examples}",
        params=[parameter for parameter, _ in parameters] + shared,
        context_settings=_SETTINGS,
        callback=call,
    )


def _parameter(field: inspect.Field) -> tuple[click.Parameter, str | None]:
    """The parameter, and for an argument its description, which click has no place for."""
    assert isinstance(field.type, inspect.Metadata)
    extra, kind = field.type.extra or {}, field.type.type
    about = (field.type.extra_json_schema or {})["description"]
    if extra.get("argument"):
        count = -1 if isinstance(kind, inspect.VarTupleType) else 1
        return click.Argument([field.name], required=field.required, nargs=count), about
    kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
    kind = kind.type if isinstance(kind, inspect.Metadata) else kind
    names = [f"--{field.encode_name.replace('_', '-')}"]
    if isinstance(kind, inspect.BoolType):
        return click.Option(names, is_flag=True, help=about), None
    many = isinstance(kind, inspect.VarTupleType)
    value = _TYPES.get(type(kind), str)
    item = kind.item_type if isinstance(kind, inspect.VarTupleType) else None
    count = len(item.item_types) if isinstance(item, inspect.TupleType) else 1
    return click.Option(
        names, type=value, multiple=many, nargs=count, metavar=extra["metavar"], help=about
    ), None


def _global_options(flags: Flags) -> list[click.Parameter]:
    def option(names: str, about: str, act: Callable[[Any], None], **more: Any) -> click.Option:
        def callback(_: click.Context, __: click.Parameter, value: object) -> None:
            if value:
                act(value)

        return click.Option(
            names.split(), help=about, expose_value=False, callback=callback, **more
        )

    def setter(name: str, fixed: object = None) -> Callable[[Any], None]:
        return lambda value: setattr(flags, name, fixed or value)

    def version(_: object) -> None:
        raise VersionWanted

    formats, colors = click.Choice(["json", "text"]), click.Choice(["never", "always", "auto"])
    return [
        option(
            "--format", "Default: text on a terminal, else json.", setter("format"), type=formats
        ),
        option("--json", "The same as --format json.", setter("format", "json"), is_flag=True),
        option("--color", "Default: auto.", setter("color"), type=colors),
        option("--no-color", "The same as --color never.", setter("color", "never"), is_flag=True),
        option("-v --verbose", "Report every step.", setter("verbose"), is_flag=True),
        option("-q --quiet", "Report only errors.", setter("quiet"), is_flag=True),
        option("--version", "Show the version.", version, is_flag=True, is_eager=True),
    ]
