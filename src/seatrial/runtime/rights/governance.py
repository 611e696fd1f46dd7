"""The rules, hooks and access that govern one run: the settings files, and the operator's word."""

import os
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.findings import digest
from seatrial.core.operator import Operator
from seatrial.core.permissions import Mode, Policy, Rule, parse_mode, parse_rule
from seatrial.core.problem import OptionMissing, SeatrialError
from seatrial.core.state import State
from seatrial.core.text import names, printable
from seatrial.hooks import Hook, parse_hooks, scripts_of
from seatrial.hooks.events import BLOCKING
from seatrial.hooks.neighbours import importable_beside
from seatrial.mcp_client.entry import Entry
from seatrial.runtime.rights.permissions import Permissions
from seatrial.runtime.subagents.definitions import AGENTS, find_subagents
from seatrial.sandbox import Access, parse_access
from seatrial.settings import Settings, load_settings, trust
from seatrial.settings.files import read_project, user_folders
from seatrial.workspace.ignore import repository_of


class Grants(Struct, frozen=True):
    """What a workspace's settings ask for, for a person to look at."""

    lines: tuple[str, ...]


class Governance(Struct, frozen=True, kw_only=True):
    """`scripts` are the files of hooks and `servers`.

    A subagent's call to a tool in `scoped` needs an allow rule, and must pass `parents_policy` too.
    `subagent_hooks` has, by file, those of the subagents that may be used.
    """

    policy: Policy
    hooks: tuple[Hook, ...] = ()
    subagent_hooks: dict[str, tuple[Hook, ...]] = {}
    scripts: tuple[Path, ...] = ()
    servers: tuple[Entry, ...] = ()  # those that may start
    servers_withheld: bool = False
    access: Access = Access()
    scoped: tuple[str, ...] = ()
    parents_policy: Policy | None = None
    unchecked: tuple[str, ...] = ()  # tools whose changes reach the workspace before any check
    trust: Literal["needless", "given", "withheld"] = "needless"
    newly_trusted: bool = False
    unguarded: tuple[str, ...] = ()  # events whose hooks lost their trust, with nobody to be told
    digest: str = ""

    def fires(self, event: str) -> bool:
        return any(hook.event == event for hook in self.hooks)


def govern(
    workspace: Path, given: Permissions, operator: Operator, *, files: bool, record: bool
) -> Governance:
    """Without `files`, no settings are read. Without `record`, trust holds for this run only.

    Raises `SeatrialError` for a restriction that cannot be read.
    """
    own = Access(hosts=tuple(given.hosts))
    if not files:
        return Governance(policy=_policy(workspace, given, None), access=own)
    guarded = {s.source: s.hooks for s in find_subagents(workspace)[0].values() if s.hooks}
    # A clone may lie elsewhere in a user's folder, as plugins do.
    users = [folder / AGENTS for folder in user_folders()]
    cloned = [file for file in guarded if not any(map(Path(file).is_relative_to, users))]
    settings, standing = _behind_trust(workspace, guarded, cloned, given, operator, record)
    settings, outer = _with_outer_restrictions(settings, workspace, operator)
    for warning in settings.warnings:
        operator.note("warn", warning.code, warning.message)
    hooks, policy = _hooks(settings, operator), _policy(workspace, given, settings)
    folders = Access(read=tuple(map(str, settings.additional_directories)))
    guarded = {
        file: own if settings.other_hooks else ()
        for file, own in guarded.items()
        if standing != "withheld" or file not in cloned
    }
    return Governance(
        policy=policy,
        hooks=hooks,
        subagent_hooks=guarded,
        scripts=_scripts((*hooks, *chain(*guarded.values())), workspace),
        access=own.merged(folders).merged(_access(settings, workspace, operator)).merged(outer),
        trust="given" if standing == "new" else standing,
        newly_trusted=standing == "new",
        unguarded=_lapsed(workspace) if standing == "withheld" and not operator.interactive else (),
        digest=digest(msgspec.json.encode((settings.rules, hooks), enc_hook=str).decode()),
    )


def require_guards(governance: Governance) -> None:
    """Whoever trusted a hook that can block relies on it, and would read a warning too late."""
    if governance.unguarded:
        message = (
            f"the hooks on {names(governance.unguarded)} are not trusted, because the workspace's "
            "settings or hook scripts have changed since you trusted them"
        )
        details = "The run would go unguarded. Look at the changes, then add `--trust`."
        raise _trust_lapsed(governance, message, details)


def _trust_lapsed(governance: Governance, message: str, details: str) -> SeatrialError:
    """A dry run with `--trust` runs no hook, but it would start the servers that wait for trust."""
    if governance.servers_withheld:
        details += " That trusts the workspace's MCP servers too."
        return SeatrialError("PERMISSION_DENIED", message, hint="seatrial doctor", details=details)
    details += " A dry run records no trust."
    return OptionMissing("PERMISSION_DENIED", message, "--trust", rehearse=True, details=details)


def require_still_trusted(governance: Governance) -> None:
    """For a run that began with trust, and is to go on."""
    if governance.trust == "withheld":
        message = "the hooks or grants that governed the run have changed, and are not trusted"
        raise _trust_lapsed(governance, message, "Look at the changes, then resume with `--trust`.")


