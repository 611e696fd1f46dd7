"""Runs that a run starts: each on a copy of its stage, and with a share of its money."""

import dataclasses
from collections.abc import Callable
from contextlib import AsyncExitStack

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.ledger import Purpose
from seatrial.core.operator import Level, Operator
from seatrial.core.state import State
from seatrial.models.connection import Connection
from seatrial.models.model import Model
from seatrial.runtime.job import Job, Options, Seed
from seatrial.runtime.kit import Kit
from seatrial.runtime.past.reading import read_run
from seatrial.runtime.result import Result
from seatrial.runtime.rights.governance import Governance, policy_now
from seatrial.runtime.run import Run
from seatrial.runtime.setting import Setting
from seatrial.store.runs import find_run
from seatrial.workspace.changes import changes_between


class Child(Struct, frozen=True, kw_only=True):
    """`rivals` is how many children, this one included, are still to get a share.

    `earlier` is the id of its run, if a crash interrupted that.
    """

    job: Job
    task: str
    governance: Governance
    purpose: Purpose
    model: str | None = None
    rivals: int = 1
    earlier: str | None = None
    worktree: bool = False
    watch: Callable[[ev.Event], None] = lambda event: None


class _Relay(Operator):
    """A child's warnings reach the operator. Its questions reach nobody."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def note(self, level: Level, code: str, message: str) -> None:
        self._operator.note(level, code, message)


class Children:
    def __init__(
        self, setting: Setting, run: Run, kit: Kit, connection: Callable[[State], Connection]
    ) -> None:
        self._setting, self._run, self._kit, self._connection = setting, run, kit, connection
        self._shares: dict[int, float] = {}  # what those at work may still spend

    @property
    def governance(self) -> Governance:
        """The parent's, as it stands now."""
        own = self._setting.governance
        return replace(own, policy=policy_now(own.policy, self._run.state), newly_trusted=False)

    @property
    def model_name(self) -> str:
        """The parent's, with its server, since two servers may use one name."""
        return self._connection(self._run.state).author

    async def run(self, child: Child) -> Result:
        """Raises `SeatrialError` if it cannot begin."""
        from seatrial.runtime import launch  # which builds the performer that owns this

        run, key, share = self._run, id(child), self._share(child.rivals)
        earlier = find_run(child.earlier) if child.earlier else None
        billed = read_run(earlier).state.cost.usd if earlier else 0.0

        def watch(event: ev.Event) -> None:
            child.watch(event)
            if paid := paid_in(event):
                run.record(replace(paid, model=connection.model.name, purpose=child.purpose))
                self._shares[key] = max(0.0, self._shares[key] - paid.cost.usd)

        limits = replace(child.job.limits, usd=None if share is None else share + billed)
        job, options = replace(child.job, limits=limits), self._options(child, watch)
        self._shares[key] = share or 0.0
        try:
            async with AsyncExitStack() as stack:
                connection = self._connection(run.state)
                if own := _own_model(child.model, connection):
                    own_connection = Connection(own, connection.folders, options.operator, False)
                    connection = await stack.enter_async_context(own_connection)
                if earlier:
                    return await launch.resume(earlier, job, connection, options)
                return await launch.execute(job, child.task, connection, options)
        finally:
            del self._shares[key]

    def _share(self, rivals: int) -> float | None:
        """An equal part of what is left, with one part kept for the parent."""
        state = self._run.state
        if (cap := state.rules.limits.usd) is None:
            return None
        left = cap - state.cost.usd - sum(self._shares.values())
        return max(left / (max(rivals, 1) + 1), 1e-9)

    def _options(self, child: Child, watch: Callable[[ev.Event], None]) -> Options:
        setting, site, changes = self._setting, self._kit.site, []
        if site and child.job.uses_workspace:
            promoted, blobs = self._run.state.promoted, setting.folder.blobs
            changes = changes_between(promoted, site.stage.revision, blobs)
        return Options(
            workspace=setting.options.workspace,
            seed=Seed(setting.folder, changes, (), ""),
            parent=setting.folder.id,
            worktree=child.worktree,
            governance=child.governance,
            pool=setting.pool,
            operator=_Relay(setting.options.operator),
            watch=watch,
            admit=setting.options.admit,
        )


def _own_model(name: str | None, parent: Connection) -> Model | None:
    """A family's name such as `sonnet` is no model's, so such a child keeps its parent's."""
    if not name or "/" not in name:
        return None
    if parent.model.base_url:
        return dataclasses.replace(parent.model, name=name, price=None, window=None)
    return Model(name)


def paid_in(event: ev.Event) -> ev.Charged | None:
    bill = event.reply if isinstance(event, ev.Summarised | ev.Recalled) else event
    if not isinstance(bill, ev.Replied | ev.Charged):
        return None
    return ev.Charged(cost=bill.cost, usage=bill.usage, price=bill.price)
