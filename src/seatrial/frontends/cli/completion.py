"""Complete a command line for bash, zsh and fish."""

import os
from collections.abc import Callable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from seatrial.commands.context import TOOL

SHELLS = ("bash", "zsh", "fish")
VARIABLE = "_SEATRIAL_COMPLETE"  # which the scripts set, to `SHELL_complete`

_NEWEST_RUNS = 50

_Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def script(root: click.Command, shell: str) -> str:
    completing = get_completion_class(shell)
    assert completing
    return completing(root, {}, TOOL, VARIABLE).source().rstrip("\n")


def candidates(root: click.Command) -> str:
    """The answer to a script's question, which stands in the environment."""
    completing = get_completion_class(os.environ[VARIABLE].removesuffix("_complete"))
    with suppress(KeyError, ValueError):  # the question is not one of a script's
        if completing:
            return completing(root, {}, TOOL, VARIABLE).complete()
    return ""


def completer(kind: str, metavar: str, choices: tuple[str, ...]) -> _Completer:
    def complete(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
        if kind == "path":
            return [CompletionItem(begun, type="dir" if metavar in ("DIR", "AGENT") else "file")]
        known = _run_ids() if metavar in ("RUN", "RUN_ID") else choices
        return [CompletionItem(each) for each in known if each.startswith(begun)][:_NEWEST_RUNS]

    return complete


def _run_ids() -> tuple[str, ...]:
    from seatrial.store.runs import all_runs

    return tuple(run.id for run in all_runs())
