"""What allow rules and `acceptEdits` let through, and the rules to offer for the rest."""

import posixpath
import re

from seatrial.core.permissions import wildcards
from seatrial.core.permissions.footprint import footprint, operand_paths
from seatrial.core.permissions.matching import (
    allows_part,
    allows_target,
    host_of,
    is_whole,
    subject_fits,
)
from seatrial.core.permissions.paths import pattern_for, within
from seatrial.core.permissions.policy import Act, Policy, Rule, Target
from seatrial.core.permissions.rules import EDITING_TOOLS, READING_TOOLS, canonical
from seatrial.core.permissions.script import Part, read_script

_FILE_COMMANDS = ("mkdir", "touch", "cp", "mv")  # not `rm`, which is destructive
_FILE_OPTION = re.compile(r"-[prRvn]+")
# A prefix rule for one of these would allow anything at all.
_RUNS_ANYTHING = re.compile(
    r"(?:ba|da|z|k|a|fi)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|awk|sed|find|npx|uvx?|ssh"
    r"|eval|source|\.|env|rm"
)
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")


def allowing(act: Act, policy: Policy, accept_edits: bool = False) -> list[Rule] | None:
    """The allow rules that together cover all of the call, or `None` if something is left.

    With `accept_edits`, edits inside the workspace need no rule.
    """
    rules = policy.having("allow")
    for rule in rules:
        if is_whole(rule, act.tool) or subject_fits(rule, act) or _is_verbatim(rule, act):
            return [rule]
    if act.command is not None:
        found = footprint(act, policy)
        parts = read_script(act.command).parts
        needs = [_for_part(part, act, policy, accept_edits) for part in parts]
        needs += [_for_path("Edit", each, act, policy, accept_edits) for each in found.redirected]
        needs += [None] * found.vague
    elif act.tool in READING_TOOLS | EDITING_TOOLS:
        found = footprint(act, policy)
        needs = [_for_path("Edit", each, act, policy, accept_edits) for each in found.writes]
        needs += [_for_path("Read", each, act, policy, bool(found.writes)) for each in found.reads]
    else:
        return None
    return _together(needs)


def is_inside(target: Target, policy: Policy) -> bool:
    return within(target.given, policy.workspace) and within(target.resolved, policy.workspace)


def offers(act: Act, policy: Policy) -> tuple[str, ...]:
    """The rule for exactly this call, then a wider one where that is safe to suggest."""
    if act.command is not None:
        exact = f"Bash({wildcards.literal(act.command.strip())})"
        return (exact, *_prefix_rule(act, policy)) if act.command.strip() else ()
    if act.url is not None:
        host = host_of(act.url)
        return (f"WebFetch(domain:{f'[{host}]' if ':' in host else host})",) if host else ()
    if act.agent is not None:
        return (f"Agent({wildcards.literal(act.agent)})",)
    if act.tool not in READING_TOOLS | EDITING_TOOLS:
        return (canonical(act.tool),)
    found = footprint(act, policy)
    family, targets = ("Edit", found.writes) if found.writes else ("Read", found.reads)
    paths = {path for target in targets for path in (target.given, target.resolved)}
    if len(paths) != 1:
        return ()
    path = paths.pop()
    exact, folder = f"{family}({pattern_for(path, policy)})", posixpath.dirname(path)
    if within(policy.home, folder):
        return (exact,)
    return exact, f"{family}({pattern_for(folder, policy)}/**)"


def _is_verbatim(rule: Rule, act: Act) -> bool:
    """A rule without wildcards may spell out a whole chain."""
    if rule.tool != "Bash" or rule.specifier is None or act.command is None:
        return False
    is_exact = wildcards.is_exact(rule.specifier)
    return is_exact and wildcards.fits(rule.specifier, act.command.strip())


def _together(needs: list[list[Rule] | None]) -> list[Rule] | None:
    if not needs or None in needs:
        return None
    return list(dict.fromkeys(rule for rules in needs for rule in rules or ()))


def _for_part(part: Part, act: Act, policy: Policy, accept_edits: bool) -> list[Rule] | None:
    if rule := next((rule for rule in policy.having("allow") if allows_part(rule, part)), None):
        return [rule]
    if not (part.words and part.has_safe_variables):
        return None
    if part.transparent:
        return _together([_for_part(inner, act, policy, accept_edits) for inner in part.inner])
    if not accept_edits or part.words[0].text not in _FILE_COMMANDS:
        return None
    options = (word.text for word in part.words if word.text.startswith("-"))
    paths = operand_paths(part, read_script(act.command or ""), act, policy)
    is_plain = paths and all(map(_FILE_OPTION.fullmatch, options))
    return [] if is_plain and all(within(path, policy.workspace) for path in paths or ()) else None


def _for_path(
    family: str, target: Target, act: Act, policy: Policy, free_inside: bool
) -> list[Rule] | None:
    for rule in policy.having("allow"):
        if rule.tool == family and allows_target(rule, target, act, policy):
            return [rule]
    return [] if free_inside and is_inside(target, policy) else None


def _prefix_rule(act: Act, policy: Policy) -> tuple[str, ...]:
    script = read_script(act.command or "")
    left = [part for part in script.parts if _for_part(part, act, policy, False) is None]
    if len(left) != 1 or script.writes:
        return ()
    part = left[0]
    while part.transparent and part.has_safe_variables and len(part.inner) == 1:
        part = part.inner[0]
    if part.inner or not (part.words and part.has_safe_variables):
        return ()
    if _RUNS_ANYTHING.fullmatch(part.program):
        return ()
    subcommand = [word for word in part.words[1:2] if _SUBCOMMAND.fullmatch(word.source)]
    prefix = " ".join(word.source for word in (part.words[0], *subcommand))
    return (f"Bash({wildcards.literal(prefix)} *)",)
