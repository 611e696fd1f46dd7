"""Write commands.md from the command table: `python docs/commands.py`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from seatrial.commands.global_options import GLOBAL_OPTIONS
from seatrial.commands.options import CallParameters, Declared, Permitted, declarations
from seatrial.commands.table import COMMANDS, Command
from seatrial.commands.working.parameters import WorkParameters

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# Commands

`python docs/commands.py` writes this page from the command table.
[The command line](cli.md) has the envelopes and the exit codes.
[Schemas](schema.md) explains the traits."""
MODEL_OPTIONS = declarations(CallParameters)
PERMISSION_OPTIONS = [each for each in declarations(Permitted) if each not in MODEL_OPTIONS]
WORK_OPTIONS = [
    each for each in declarations(WorkParameters) if each not in declarations(Permitted)
]
SHARED = {
    CallParameters: ("model", MODEL_OPTIONS),
    Permitted: ("permission", PERMISSION_OPTIONS),
    WorkParameters: ("task", WORK_OPTIONS),
}


def page() -> str:
    index = (
        (f"[`{each.name}`](#{each.name.replace(' ', '-')})", each.description, _traits(each))
        for each in COMMANDS
    )
    everywhere = (
        (_label(", ".join(each.names), each.metavar or "|".join(each.choices)), each.description)
        for each in GLOBAL_OPTIONS
    )
    blocks = [HEAD, _table(("Command", "Does", "Traits"), index)]
    blocks += ["## Options of every command", _table(("Option", "Meaning"), everywhere)]
    for name, options in SHARED.values():
        blocks += [f"## {name.capitalize()} options", _parameters(options)]
    blocks += (block for command in COMMANDS for block in _section(command))
    return "\n\n".join(blocks) + "\n"


def _section(command: Command) -> Iterator[str]:
    groups = dict(group for base, group in SHARED.items() if issubclass(command.parameters, base))
    links = " and ".join(", ".join(f"[{n} options](#{n}-options)" for n in groups).rsplit(", ", 1))
    shared = [each for options in groups.values() for each in options]
    yield f"## {command.name}"
    yield command.description + f" It takes the {links}." * bool(groups)
    if own := [each for each in declarations(command.parameters) if each not in shared]:
        yield _parameters(sorted(own, key=lambda each: not each.is_argument))
    lines = (f"# {about}\nseatrial {line}\n" for line, about in command.examples.items())
    yield f"```sh\n{''.join(lines)}```"


def _traits(command: Command) -> str:
    traits = {
        "writes": command.writes,
        "destructive": command.destructive,
        "not idempotent": not command.idempotent,
        "reaches outside": command.reaches_outside,
        f"needs a {command.needs}": command.needs,
    }
    return ", ".join(name for name, holds in traits.items() if holds)


def _parameters(declared: Iterable[Declared]) -> str:
    return _table(("Parameter", "Meaning"), ((_usage(p), p.description) for p in declared))


def _usage(parameter: Declared) -> str:
    if not parameter.is_argument:
        return _label(parameter.label, "|".join(parameter.choices) or parameter.metavar)
    name = parameter.label if parameter.required else f"[{parameter.label}]"
    return _label(name + "..." * parameter.many, None)


def _label(name: str, value: str | None) -> str:
    return f"`{name} {value}`" if value else f"`{name}`"


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(head) + "|", *(f"| {x} |" for x in lines[1:])]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
