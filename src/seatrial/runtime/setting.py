"""What is fixed for as long as one process drives a run."""

from msgspec import Struct

from seatrial.core import events as ev
from seatrial.core.state import State
from seatrial.mcp_client.pool import Pool
from seatrial.runtime.calls.moved import Places
from seatrial.runtime.job import Job, Options
from seatrial.runtime.rights.governance import Governance
from seatrial.store.interface import StoredRun


class Setting(Struct, frozen=True):
    """`keys` are hidden from the model."""

    started: ev.Started
    job: Job
    options: Options
    governance: Governance
    folder: StoredRun
    keys: tuple[str, ...]
    pool: Pool
    earlier: Places = Places()

    def task(self, state: State) -> str:
        """In a chat, the newest message."""
        if state.unheard:
            return state.unheard.text
        return state.history[state.task_place].text if state.task_place else self.started.task