def policy_now(policy: Policy, state: State) -> Policy:
    """With what a person has granted during the run, and out of plan mode once they approve."""
    if state.plan is not None and policy.mode == "plan":
        policy = replace(policy, mode=policy.after_plan)
    if not state.grants:
        return policy
    grants = (parse_rule(text, "allow", "this run", policy.workspace) for text in state.grants)
    return replace(policy, rules=(*policy.rules, *grants))


def _behind_trust(
    workspace: Path,
    guarded: dict[str, tuple[Hook, ...]],
    cloned: list[str],
    given: Permissions,
    operator: Operator,
    record: bool,
) -> tuple[Settings, Literal["needless", "given", "new", "withheld"]]:
    """The settings that count. `cloned` are the subagents' files in `guarded` that need trust."""
    settings = load_settings(workspace, trusted=False)
    asked = (printable(f"hooks of the subagent in {os.path.relpath(f, workspace)}") for f in cloned)
    if not (wanted := (*settings.withheld, *asked)):
        return settings, "needless"
    whole = load_settings(workspace, trusted=True)
    scripts = _scripts((*_hooks(whole, Operator()), *chain(*guarded.values())), workspace)
    fingerprint = trust.fingerprint(workspace, (*scripts, *map(Path, cloned)))
    if trust.is_trusted(workspace, fingerprint):
        return whole, "given"
    question = "Trust these settings? Hooks run as you, outside the sandbox."
    if given.trust or operator.confirm(question, Grants(wanted)):
        if record:
            trust.record_trust(workspace, fingerprint)
        return whole, "new"
    message = f"the workspace is not trusted, so `--trust` is needed for: {'; '.join(wanted)}"
    operator.note("warn", "UNTRUSTED", message)
    return settings, "withheld"


def _lapsed(workspace: Path) -> tuple[str, ...]:
    """The events that the project's hooks could block, if it has ever been trusted.

    A subagent's own do not count, since that subagent is withheld along with them.
    """
    if not trust.was_trusted(workspace):
        return ()
    whole, bare = (_hooks(load_settings(workspace, trusted=t), Operator()) for t in (True, False))
    return tuple(dict.fromkeys(h.event for h in whole if h.event in BLOCKING and h not in bare))


def _scripts(hooks: tuple[Hook, ...], workspace: Path) -> tuple[Path, ...]:
    scripts = scripts_of(hooks, workspace)
    return tuple(dict.fromkeys((*scripts, *importable_beside(scripts))))


def _with_outer_restrictions(
    settings: Settings, workspace: Path, operator: Operator
) -> tuple[Settings, Access]:
    """A workspace may be one folder of a repository, where the restrictions above it still bind.

    Those hooks cannot: they expect their whole folder, and the stage holds only this one.
    """
    access, top = Access(), repository_of(workspace) or workspace
    for folder in workspace.parents:
        if folder.is_relative_to(top) and read_project(folder, trusted=False):
            settings, more = _restricted_by(folder, settings, operator)
            access = access.merged(more)
    return settings, access


def _restricted_by(folder: Path, settings: Settings, operator: Operator) -> tuple[Settings, Access]:
    outer = load_settings(folder, trusted=False)
    if outer.withheld:
        message = f"these apply only if the workspace is `{folder}`: {'; '.join(outer.withheld)}"
        operator.note("warn", "OUTER_SETTINGS", message)
    more = (rule for rule in outer.rules if rule.restricts and rule not in settings.rules)
    no_bypass = outer.bypass_disabled
    mode = None if no_bypass and settings.mode == "bypassPermissions" else settings.mode
    settings = replace(
        settings,
        rules=(*settings.rules, *more),
        mode=mode,
        bypass_disabled=settings.bypass_disabled or no_bypass,
    )
    # The user's and the managed files are trusted, and have been read for the workspace.
    own = tuple(section for section in outer.sandbox if not section.trusted)
    return settings, _access(replace(outer, sandbox=own), folder, Operator())


def _policy(workspace: Path, given: Permissions, settings: Settings | None) -> Policy:
    mode: Mode = (settings.mode if settings else None) or "default"
    mode = mode if given.mode is None else parse_mode(given.mode)
    if mode == "bypassPermissions" and settings and settings.bypass_disabled:
        raise SeatrialError("PERMISSION_DENIED", "the settings disable `bypassPermissions`")
    rules: list[Rule] = [parse_rule(text, "deny", "--deny", str(workspace)) for text in given.deny]
    rules += (parse_rule(text, "ask", "--ask", str(workspace)) for text in given.ask)
    rules += (parse_rule(text, "allow", "--allow", str(workspace)) for text in given.allow)
    rules += settings.rules if settings else ()
    return Policy(
        rules=tuple(rules), mode=mode, workspace=str(workspace), home=str(Path.home().resolve())
    )


def _hooks(settings: Settings, operator: Operator) -> tuple[Hook, ...]:
    hooks: list[Hook] = []
    for section in settings.hooks:
        found, warnings = parse_hooks(section.value, section.where)
        hooks += found
        for warning in warnings:
            operator.note("warn", warning.code, warning.message)
    return tuple(hooks)


def _access(settings: Settings, workspace: Path, operator: Operator) -> Access:
    """What waits for trust has been reported as that already."""
    access = Access()
    for section in settings.sandbox:
        parse = partial(parse_access, section.value, section.where, workspace)
        access = access.merged(parse(trusted=section.trusted)[0])
        for note in parse(trusted=True)[1]:
            operator.note("warn", "INVALID_SETTINGS", note)
    return access
