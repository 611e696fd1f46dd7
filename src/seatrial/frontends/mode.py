"""Who is reading: the format, colour, prompts and how much to say."""

import os
import sys
from typing import TextIO

from msgspec import Struct

from seatrial.commands.context import Profile

LEVELS = ("info", "ok", "warn", "error")
_AGENT_LABELS = {"CLAUDECODE": "claude-code", "CURSOR_AGENT": "cursor", "GEMINI_CLI": "gemini-cli"}


class Flags(Struct, kw_only=True):
    """The options that every command takes."""

    format: str | None = None
    color: str = "auto"
    verbose: bool = False
    quiet: bool = False
    fields: tuple[str, ...] = ()
    page: int | None = None
    allowed: tuple[str, ...] = ()


class Mode(Struct, frozen=True, kw_only=True):
    """`floor` is the lowest level of diagnostic that is shown."""

    profile: Profile
    format: str
    color: bool
    interactive: bool
    floor: str
    agent: str | None

    @property
    def machine(self) -> bool:
        return self.format != "text"


def resolve(flags: Flags) -> Mode:
    env = os.environ
    is_agent = bool(env.get("AI_AGENT") or env.get("AGENT"))
    is_ci = env.get("CI", "").lower() not in ("", "0", "false")
    attended = is_terminal(sys.stdout) and not (is_agent or is_ci)
    format = flags.format or ("text" if attended else "json")
    machine = format != "text"
    labels = [label for variable, label in _AGENT_LABELS.items() if env.get(variable)]
    labels += ["agent"] * is_agent + ["ci"] * is_ci
    floor = "warn" if is_agent else "ok"
    return Mode(
        profile="agent" if is_agent else "ci" if is_ci else "human" if attended else "pipe",
        format=format,
        color=not machine and _wants_color(flags.color, attended),
        interactive=attended and not machine and is_terminal(sys.stdin),
        floor="error" if flags.quiet else "info" if flags.verbose else floor,
        agent=labels[0] if labels else None,
    )


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _wants_color(flag: str, attended: bool) -> bool:
    env = os.environ
    if flag != "auto":
        return flag == "always"
    if env.get("FORCE_COLOR", "0") not in ("", "0"):
        return True
    refused = env.get("NO_COLOR") or env.get("CLICOLOR") == "0" or env.get("TERM") == "dumb"
    return attended and not refused
