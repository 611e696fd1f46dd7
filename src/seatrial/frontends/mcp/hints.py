"""A hint is a command line. A caller has tools and no shell, so it gets the same as a call."""

import shlex
from contextlib import suppress

from seatrial.commands.context import TOOL
from seatrial.commands.options import Declared, declarations
from seatrial.commands.table import Command
from seatrial.core.messages import Json
from seatrial.frontends.failures import runnable
from seatrial.frontends.mcp.toolbox import BY_NAME, Toolbox

FOR_THE_USER = "ask the user to run: "


def reworded(hint: str, toolbox: Toolbox) -> str:
    """What the caller cannot do itself is left to a person. A tool call stays as it is."""
    if hint.partition(" {")[0] in (tool["name"] for tool in toolbox.tools):
        return hint
    starts = (f"{TOOL} ", runnable(f"{TOOL} "))
    with suppress(ValueError, KeyError, StopIteration):
        words = shlex.split(next(hint[len(start) :] for start in starts if hint.startswith(start)))
        command = BY_NAME.get(" ".join(words[:2])) or BY_NAME.get(" ".join(words[:1]))
        if words[-1:] == ["--help"] and "--" not in words:
            return toolbox.help(command)
        if command and (call := toolbox.wording(command, _values(command, words))):
            return call
    return FOR_THE_USER + runnable(hint)


def _values(command: Command, line: list[str]) -> dict[str, Json]:
    """Unlike the parser, it lets blanks such as `TEXT` stand, and adds no defaults."""
    declared = declarations(command.parameters)
    options = {each.label: each for each in declared if not each.is_argument}
    places = [each for each in declared if each.is_argument]
    values: dict[str, Json] = {}
    words, only_arguments = iter(line[len(command.name.split()) :]), False
    for word in words:
        if only_arguments or not word.startswith("--"):
            place = next(each for each in places if each.many or each.key not in values)
            _put(values, place, word)
        elif word == "--":
            only_arguments = True
        elif word == "--page":
            values["page"] = int(next(words))
        elif word == "--fields":
            values["fields"] = next(words).split(",")
        elif (option := options[word]).type is bool:
            values[option.key] = True
        else:
            parts = [option.type(next(words)) for _ in range(option.width)]
            _put(values, option, parts if option.width > 1 else parts[0])
    return values


def _put(values: dict[str, Json], declared: Declared, value: Json) -> None:
    values[declared.key] = [*values.get(declared.key, ()), value] if declared.many else value
