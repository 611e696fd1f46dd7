"""A subagent is a run with narrower rights, a share of the budget, and a stage of its own."""

import json

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.core import events as ev
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.permissions import MODES, parse_rule
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.hooks import HookEvent
from seatrial.mcp_client.names import picks
from seatrial.prompts import prompt
from seatrial.runtime.hooking.firing import Hooks, said
from seatrial.runtime.job import SUBAGENT, Job
from seatrial.runtime.kit import Kit
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import Result
from seatrial.runtime.rights.governance import Governance
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.runtime.subagents.children import Child, Children
from seatrial.runtime.subagents.definitions import EVERY_SERVER, Subagent, find_subagents
from seatrial.runtime.subagents.own import OwnSubagent
from seatrial.store.runs import find_run
from seatrial.tools.delegate import Arguments, Delegate
from seatrial.tools.tool import ToolError
from seatrial.workspace import derived
from seatrial.workspace.changes import changed_paths, changes_between
from seatrial.workspace.promotion import conflicts, promote

_WRITERS = {"Edit", "MakeDir", "Patch", "Write"}  # what an `Edit` rule speaks of
_PARENTS_ONLY = ("Delegate", "AskUserQuestion", "Remember")
_DESCRIPTION_CHARACTERS = 250
# No other task would mend these, so they end the parent's run too.
_FOLDERS_FAULTS = (
    "CHECK_UNAVAILABLE", "DEPENDENCY_MISSING", "SANDBOX_UNAVAILABLE", "TOOL_UNAVAILABLE",
)  # fmt: skip


class Delegation:
    def __init__(
        self, setting: Setting, run: Run, kit: Kit, hooks: Hooks, children: Children
    ) -> None:
        self._setting, self._run, self._kit = setting, run, kit
        self._hooks, self._children = hooks, children
        self._known: dict[str, Subagent] = {}
        self._own: dict[str, OwnSubagent] = {}
        self._to_save: dict[str, dict[str, bytes]] = {}
        self._at_work = 0
        self._finished: dict[str, str] = {}

    def tool(self) -> Delegate | None:
        if Delegate.name not in self._setting.job.builtins:
            return None
        if (job := self._setting.job).subagents:
            assert job.folder
            own = (OwnSubagent(entry, job.folder) for entry in job.subagents)
            self._own = {each.subagent.name: each for each in own}
            self._known = {name: each.subagent for name, each in self._own.items()}
            return Delegate(self._known, self._work, self._merge, own=True)
        options, trusted = self._setting.options, self._setting.governance.subagent_hooks
        found, problems = find_subagents(options.workspace)
        for problem in problems:
            options.operator.note("warn", problem.code, problem.message)
        for name, subagent in found.items():
            if subagent.hooks and subagent.source not in trusted:
                message = f"the subagent in `{subagent.source}` is left out: its hooks lack trust"
                options.operator.note("warn", "UNTRUSTED", message)
            else:
                self._known[name] = replace(subagent, hooks=trusted.get(subagent.source, ()))
        return Delegate(self._known, self._work, self._merge)

    async def require_ready(self) -> None:
        for own in self._own.values():
            assert self._kit.site
            await own.require_ready(self._kit.site, sandboxed=self._kit.sandbox is not None)

    def roster(self) -> str:
        """A message, and not part of the prefix, which a new subagent must not change."""
        lines = (
            f"- {each.name}: {shorten(each.description, _DESCRIPTION_CHARACTERS)}"
            for each in self._known.values()
        )
        return prompt("system/subagents", agents="\n".join(lines)) if self._known else ""

    async def _work(self, id: str, call: Arguments) -> str:
        subagent, run, own = self._known[call.agent], self._run, self._own.get(call.agent)
        model = self._children.model_name
        if own and (kept := own.recall(call.task, model)):
            return self._hand_back(id, own, call.task, kept["output"])

        def watch(event: ev.Event) -> None:
            if isinstance(event, ev.Started):
                run.record(ev.Delegated(call_id=id, run_id=event.run_id, agent=subagent.name))
            elif isinstance(event, ev.Hooked) and event.stop:
                self._hooks.halt(event.stop)

        child = Child(
            job=own.job if own else self._job(subagent),
            task=call.task,
            governance=_narrowed(self._children.governance, subagent),
            purpose="subagents",
            model=subagent.model,
            rivals=sum(call.name == Delegate.name for call in run.state.pending) - self._at_work,
            earlier=run.state.children.get(id),
            worktree=subagent.worktree,
            watch=watch,
        )
        self._at_work += 1
        try:
            result = await self._children.run(child)
        finally:
            self._at_work -= 1
        idle = await self._announce_idle(subagent)
        if own and (fault := result.problem) and fault.code in _FOLDERS_FAULTS:
            message = f"the subagent `{subagent.name}` cannot work: {fault.message}"
            raise SeatrialError(
                "CHECK_UNAVAILABLE", message, hint=fault.hint, details=fault.details
            )
        if result.exit is not Exit.COMPLETED:
            raise ToolError(_failure(subagent, result) + idle)
        if own:
            if not child.earlier:  # its checks may have changed since they passed it
                own.remember(call.task, model, result.output)
            return self._hand_back(id, own, call.task, result.output) + idle
        self._finished[id] = result.run_id
        return f"{result.output}{idle}"

    def _hand_back(self, id: str, own: OwnSubagent, task: str, output: Json) -> str:
        self._to_save[id] = own.files(task, output)
        return json.dumps(output, ensure_ascii=False, separators=(",", ":"))

    def _merge(self, id: str) -> str | None:
        """Never over a file that the parent or a sibling has changed meanwhile."""
        if files := self._to_save.pop(id, None):
            assert self._kit.site
            derived.write(self._kit.site.stage, files)
            return f"\n[Saved as {names(files)}.]"
        if (run_id := self._finished.pop(id, None)) is None:
            return None
        assert self._kit.site
        child, root = read_run(find_run(run_id)), self._kit.site.stage.root
        blobs = child.folder.blobs
        if not (changes := changes_between(child.started.revision, child.state.revision, blobs)):
            return None
        if clashing := conflicts(changes, root):
            return f"\n[None of its changes is kept, because {names(clashing)} changed meanwhile.]"
        promote(changes, root, blobs)
        return f"\n[It changed {names(changed_paths(changes))}.]"

    def _job(self, subagent: Subagent) -> Job:
        parent = self._setting.job
        listed = {entry.partition("(")[0] for entry in subagent.tools or ()}
        listed |= (
            _WRITERS if any(entry.startswith("Edit(") for entry in subagent.tools or ()) else set()
        )

        listed |= {"Skill"} if subagent.skills else set()

        def kept(name: str) -> bool:
            return name not in _PARENTS_ONLY and (subagent.tools is None or name in listed)

        return Job(
            name=SUBAGENT + subagent.name,
            instructions=f"{subagent.instructions}\n\n{prompt('system/subagent')}",
            checker=Checker(()),
            builtins=tuple(filter(kept, parent.builtins)),
            scripts=tuple(tool for tool in parent.scripts if kept(tool.name)),
            servers=tuple(n for n in self._kit.served if kept(n) or picks(listed, n)),
            skills=subagent.skills,
            limits=Limits(turns=subagent.turns),
            protect=parent.protect,
            unprotect=parent.unprotect,
            folder=parent.folder,
            requires=parent.requires,
        )

    async def _announce_idle(self, subagent: Subagent) -> str:
        if not self._at_work:
            return ""
        return said(await self._hooks.fire(HookEvent.TEAMMATE_IDLE, teammate_name=subagent.name))


