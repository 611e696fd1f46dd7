"""Read a rule: `Tool` or `Tool(specifier)`."""

import re

from seatrial.core.permissions import paths
from seatrial.core.permissions.policy import Effect, Rule
from seatrial.core.problem import SeatrialError
from seatrial.core.text import shorten

READING_TOOLS = frozenset({"Read", "Glob", "Grep", "List"})
EDITING_TOOLS = frozenset({"Edit", "Write", "Patch", "MakeDir", "MultiEdit", "NotebookEdit"})
PARAMETER = re.compile(r"([A-Za-z_]\w*)\s*:\s*(.*)", re.DOTALL)

_ALIASES = {"Task": "Agent", "Delegate": "Agent", "LS": "List"}
_KNOWN = {name.lower(): name for name in (*READING_TOOLS, *EDITING_TOOLS, "Bash", "WebFetch")}
_SHAPE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)
_SERVER_GLOB = re.compile(r"mcp__[^*]+__.*")
_DOMAIN = re.compile(r"[\w*-]+(?:\.[\w*-]+)*\.?|\[[0-9a-fA-F:.]+\]")


def parse_rule(text: str, effect: Effect, source: str, anchor: str = "") -> Rule:
    """`source` says where the rule was written. Without an `anchor`, the workspace is one."""
    try:
        if (shape := _SHAPE.fullmatch(text.strip())) is None:
            raise ValueError("write `Tool` or `Tool(specifier)`")
        specifier = shape[2] and shape[2].strip()
        specifier = None if specifier == "*" else specifier
        rule = Rule(text.strip(), effect, source, anchor, canonical(shape[1]), specifier)
        _check(rule)
    except (ValueError, re.error) as error:
        message = f"{source}: the {effect} rule `{shorten(text, 80)}` is not valid: {error}"
        raise SeatrialError("INVALID_SETTINGS", message, path=source) from None
    return rule


def canonical(tool: str) -> str:
    return _ALIASES.get(tool, tool)


def domain_of(rule: Rule) -> str | None:
    """The pattern of a `WebFetch(domain:...)` rule."""
    found = PARAMETER.fullmatch(rule.specifier or "")
    is_domain = found and rule.tool == "WebFetch" and found[1] == "domain"
    return plain_host(found[2]) if found and is_domain else None


def plain_host(host: str) -> str:
    """One spelling for each host. Raises `ValueError` if it is none."""
    return host.strip("[]").encode("idna").decode().lower().rstrip(".")


def caveat(rule: Rule) -> str | None:
    """Why a valid rule does less than its author probably expects, if it does."""
    if rule.specifier is None:
        return None
    if rule.tool in ("Read", "Edit"):
        return "`!` lifts no other rule" if rule.specifier.startswith("!") else None
    if rule.tool in READING_TOOLS | EDITING_TOOLS and not PARAMETER.fullmatch(rule.specifier):
        family = "Read" if rule.tool in READING_TOOLS else "Edit"
        return f"paths are matched by `{family}({rule.specifier})`"
    return None


def _check(rule: Rule) -> None:
    tool, specifier = rule.tool, rule.specifier
    if (known := _KNOWN.get(tool.lower(), tool)) != tool:
        raise ValueError(f"the tool is spelt `{known}`")
    if "*" in tool and not (rule.restricts or _SERVER_GLOB.fullmatch(tool)):
        raise ValueError("in an allow rule, a `*` in the tool's name must follow `mcp__server__`")
    if specifier is None:
        return
    if specifier in ("", ":*"):
        raise ValueError("the parentheses name nothing; leave them out to mean every call")
    if tool == "Bash" and (odd := re.search("[\u00a0\u2000-\u200d\u202f\ufeff]", specifier)):
        raise ValueError(f"it has U+{ord(odd[0]):04X} where a command would have a plain space")
    if tool in ("Read", "Edit"):
        paths.expression(rule, "/", "/")
    elif tool == "WebFetch":
        name, value = found.groups() if (found := PARAMETER.fullmatch(specifier)) else ("", "")
        is_domain = name == "domain" and _DOMAIN.fullmatch(value) and domain_of(rule)
        if not (is_domain or (rule.restricts and name in ("url", "prompt"))):
            raise ValueError("write `WebFetch(domain:example.com)`, with no scheme, port or path")
