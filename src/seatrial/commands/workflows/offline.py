"""`workflow simulate` and `workflow explore`. Neither needs a model or a key."""

import shlex
from pathlib import Path

from seatrial.commands.context import TOOL, Context, Failure, with_options
from seatrial.commands.workflows import parameters
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.folder.records import to_record
from seatrial.folder.workflows import load_machine, read_json
from seatrial.workflow import machine as m
from seatrial.workflow.build import events_of, find_state
from seatrial.workflow.exploration.explore import Exploration, Verdict, explore
from seatrial.workflow.findings import InvalidWorkflow, one_of
from seatrial.workflow.lint.host import Host, host_names
from seatrial.workflow.simulate import Script, Simulation, simulate


def machine_from(given: parameters.WorkflowFile) -> m.Machine:
    """A workflow that cannot be built fails with its findings."""
    try:
        return load_machine(Path(given.file), given.dialect)
    except InvalidWorkflow as error:
        raise failed_gate(given, error) from None


def command_on(given: parameters.WorkflowFile, verb: str) -> str:
    """Another command for the same workflow, which it reads in the same dialect."""
    dialect = ("--dialect", given.dialect) if given.dialect else ()
    file = ("--", given.file) if given.file.startswith("-") else (given.file,)
    return with_options(("workflow", verb, *file), *dialect)


def failed_gate(given: parameters.WorkflowFile, error: InvalidWorkflow) -> Failure:
    hint = command_on(given, "check")
    return Failure(Problem("CHECK_FAILED", str(error), hint=hint), findings=list(error.findings))


def asked_properties(given: parameters.WorkflowClaims, machine: m.Machine) -> list[m.Property]:
    """Those of the command line."""

    def state(name: str, *others: str) -> m.State:
        if found := find_state(machine.states, machine.root, name):
            return found
        fix = one_of(name, (*machine.states, *others))
        raise SeatrialError("INVALID_ARGUMENT", f"there is no state `{shorten(name, 80)}`; {fix}")

    def first(name: str) -> m.State | str:
        events = events_of(machine.states)
        if name not in events:
            return state(name, *events)
        if twin := find_state(machine.states, machine.root, name):
            fault = f"`{shorten(name, 80)}` is both a state and an event"
            fix = f"write `#{machine.root.id}.{twin.path}` for the state, or rename one of them"
            raise SeatrialError("INVALID_ARGUMENT", f"{fault}; {fix}")
        return name

    return [
        *(m.Property(m.Before(first(one), state(other))) for one, other in given.before),
        *(m.Property(m.Reachable(state(name))) for name in given.reach),
        *(m.Property(m.Never(state(name))) for name in given.never),
        *[m.Property(m.Finishes())] * given.finishes,
    ]


def worst_failure(verdicts: list[Verdict], were_asked: bool) -> Verdict | None:
    # `--before` asks only whether the order can be broken.
    fine = ("proved", "vacuous") if were_asked else ("proved",)
    failed = (verdict for verdict in verdicts if verdict.status not in fine)
    return min(failed, key=lambda each: (each.status != "broken", not each.witness), default=None)


async def simulate_one(given: parameters.WorkflowSimulate, context: Context) -> Simulation:
    machine = machine_from(given)
    try:
        script = to_record(read_json(Path(given.script)), Script) if given.script else Script()
    except ValueError as error:
        message = f"the script cannot be used: {error}"
        raise SeatrialError("INVALID_ARGUMENT", message, path=given.script) from None
    named = host_names(machine, Host(actors={*script.invokes, *script.errors}))
    if unknown := [each for each in named if each.code == "unknown-src"]:
        raise failed_gate(given, InvalidWorkflow(unknown))
    found = simulate(machine, script)
    if (why := found.problem) is None:
        return found
    if found.status != "error":
        code = why.code.upper().replace("-", "_")
        context.operator.note("warn", code, f"a run would fail: {why.message}")
        return found
    problem = Problem("CHECK_FAILED", why.message, why.path, command_on(given, "explore"))
    raise Failure(problem, cause=why.code, state=found.state, trail=found.trail)


async def explore_all(given: parameters.WorkflowExplore, context: Context) -> Exploration:
    """Claims on the command line take the place of the workflow's own."""
    machine = machine_from(given)
    asked = asked_properties(given, machine)
    found = explore(machine, asked or machine.properties, given.max_states)
    more = context.again("--max-states", str(given.max_states * 5))
    if worst := worst_failure(found.verdicts, bool(asked)):
        hint = more if worst.witness is None and not found.complete else _drawing(context)
        problem = Problem("CHECK_FAILED", f"that {worst.claim} {worst.fault}", worst.path, hint)
        raise Failure(
            problem, witness=worst.witness, complete=found.complete, verdicts=found.verdicts
        )
    for verdict in (each for each in found.verdicts if each.status == "vacuous"):
        context.operator.note("warn", "VACUOUS", f"{verdict.claim}, but {verdict.message}")
    if not found.complete:
        message = "the search stopped at its cap, so it has not seen every path"
        if not found.verdicts:  # then to see every path was all that was asked
            raise Failure(Problem("CHECK_FAILED", message, hint=more), complete=False)
        context.operator.note("warn", "CAP_REACHED", f"{message}; try `{more}`")
    return found


def _drawing(context: Context) -> str:
    """The same claims, as a picture."""
    words = list(context.without("--fields").arguments)
    words[words.index("explore")] = "draw"
    return shlex.join((TOOL, *words))
