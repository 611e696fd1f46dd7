"""Derive the command line from the command table."""

import re
from collections.abc import Callable
from typing import Any

import click
import msgspec

from seatrial.commands.context import TOOL
from seatrial.commands.global_options import FORMATS, GLOBAL_OPTIONS, GlobalOption
from seatrial.commands.installation.describe import ABOUT
from seatrial.commands.options import Declared, declarations
from seatrial.commands.table import COMMANDS, GROUPS, Command
from seatrial.frontends.cli import completion
from seatrial.frontends.inputs import require_choice
from seatrial.frontends.mode import Flags

_SETTINGS = {"help_option_names": [], "max_content_width": 100}
_FIRST_STEPS = ("new", "run", "do", "runs list")  # whose examples stand in the tool's own help
_ALIASES = {"--yes": ("--force",)}
_ASKED_FORMAT = re.compile(rf"\0--(json)(?=\0)|\0--format[\0=]({'|'.join(FORMATS)})(?=\0)")


class Call(msgspec.Struct, frozen=True):
    command: Command
    values: dict[str, Any]


class Wanted(Exception):
    """The command line asks for a text and no work: help, a script, or with `None` the version."""

    def __init__(self, text: str | None) -> None:
        self.text = text


class UnknownCommand(click.UsageError):
    def __init__(self, word: str, context: click.Context) -> None:
        super().__init__("No such command.", context)
        self.word = word


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            raise UnknownCommand(args[0], ctx)
        return super().resolve_command(ctx, args)


class _Command(click.Command):
    """The options of every command stand apart in the help, after the command's own.

    A command line is for one command, so each is told its parameters only when it is reached.
    """

    declare: Callable[[], None] | None = None

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if declare := self.declare:
            self.declare = None
            declare()
        return super().get_params(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.params if isinstance(each, click.Option)]
        for title, is_own in (("Options", True), ("Options of every command", False)):
            rows = (p.get_help_record(ctx) for p in options if p.expose_value is is_own)
            if listed := [row for row in rows if row]:
                with formatter.section(title):
                    formatter.write_dl(listed)


def parse(arguments: list[str], flags: Flags) -> Call:
    """Fills in `flags`, and prints nothing. Raises `Wanted`, or what `mistakes` puts into words."""
    outcome = grammar(flags).main(arguments, TOOL, standalone_mode=False, complete_var="")
    assert isinstance(outcome, Call)
    return outcome


def grammar(flags: Flags) -> click.Group:
    shared = _global_options(flags)
    root = _group(TOOL, ABOUT, [c for c in COMMANDS if c.name in _FIRST_STEPS], shared)
    root.params.insert(-1, _completion_option())
    for command in COMMANDS:
        noun, _, verb = command.name.rpartition(" ")
        if noun and noun not in root.commands:
            members = [each for each in COMMANDS if each.name.startswith(f"{noun} ")]
            root.add_command(_group(noun, GROUPS[noun], members, shared))
        group = root.commands[noun] if noun else root
        assert isinstance(group, click.Group)
        group.add_command(_command(verb, command, shared, flags))
    return root


