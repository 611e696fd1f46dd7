"""What the commands that call a model share: the model, the limits, and a run's failure."""

from pathlib import Path

from msgspec.structs import replace

from seatrial.commands.context import Context, Failure
from seatrial.commands.parameters import ModelParameters
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.models.connection import Connection
from seatrial.models.model import Model, chosen_by_environment, default_name
from seatrial.runtime.result import Result


def connect(given: ModelParameters, own: str | None, context: Context) -> Connection:
    """Naming the embedded model agrees to its download. A folder that names it does not."""
    folders = [Path(given.workspace), Path()]
    named = chosen_by_environment() if given.model is None else given.model
    if given.base_url and named is None:
        raise SeatrialError(
            "MISSING_ARGUMENT", "`--base-url` needs `--model`, the model's name there"
        )
    name = default_name(own, folders) if named is None else named
    model = Model(name, base_url=given.base_url, api=given.api)
    return Connection(model, folders, context.operator, agreed=given.yes or named is not None)


def limits(given: ModelParameters, own: Limits) -> Limits:
    return Limits(
        turns=own.turns if given.max_turns is None else given.max_turns,
        usd=own.usd if given.max_usd is None else given.max_usd,
    )


def run_failure(result: Result, context: Context) -> Failure:
    assert result.problem, "the run completed"
    problem = result.problem
    if problem.code == "CONSENT_REQUIRED":
        hint = context.again("--yes")
    elif result.exit is Exit.WAITING and problem.code != "CONFLICT":
        hint = f"seatrial runs apply {result.run_id}"
    else:
        hint = (
            problem.hint or f"seatrial runs {'diff' if result.pending else 'show'} {result.run_id}"
        )
    return Failure(
        replace(problem, hint=hint),
        result.exit,
        run_id=result.run_id,
        turns=result.turns,
        usage=result.usage,
        cost=result.cost,
        output=result.output,
        findings=result.findings or None,
        changed=result.changed or None,
        pending=result.pending or None,
        stage=result.stage,
    )
