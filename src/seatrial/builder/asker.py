"""Put one question to the model. All of a build's questions share one budget."""

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.checks.function import FunctionCheck
from seatrial.core.budget import Limits, Usage
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.functions import Function
from seatrial.models.address import host_of, is_loopback
from seatrial.models.connection import Connection
from seatrial.models.providers import EMBEDDED
from seatrial.prompts import prompt
from seatrial.runtime.job import BUILDER, Job, Options
from seatrial.runtime.launch import execute
from seatrial.runtime.result import Result
from seatrial.runtime.spending.purse import Purse

_GAVE_UP = (Exit.STALLED, Exit.FAILURE_STREAK, Exit.NO_ACTION)


class Unanswered(Exception):
    """The model gave no usable answer. `findings` say what was wrong with its last one."""

    def __init__(self, message: str, findings: tuple[Problem, ...] = ()) -> None:
        super().__init__(message)
        self.findings = findings


class Stopped(Exception):
    """A limit or the environment ended a question, and so the build."""

    def __init__(self, result: Result) -> None:
        self.result = result


def is_local(connection: Connection) -> bool:
    """Whether the model runs on this machine."""
    return connection.provider == EMBEDDED or is_loopback(host_of(connection.url))


class Asker:
    """`limits` hold for each question, and the `purse` for all of them together."""

    def __init__(
        self, connection: Connection, limits: Limits, purse: Purse, options: Options
    ) -> None:
        self.model, self.usage = connection.model.name, Usage()
        self.connection, self.purse = connection, purse
        self._limits, self._options = limits, purse.paying(options)

    @property
    def is_embedded(self) -> bool:
        return self.connection.provider == EMBEDDED

    async def ask(
        self,
        topic: str,
        question: str,
        schema: dict[str, Json],
        lint: Function | None = None,
        variation: int | None = None,
        specifics: str | None = None,
    ) -> Json:
        """`topic` names the prompt. What `lint` finds goes back, three times at most.

        Each question starts a new conversation, so none sees what another wrote. A prompt
        that takes `specifics` is for a strong model, which is also shown the schema.
        """
        job = Job(
            name=f"{BUILDER}{topic}",
            instructions=prompt(f"builder/{topic}", specifics=specifics),
            checker=Checker([FunctionCheck(lint)] if lint else [], schema),
            limits=self.purse.narrowed(self._limits),
            explain_output=specifics is not None,
            variation=variation,
        )
        result = await execute(job, question, self.connection, self._options)
        self.usage += result.usage
        if result.exit is Exit.COMPLETED:
            return result.output
        if result.exit in _GAVE_UP and result.problem:
            reason = result.findings[0] if result.findings else result.problem
            raise Unanswered(reason.message, result.findings)
        raise Stopped(replace(result, usage=self.usage, cost=self.purse.spent))