def guess_format(arguments: list[str]) -> str | None:
    """For a command line that does not parse: its error is still owed in the format asked for."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    asked = _ASKED_FORMAT.findall("\0".join(("", *own, "")))
    return "".join(asked[-1]) if asked else None


def _group(
    name: str, about: str, members: list[Command], shared: list[click.Parameter]
) -> click.Group:
    @click.pass_context
    def help_without_command(context: click.Context) -> None:
        if context.invoked_subcommand is None:
            raise Wanted(context.get_help())

    every = {line: does for member in members for line, does in member.examples.items()}
    first = [next(iter(member.examples)) for member in members[:4]]
    examples = {line: every[line] for line in (*first, *[e for e in every if "--json" in e][:1])}
    return _Group(
        name,
        help=about,
        short_help=about,
        epilog=_examples(examples),
        params=list(shared),
        context_settings=_SETTINGS,
        callback=help_without_command,
        invoke_without_command=True,
    )


def _command(
    name: str, command: Command, shared: list[click.Parameter], flags: Flags
) -> click.Command:
    def declare() -> None:
        declared = declarations(command.parameters)
        own = {each.label for each in declared}
        made.params = [*map(_parameter, declared), *(o for o in shared if own.isdisjoint(o.opts))]
        if arguments := "".join(
            f"  {d.label}: {d.description}\n" for d in declared if d.is_argument
        ):
            made.help = f"{command.description}\n\n\b\nArguments:\n{arguments}"

    def call(**given: Any) -> Call:
        values = {key: value for key, value in given.items() if value is not None}
        if values.get("format") in FORMATS:
            flags.format = values.pop("format")
        elif "format" in values:  # one of the command's own, each of which is a shape of JSON
            flags.format = "json"
        return Call(command, values)

    made = _Command(
        name,
        help=command.description,
        short_help=command.description,
        epilog=_examples(command.examples),
        context_settings=_SETTINGS,
        callback=call,
    )
    made.declare = declare
    return made


def _examples(examples: dict[str, str]) -> str:
    shown = (f"  # {does}\n  {TOOL} {line}\n" for line, does in examples.items())
    return "\b\nExamples:\n" + "".join(shown)


def _parameter(declared: Declared) -> click.Parameter:
    choices, metavar = declared.choices, declared.metavar
    if declared.key == "format":
        choices = tuple(dict.fromkeys((*FORMATS, *choices)))
        metavar = "|".join(choices)
    complete = completion.completer(declared.kind, metavar or declared.label, choices)
    if declared.is_argument:
        count = -1 if declared.many else 1
        return click.Argument(
            [declared.key], required=declared.required, nargs=count, shell_complete=complete
        )
    names = [declared.label, *_ALIASES.get(declared.label, ())]
    if declared.type is bool:
        return click.Option(names, is_flag=True, help=declared.description)
    return click.Option(
        names,
        type=declared.type,
        multiple=declared.many,
        nargs=declared.width,
        metavar=metavar,
        help=declared.description,
        shell_complete=complete,
    )


def _global_options(flags: Flags) -> list[click.Parameter]:
    def version(_: object) -> None:
        raise Wanted(None)

    def fields(texts: tuple[str, ...]) -> None:
        flags.fields += tuple(name.strip() for text in texts for name in text.split(","))

    acts: dict[str, Callable[[Any], None]] = {
        "--format": lambda value: setattr(flags, "format", value),
        "--json": lambda _: setattr(flags, "format", "json"),
        "--fields": fields,
        "--page": lambda value: setattr(flags, "page", value),
        "--allow-path": lambda values: setattr(flags, "allowed", flags.allowed + values),
        "--color": lambda value: setattr(flags, "color", value),
        "--no-color": lambda _: setattr(flags, "color", "never"),
        "--verbose": lambda _: setattr(flags, "verbose", True),
        "--quiet": lambda _: setattr(flags, "quiet", True),
        "--version": version,
    }
    return [*(_option(each, acts[each.names[-1]]) for each in GLOBAL_OPTIONS), _help_option()]


def _help_option() -> click.Option:
    def show(_: object) -> None:
        raise Wanted(click.get_current_context().get_help())

    return _option(GlobalOption(("-h", "--help"), "Show this message."), show)


def _completion_option() -> click.Option:
    def show(shell: str) -> None:
        raise Wanted(completion.script(click.get_current_context().command, shell))

    about = "Print the script with which a shell completes commands."
    return _option(GlobalOption(("--completion",), about, choices=completion.SHELLS), show)


def _option(declared: GlobalOption, act: Callable[[Any], None]) -> click.Option:
    name, metavar = declared.names[-1], declared.metavar or "|".join(declared.choices)

    def callback(context: click.Context, _: click.Parameter, value: object) -> None:
        if value is None or value is False or value == () or context.resilient_parsing:
            return
        if declared.choices:
            require_choice(str(value), declared.choices, name)
        act(value)

    more: dict[str, Any] = {"is_flag": True}
    if metavar:
        kind = "path" if metavar == "DIR" else "name"
        more = {
            "metavar": metavar,
            "type": int if metavar == "N" else str,
            "multiple": name in ("--fields", "--allow-path"),
            "shell_complete": completion.completer(kind, metavar, declared.choices),
        }
    return click.Option(
        declared.names,
        help=declared.description,
        expose_value=False,
        callback=callback,
        is_eager=name in ("--help", "--version"),
        **more,
    )
