"""Take contestants through cases, under one budget, and mark what they deliver."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.core.exits import Exit
from seatrial.core.findings import in_a_line
from seatrial.core.text import encodable
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job, Options
from seatrial.runtime.result import Result
from seatrial.runtime.spending.purse import Purse
from seatrial.trial.arms import Contestant, Done
from seatrial.trial.logbook import Page
from seatrial.trial.marking import mark
from seatrial.trial.scores import Arm, Attempt

_ENVIRONMENT = (Exit.PRECONDITION_FAILED, Exit.AUTHORLESS_FAILURE, Exit.MODEL_ERROR, Exit.ABORTED)


class Interrupted(Exception):
    """A run ended for a reason that says nothing about the agent, so it gets no mark."""

    def __init__(self, result: Result) -> None:
        self.result = result


@dataclass(frozen=True, kw_only=True)
class Course:
    """`judge` is the agent's job, whose checks mark every arm. `jobs` attempts run at once."""

    judge: Job
    options: Options
    purse: Purse
    jobs: int
    tell: Callable[[Attempt], None]

    async def take(
        self,
        contestants: Sequence[Contestant],
        cases: Mapping[str, fmt.Case],
        page: Page[Attempt],
    ) -> list[Attempt]:
        """Raises `Interrupted`, or `SeatrialError` once the purse is empty.

        An attempt that is on the `page` is not made again, and each new one is added to it.
        One contestant takes all cases before the next, which keeps a server's prompt cache warm.
        """
        known = {(each.model, each.arm, each.case): each for each in page.read()}
        order = {(c.connection.model.name, c.arm, name): c for c in contestants for name in cases}
        waiting = (key for key in order if key not in known)
        faults: list[Exception] = []

        async def work(keys: Iterator[tuple[str, Arm, str]]) -> None:
            """After a fault nothing more starts, and what is under way is paid for, so it ends."""
            try:
                while not faults and (key := next(keys, None)):
                    known[key] = await self._attempt(order[key], key[2], cases[key[2]])
                    page.add(known[key])
                    self.tell(known[key])
            except Exception as error:
                faults.append(error)

        async with asyncio.TaskGroup() as group:
            for _ in range(self.jobs):
                group.create_task(work(waiting))
        if faults:
            raise faults[0]
        return [known[key] for key in order]

    async def _attempt(self, contestant: Contestant, name: str, case: fmt.Case) -> Attempt:
        self.purse.require_some()
        limits = self.purse.narrowed(contestant.job.limits)
        done = await contestant.attempt(case, limits, self.purse.paying(self.options))
        result = done.result
        if result.exit in (Exit.COST_LIMIT, Exit.TIME_LIMIT, *_ENVIRONMENT):
            self.purse.require_some()
        if result.exit in _ENVIRONMENT:
            raise Interrupted(result)
        attempt = _unmarked(contestant, name, done)
        if result.exit is not Exit.COMPLETED:
            reason = result.findings[0] if result.findings else result.problem
            return replace(attempt, why=reason and in_a_line(reason))
        marked = await mark(done.work, case, self.judge)
        return replace(
            attempt,
            mark="wrong" if marked.fault else "right",
            basis=marked.basis,
            why=marked.fault and encodable(marked.fault),
            uncompared=marked.uncompared,
            output=result.output,
        )


def _unmarked(contestant: Contestant, name: str, done: Done) -> Attempt:
    return Attempt(
        case=name,
        model=contestant.connection.model.name,
        arm=contestant.arm,
        mark="refused",
        exit=done.result.exit.value,
        run_id=done.result.run_id,
        turns=done.result.turns,
        seconds=round(done.seconds, 2),
        cost=done.result.cost,
        changed=done.result.changed,
    )
