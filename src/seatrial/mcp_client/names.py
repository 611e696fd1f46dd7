"""`mcp__server__tool`. A name that is too long for an API is shortened by that API's codec."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from seatrial.models.codecs.names import digest

_HASH_LENGTH = 8


def label_of(server: str) -> str:
    """With no `__` and no `_` at its end, so that a rule for one server never fits another's."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", server).rstrip("_") or digest(server)[:_HASH_LENGTH]


def tool_names(label: str, tools: Collection[str]) -> dict[str, str]:
    """By the server's own name. Where mending makes two alike, a mended one gets a hash."""
    mended = {tool: re.sub(r"[^A-Za-z0-9_-]", "_", tool) for tool in tools}
    counts = Counter(mended.values())
    return {
        tool: f"mcp__{label}__{name}"
        + f"_{digest(tool)[:_HASH_LENGTH]}" * (name != tool and counts[name] > 1)
        for tool, name in mended.items()
    }


def picks(choices: Iterable[str], name: str) -> bool:
    """Whether any of `mcp__*`, `mcp__server`, `mcp__server__*` or its own name is in `choices`."""
    server = f"mcp__{name.split('__')[1]}"
    return not {"mcp__*", server, f"{server}__*", name}.isdisjoint(choices)


def needs(choices: Iterable[str], label: str) -> bool:
    """Whether any of `choices` could be a tool of this server."""
    return any(choice.split("__")[1] in ("*", label) for choice in choices)
