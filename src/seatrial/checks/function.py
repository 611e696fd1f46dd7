"""A plain Python function as a check."""

import copy
import inspect
from pathlib import Path

from seatrial.actions.findings import Finding
from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.functions import Function, call_function, name_of_function

_NAMED = ("task", "workspace")


class FunctionCheck:
    """It gets the output, and `task` and `workspace` (the stage's path) if it names them.

    It passes by returning `True`, `None` or an empty list, and fails by returning `False`, a
    message or a list of messages, or by raising. A `Finding` may stand for a message.
    """

    def __init__(self, function: Function) -> None:
        self.name = name_of_function(function)
        self._function = function
        signature = inspect.signature(function)
        self._named = [name for name in _NAMED if name in signature.parameters]
        self.reads_answer = next(iter(signature.parameters), None) not in _NAMED
        self.reads_files = "workspace" in self._named
        try:
            signature.bind(*[None] * self.reads_answer, **dict.fromkeys(self._named))
        except TypeError:
            message = f"the check `{self.name}` must take the output, `task` or `workspace` only"
            raise SeatrialError("INVALID_ARGUMENT", message) from None

    async def run(self, output: Json, task: str, stage: Path | None) -> list[Problem]:
        offered = {"task": task, "workspace": stage}
        given = [copy.deepcopy(output)] * self.reads_answer
        try:
            named = {name: offered[name] for name in self._named}
            verdict = await call_function(self._function, *given, **named)
        except AssertionError as error:
            verdict = str(error) or False
        except SeatrialError:
            raise  # meant for the operator, so no edit by the model could clear it
        except Exception as error:
            reason = encodable(shorten(f"{type(error).__name__}: {error}", 400))
            return [Problem("CHECK_CRASHED", f"the check `{self.name}` raised {reason}")]
        match verdict:
            case True | None:
                return []
            case False | "":
                return [Problem("CHECK_FAILED", f"the check `{self.name}` failed")]
            case str() | Finding():
                return [_problem(verdict)]
            case list() if all(isinstance(each, str | Finding) for each in verdict):
                return list(map(_problem, verdict))
        raise SeatrialError(
            "CHECK_UNAVAILABLE",
            f"the check `{self.name}` returned a `{type(verdict).__name__}`, "
            "not a bool, a message, a list of messages or `None`",
        )


def _problem(said: str | Finding) -> Problem:
    return Problem("CHECK_FAILED", encodable(said)) if isinstance(said, str) else said.problem()
