"""A chat: one run, which is taken up again for each message of the user's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing, suppress

import msgspec
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.exits import Exit
from seatrial.core.permissions import Mode
from seatrial.core.problem import SeatrialError
from seatrial.core.state import State
from seatrial.core.text import encodable
from seatrial.hooks import HookEvent, HookRunner
from seatrial.mcp_client.entry import Entry
from seatrial.mcp_client.pool import Pool
from seatrial.models.connection import Connection
from seatrial.models.listening import Listener
from seatrial.runtime import launch
from seatrial.runtime.chat.files import next_message, undo_reply
from seatrial.runtime.job import Job, Leg, Options
from seatrial.runtime.past.aftercare import apply_run, cancel_run
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.past.recipe import Recipe
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.redaction import Redactor
from seatrial.runtime.rights.server_grant import with_servers
from seatrial.store.interface import StoredRun
from seatrial.store.runs import all_runs, find_run
from seatrial.workspace.survey import require_workspace

Watch = Callable[[ev.Event], None]


class Conversation:
    """The run begins with the first message. `state` is as of the latest reply's end.

    It owns `connection` and the MCP servers. `connect` gives the connection that follows one, for a
    model's name. `servers` are the operator's own, beside those that files configure.
    """

    def __init__(
        self,
        job: Job,
        connection: Connection,
        options: Options,
        connect: Callable[[Connection, str], Connection],
        servers: Sequence[Entry] = (),
    ) -> None:
        self.job, self.connection, self._connect = job, connection, connect
        given = options.workspace
        self.workspace = require_workspace(given) if job.uses_workspace else given.resolve()
        self._options = replace(options, workspace=self.workspace, in_place=True, chat=True)
        self._pool = Pool(options.operator)
        self._ruled = govern(
            self.workspace,
            options.permissions,
            options.operator,
            files=options.settings,
            record=True,
        )
        self._servers = servers
        self._governance = with_servers(self._ruled, job, self._options, servers)
        self.planning = False
        self._mode: Mode = "default"  # which holds outside plan mode
        self.mode = self._governance.policy.mode
        self.folder: StoredRun | None = None
        self.state = State()
        self._in_session = False  # the hooks have heard of its start

    @property
    def mode(self) -> Mode:
        """A change holds from the next message on."""
        return "plan" if self.planning else self._mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self.planning = mode == "plan"
        self._mode = self._mode if self.planning else mode

    async def say(self, text: str, watch: Watch, listener: Listener) -> None:
        """Drive the run until the reply ends, in whichever way. A cancellation goes on after."""
        await self._drive(encodable(text), watch, listener)

    async def compact(self, watch: Watch) -> None:
        if self.folder:
            await self._drive(None, watch, None)

    def undo(self) -> tuple[str, ...]:
        paths = undo_reply(self.folder, self.workspace) if self.folder else ()
        self.state = read_run(self.folder).state if self.folder else self.state
        return paths

    async def switch(self, model: str) -> None:
        """A model that cannot be used leaves the present one in place."""
        if model == self.connection.model.name:
            return  # or its stated price and window would be lost
        other = self._connect(self.connection, model)
        try:
            await other.prepare()
            self.connection, other = other, self.connection
        finally:
            await other.__aexit__()

    def earlier(self) -> Iterator[PastRun]:
        """The other chats in this workspace, newest first."""
        for folder in all_runs():
            with suppress(SeatrialError, OSError, ValueError):
                likely = folder != self.folder and self._began_here(folder)
                if likely and self._fits(past := read_run(folder)):
                    yield past

    async def resume(self, run_id: str) -> PastRun:
        """Go on with an earlier chat's agent and messages, under this one's model and options."""
        past = read_run(find_run(run_id))
        if not self._fits(past):
            message = f"the run `{run_id}` is not a chat in `{self.workspace}`"
            raise SeatrialError("INVALID_ARGUMENT", message, hint=f"seatrial runs show {run_id}")
        job = replace(past.recipe.job(), limits=self.job.limits)
        past = await _at_rest(past.folder)
        await self._end_session("resume")
        if (job.servers, job.folder) != (self.job.servers, self.job.folder):
            await self._pool.aclose()
            self._governance = with_servers(self._ruled, job, self._options, self._servers)
        self.job, self.folder, self.state = job, past.folder, past.state
        return past

    async def aclose(self) -> None:
        try:
            async with aclosing(self._pool):
                await self._end_session("prompt_input_exit")
        finally:
            await self.connection.__aexit__()

    def _began_here(self, folder: StoredRun) -> bool:
        """From the first line alone, since most runs are no chats and some are long."""
        started = msgspec.json.decode(folder.first_line(), type=ev.Started)
        recipe = msgspec.convert(started.recipe, Recipe)
        return recipe.chat and recipe.workspace == str(self.workspace)

    def _fits(self, past: PastRun) -> bool:
        recipe = past.recipe
        return recipe.chat and recipe.workspace == str(self.workspace) and bool(past.state.prepared)

    async def _drive(self, text: str | None, watch: Watch, listener: Listener | None) -> None:
        def follow(event: ev.Event) -> None:
            if isinstance(event, ev.Started):
                self.folder = find_run(event.run_id)
            self._in_session |= isinstance(event, ev.Prepared | ev.Hooked)
            watch(event)

        past = await _at_rest(self.folder) if self.folder else None
        message = next_message(past, self.workspace, text) if past else None
        options = replace(self._leg_options(Leg(message, self._in_session, listener)), watch=follow)
        try:
            if past:
                await launch.resume(past.folder, self.job, self.connection, options)
            else:
                await launch.execute(self.job, text or "", self.connection, options)
        finally:
            await self._take_stock()

    async def _take_stock(self) -> None:
        if self.folder is None:
            return
        turns, self.state = self.state.turns, _delivered(read_run(self.folder)).state
        # Without a turn, the plan is an earlier reply's.
        self.planning &= self.state.plan is None or self.state.turns == turns
        if self.state.prepared is None:  # a hook may have refused its task, so no model may see it
            await self._end_session("other")
            self.folder, self.state = None, State()

    def _leg_options(self, leg: Leg) -> Options:
        governance = self._governance
        policy = replace(governance.policy, mode=self.mode)
        return replace(
            self._options,
            leg=leg,
            pool=self._pool,
            governance=replace(governance, policy=policy),
            permissions=replace(self._options.permissions, mode=policy.mode),
        )

    async def _end_session(self, reason: str) -> None:
        """No stage outlives a reply, so these hooks run in the workspace itself."""
        began, self._in_session = self._in_session, False
        if not (began and self.folder and self._governance.fires(HookEvent.SESSION_END)):
            return
        redactor = Redactor(self.connection.secrets)
        runner = HookRunner(
            self._governance.hooks,
            workspace=self.workspace,
            stage=None,
            exposed=(),
            spill=self.folder.path,
            base={"session_id": self.folder.id, "transcript_path": str(self.folder.transcript())},
            keys=redactor.keys,
            caller=self._pool.call,
        )
        exit = self.state.ended.exit if self.state.ended else Exit.ABORTED
        fields = {"reason": reason, "exit": exit, "permission_mode": self.mode}
        verdicts = []
        try:
            verdicts.append(await runner.fire(HookEvent.SESSION_END, fields, subject=reason))
        finally:
            verdicts.append(await runner.aclose())
        for text in (text for each in verdicts for text in (*each.messages, *each.errors)):
            self._options.operator.note("warn", "HOOK", redactor.text(encodable(text)))


async def _at_rest(folder: StoredRun) -> PastRun:
    """With a result for every call that a crash left open."""
    if folder.is_being_written:
        raise SeatrialError("CONFLICT", f"another process is driving the run `{folder.id}`")
    past = read_run(folder)
    if past.state.ended and not past.state.pending:
        return past
    await cancel_run(folder)
    return _delivered(read_run(folder))


def _delivered(past: PastRun) -> PastRun:
    """An interruption may fall between a call that the model was told of and its promotion."""
    ended, state = past.state.ended, past.state
    if not (ended and ended.exit is not Exit.WAITING and state.revision != state.promoted):
        return past
    kinds = (ev.Prompted, ev.CallFinished, ev.StopHeard, ev.Promoted)
    latest = next((event for event in reversed(past.events) if isinstance(event, kinds)), None)
    if isinstance(latest, ev.Promoted):
        return past  # the user undid it
    with suppress(SeatrialError):  # the next message tells the model what did not arrive
        apply_run(past.folder, overwrite=False)
    return read_run(past.folder)
