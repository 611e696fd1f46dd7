"""A worker's log: the command's own diagnostics, from any thread."""

import threading

from seatrial.core.operator import Level, Operator

_TURNS = threading.Lock()


class Log(Operator):
    """Agrees to nothing. A message about a run starts with `run=ID`."""

    def __init__(self, operator: Operator, prefix: str = "") -> None:
        self._operator, self._prefix = operator, prefix

    def about(self, run_id: str) -> "Log":
        return Log(self._operator, f"run={run_id} ")

    def note(self, level: Level, code: str, message: str) -> None:
        with _TURNS:
            self._operator.note(level, code, self._prefix + message)
