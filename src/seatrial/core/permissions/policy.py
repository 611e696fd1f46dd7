"""What the ladder is given and what it gives back. All of it may be journalled."""

from typing import Literal, get_args

from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten

Effect = Literal["deny", "ask", "allow"]
Mode = Literal["plan", "dontAsk", "default", "acceptEdits", "bypassPermissions"]
Step = Literal["1a", "1b", "1d", "1e", "1f", "1g", "2a", "2b", "2c", "3", "mode", "hook", "error"]

MODES: tuple[Mode, ...] = get_args(Mode)  # from the strictest to the loosest


class Rule(Struct, frozen=True):
    """Made by `parse_rule`. `anchor` is the folder that a path with one leading `/` starts from."""

    text: str
    effect: Effect
    source: str
    anchor: str
    tool: str
    specifier: str | None = None

    @property
    def restricts(self) -> bool:
        return self.effect != "allow"

    @property
    def cited(self) -> str:
        return f"the rule `{self.text}` ({self.source})"


class Policy(Struct, frozen=True):
    """`workspace` and `home` are absolute, with no link in them."""

    rules: tuple[Rule, ...]
    mode: Mode
    workspace: str
    home: str
    after_plan: Mode = "default"

    def having(self, effect: Effect) -> list[Rule]:
        return [rule for rule in self.rules if rule.effect == effect]


class Target(Struct, frozen=True):
    """An absolute path, before and after its links are followed."""

    given: str
    resolved: str


class Act(Struct, frozen=True):
    """One call. With a `command`, the command itself says whether the call is read-only.

    `contained` says that the call can have no effect outside the stage.
    """

    tool: str
    input: dict[str, Json]
    reads: tuple[Target, ...] = ()
    writes: tuple[Target, ...] = ()
    command: str | None = None
    cwd: str = ""  # of the command, within the workspace
    url: str | None = None
    agent: str | None = None
    read_only: bool = False
    destructive: bool = False
    needs_human: bool = False
    contained: bool = False


class Decision(Struct, frozen=True):
    """`grants` are allow rules that would each spare this question, the exact one first."""

    effect: Effect
    step: Step
    rule: str | None = None
    source: str | None = None
    reason: str = ""
    grants: tuple[str, ...] = ()


def parse_mode(text: str) -> Mode:
    for mode in MODES:
        if mode == ("default" if text == "manual" else text):
            return mode
    message = f"there is no permission mode `{shorten(text, 40)}`; the modes are {names(MODES)}"
    raise SeatrialError("INVALID_ARGUMENT", message)
