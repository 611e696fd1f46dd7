"""Put one question to the model. All of a build's questions share one budget."""

import time

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.checks.function import FunctionCheck
from seatrial.core.budget import Cost, Limits, Usage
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


class Asker:
    """The caps on cost and time cover all questions together, `limits.turns` each one."""

    def __init__(self, connection: Connection, limits: Limits, options: Options) -> None:
        self.model = connection.model.name
        self.usage, self.cost = Usage(), Cost()
        self._connection, self._limits, self._options = connection, limits, options
        self._began = time.monotonic()

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_local(self) -> bool:
        """Whether the model runs on this machine."""
        connection = self._connection
        return connection.provider == EMBEDDED or is_loopback(host_of(connection.url))

    @property
    def is_embedded(self) -> bool:
        return self._connection.provider == EMBEDDED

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
        limits = self._limits
        if limits.usd is not None:  # the run before ended if it went over, so some is left
            limits = replace(limits, usd=max(limits.usd - self.cost.usd, 1e-9))
        if limits.seconds is not None:
            limits = replace(limits, seconds=max(limits.seconds - self._elapsed(), 1e-9))
        job = Job(
            name=f"{BUILDER}{topic}",
            instructions=prompt(f"builder/{topic}", specifics=specifics),
            checker=Checker([FunctionCheck(lint)] if lint else [], schema),
            limits=limits,
            explain_output=specifics is not None,
            variation=variation,
        )
        result = await execute(job, question, self._connection, self._options)
        self.usage, self.cost = self.usage + result.usage, self.cost + result.cost
        if result.exit is Exit.COMPLETED:
            return result.output
        if result.exit in _GAVE_UP and result.problem:
            reason = result.findings[0] if result.findings else result.problem
            raise Unanswered(reason.message, result.findings)
        raise Stopped(replace(result, usage=self.usage, cost=self.cost))
