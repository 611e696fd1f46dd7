"""Word a mistake on the command line, and mend it where the meaning is plain."""

import click
from msgspec.structs import replace

from seatrial.commands.context import TOOL, with_options
from seatrial.commands.table import COMMANDS, GROUPS
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.frontends.cli.parser import UnknownCommand, Wanted, parse
from seatrial.frontends.inputs import checked
from seatrial.frontends.likeness import Mistyped, alike, did_you_mean
from seatrial.frontends.mode import Flags

# What other tools call our verbs.
_SYNONYMS = {
    "get": ("show",),
    "view": ("show",),
    "ls": ("list",),
    "create": ("new",),
    "init": ("new",),
    "delete": ("forget", "prune"),
    "rm": ("forget", "prune"),
    "stop": ("cancel",),
}
_ANSWERING = (
    "approve",
    "reject",
    "resume",
    "continue",
)  # all of which `runs resume` does

_Words = tuple[str, ...]


def problem_of(error: BaseException, arguments: _Words) -> Problem | None:
    """`None` for an error that is no mistake of this kind."""
    if isinstance(error, Mistyped):
        mended = error.near and _with_value(arguments, error.option, error.wrong, error.near[0])
        return replace(error.problem, hint=_harmless(mended) if mended else None)
    if isinstance(error, click.Abort):
        again = with_options(arguments)
        return Problem("ABORTED", "the command was interrupted", hint=again)
    if not isinstance(error, click.UsageError):
        return None
    path = error.ctx.command_path if error.ctx else TOOL
    if isinstance(error, UnknownCommand):
        return _unknown_command(error.word, path, arguments)
    if isinstance(error, click.NoSuchOption) and error.ctx:
        return _unknown_option(error.option_name, error.ctx, arguments)
    text = printable(shorten(error.format_message(), 300)).rstrip(".").replace("'", "`")
    message = text[0].lower() + text[1:]
    if isinstance(error, click.MissingParameter) and error.ctx:
        required = (p.human_readable_name for p in error.ctx.command.params if p.required)
        return Problem("MISSING_ARGUMENT", message, hint=" ".join((path, *required)))
    return Problem("INVALID_ARGUMENT", message, hint=f"{path} --help")


def _unknown_command(word: str, path: str, arguments: _Words) -> Problem:
    group = path.removeprefix(TOOL).strip()
    split = [command.name.rpartition(" ") for command in COMMANDS]
    verbs = [verb for noun, _, verb in split if noun == group] + ([] if group else [*GROUPS])
    near = [verb for verb in _SYNONYMS.get(word, ()) if verb in verbs]
    if not group:  # a verb without its noun, or a tool's name such as `runs_list`
        near += ("".join(each) for each in split if word in (each[2], f"{each[0]}_{each[2]}"))
    if word in _ANSWERING:
        meant = f"no such command `{f'{group} {word}'.strip()}`{did_you_mean(['runs resume'])}"
        return Problem("INVALID_ARGUMENT", meant, hint=f"{TOOL} runs resume --help")
    near = (near or alike(word, verbs))[:3]
    said = f"no such command `{printable(shorten(f'{group} {word}', 80))}`"
    said += did_you_mean([f"{group} {verb}".strip() for verb in near])
    if not near or word not in arguments:
        return Problem("INVALID_ARGUMENT", said, hint=f"{path} --help")
    at = arguments.index(word)
    hint = _harmless((*arguments[:at], *near[0].split(), *arguments[at + 1 :]))
    return Problem("INVALID_ARGUMENT", said, hint=hint or f"{path} {near[0]} --help")


def _unknown_option(option: str, context: click.Context, arguments: _Words) -> Problem:
    known = (name for each in context.command.get_params(context) for name in each.opts)
    near = alike(option, (name for name in known if name.startswith("--")))
    said = f"no such option `{printable(shorten(option, 80))}`{did_you_mean(near)}"
    hint = None
    if near:
        split = (word.partition("=") for word in arguments)
        hint = _harmless(tuple((near[0] if a == option else a) + b + c for a, b, c in split))
    return Problem("INVALID_ARGUMENT", said, hint=hint or f"{context.command_path} --help")


def _with_value(arguments: _Words, option: str, wrong: str, meant: str) -> _Words:
    def mended(value: str) -> str:
        return ",".join(meant if each.strip() == wrong else each for each in value.split(","))

    words = list(arguments)
    for at, word in enumerate(arguments):
        if word.startswith(f"{option}="):
            words[at] = f"{option}={mended(word.partition('=')[2])}"
        elif at and arguments[at - 1] == option:
            words[at] = mended(word)
    return tuple(words) if tuple(words) != arguments else ()


def _harmless(arguments: _Words) -> str | None:
    """A guess as a hint, if it is a valid call. It may be run unread, so it must change nothing."""
    if not all(word.isprintable() for word in arguments):
        return None
    try:
        call = parse(list(arguments), Flags())
        checked(call.command, call.values, None)
    except Wanted:
        return with_options(arguments)
    except (click.UsageError, SeatrialError):
        return None
    command = call.command
    if command.needs:
        return f"{TOOL} {command.name} --help"
    rehearse = ("--dry-run",) * (command.supports_dry_run and not call.values.get("dry_run"))
    return with_options(arguments, *rehearse)
