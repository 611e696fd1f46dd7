"""The rules that would restrict a batch on the client's machine, reworded for a worker.

There the workspace has another path, the home folder is another, and of the client's settings
only those that were uploaded exist.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from seatrial.core.operator import Operator
from seatrial.core.permissions import Rule
from seatrial.core.permissions.paths import expression
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.permissions import Permissions


def with_restrictions(
    asked: Permissions, place: Path, workspaces: Sequence[Path], *, settings: bool
) -> Permissions:
    """With `settings`, also the deny and ask rules of the files that hold in `place`.

    All runs share one set of rules, so a path that is closed in one of `workspaces` is so in all.
    """
    untrusted = replace(asked, trust=False)
    policy = govern(place, untrusted, Operator(), files=settings, record=False).policy
    texts: dict[str, list[str]] = {"deny": [], "ask": []}
    for rule in (each for each in policy.rules if each.restricts):
        rule = replace(rule, anchor="") if rule.anchor == str(place) else rule
        path = rule.specifier if rule.tool in ("Read", "Edit") and rule.specifier else ""
        if not rule.anchor or path.startswith("//") or not path.startswith("/"):
            texts[rule.effect].append(rule.text)
        if path.startswith(("/", "~", "..", "./..")):
            inner = {each for top in workspaces for each in _inside(rule, str(top), policy.home)}
            texts[rule.effect] += (f"{rule.tool}(/{pattern})" for pattern in sorted(inner))
    deny, ask = (tuple(dict.fromkeys(each)) for each in texts.values())
    return replace(asked, deny=deny, ask=ask)


def _inside(rule: Rule, workspace: str, home: str) -> Iterator[str]:
    """What is left of the rule's pattern, for each way in which its start leads to `workspace`."""
    if expression(rule, workspace, home).match(f"{workspace}/"):
        yield "**"
        return
    parts = (rule.specifier or "").split("/")
    for cut in (n for n in range(1, len(parts)) if parts[n] not in ("", ".", "..")):
        start = expression(replace(rule, specifier="/".join((*parts[:cut], "."))), workspace, home)
        if start.match(workspace) if parts[cut] == "**" else start.fullmatch(workspace):
            yield "/".join(parts[cut:])