def _narrowed(parent: Governance, subagent: Subagent) -> Governance:
    """Its list takes the place of the parent's allow rules, and grants nothing that those did not.

    A tool that is listed only with specifiers is held to them. A mode can only be stricter.
    """
    policy, source = parent.policy, subagent.source
    texts = (text for text in subagent.tools or () if text != EVERY_SERVER)
    listed = [parse_rule(text, "allow", source, policy.workspace) for text in texts]
    whole = {rule.tool for rule in listed if rule.specifier is None}
    narrow = {rule.tool for rule in listed} - whole
    scoped = tuple(sorted(narrow | (_WRITERS if "Edit" in narrow else set())))
    rules = [rule for rule in policy.rules if rule.restricts]
    rules += (parse_rule(text, "deny", source, policy.workspace) for text in subagent.excluded)
    inherited = {rule.text for rule in policy.having("allow")}
    # A rule may name a server where the list names its tool. What is not listed is not offered.
    served = {rule.tool for rule in policy.having("allow") if rule.tool.startswith("mcp__")}
    kept = (whole | served | ({"Skill"} if subagent.skills else set())) - set(scoped)
    rules += (r for r in policy.having("allow") if subagent.tools is None or r.tool in kept)
    # On its stage a subagent may do what its parent may. The network needs the parent's own grant.
    rules += (
        r
        for r in listed
        if r.specifier and r.tool in scoped and (r.tool != "WebFetch" or r.text in inherited)
    )
    modes = (policy.mode, subagent.mode or policy.mode, *(["default"] if scoped else []))
    policy = replace(policy, rules=tuple(rules), mode=min(modes, key=MODES.index))
    hooks = (*parent.hooks, *subagent.hooks)
    return replace(parent, policy=policy, scoped=scoped, parents_policy=parent.policy, hooks=hooks)


def _failure(subagent: Subagent, result: Result) -> str:
    why = result.problem.message if result.problem else ""
    return f"`{subagent.name}` ended as `{result.exit}`, and its changes are dropped: {why}."
