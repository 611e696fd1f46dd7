"""One configured hook, and what its matcher matches."""

import re
import shlex

from msgspec import Struct

from seatrial.core.text import printable
from seatrial.hooks.events import HookEvent

_NAMES = re.compile(r"[A-Za-z0-9_\- ,|]+")
_NAMED_GROUP = re.compile(r"(?<!\\)\(\?<(?=[A-Za-z_])")  # as JavaScript spells it


class Command(Struct, frozen=True, tag="command"):
    """With `args`, `command` is a program and no shell is involved."""

    command: str
    args: tuple[str, ...] | None = None
    background: bool = False


class Http(Struct, frozen=True, tag="http"):
    """`variables` are those of the environment that `headers` may use."""

    url: str
    headers: tuple[tuple[str, str], ...] = ()
    variables: tuple[str, ...] = ()


class Judged(Struct, frozen=True, tag="judged"):
    """A model decides. With tools, it may look at the stage first."""

    prompt: str
    model: str | None = None
    with_tools: bool = False


class McpCall(Struct, frozen=True, tag="mcp_tool"):
    """`input` is JSON, since a handler must be hashable."""

    server: str
    tool: str
    input: str = "{}"


Handler = Command | Http | Judged | McpCall


class Hook(Struct, frozen=True, kw_only=True):
    """`source` is its `file:line`, and `condition` the permission rule in its `if`."""

    event: HookEvent
    source: str
    handler: Handler
    timeout: float
    matcher: str = ""
    condition: str | None = None

    @property
    def description(self) -> str:
        """One line. A person trusts it, so nothing is cut and control characters are escaped."""
        match self.handler:
            case Command(command, None):
                action = command
            case Command(command, args):
                action = shlex.join([command, *(args or ())])
            case Http(url, _, variables):
                action = f"POST {url}" + "".join(f" ${name}" for name in variables)
            case Judged(prompt):
                action = f"ask a model: {prompt}"
            case McpCall(server, tool, given):
                action = f"call {tool} of the MCP server {server} with {given}"
        matcher = f" ({self.matcher})" if self.matcher else ""
        condition = f" if {self.condition}" if self.condition else ""
        return printable(f"{self.event}{matcher}{condition}: {action}")


def matches(matcher: str, subject: str) -> bool:
    """Raises `re.error` for a matcher that is not valid, whatever the subject."""
    if matcher.strip() in ("", "*"):
        return True
    if _NAMES.fullmatch(matcher):
        return subject in (name.strip() for name in re.split(r"[,|]", matcher))
    return re.search(_NAMED_GROUP.sub("(?P<", matcher), subject) is not None
