"""Step seeded random machines here and on real xstate, and count those that differ.

    npm install --prefix benchmarks/xstate && python benchmarks/xstate/compare.py [COUNT]

After each move it compares the state, the context, the output, every emitted event in order, the
running invokes with their inputs, and the timers. An error has to come at the same move.
"""

import json
import runpy
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from seatrial import SeatrialError
from seatrial.folder.workflows import machine_of
from seatrial.workflow.interpreter import Armed, Interpreter, Snapshot
from seatrial.workflow.values import MISSING

HERE = Path(__file__).resolve().parent
Maker = runpy.run_path(str(HERE.parents[1] / "tests/support/random_workflows.py"))["Maker"]
KINDS = ["event", "event", "timer", "done", "done", "error"]
MOVES = 25


def make_case(seed: int) -> dict:
    maker = Maker(seed)
    case = {"workflow": maker.workflow(), "input": maker.data(), "named": maker.maybe(0.5)}
    kinds = ((maker.pick(KINDS), maker.chance.randrange(9)) for _ in range(MOVES))
    moves = [{"kind": k, "n": n, "data": maker.data(), "event": maker.event()} for k, n in kinds]
    return case | {"moves": moves}


def label(armed: Armed) -> str:
    return f"{armed.timer.state.id} {armed.timer.delay}"


def seen(now: Snapshot) -> dict:
    def listed(value: object) -> list:
        return [None if value is MISSING else value]

    return {
        "state": now.configuration.value,
        "context": now.context,
        "done": now.is_done,
        "output": listed(now.output),
        "running": {id: listed(job.input) for id, job in now.running.items()},
        "timers": sorted(map(label, now.timers)),
        "emits": [effect.event for effect in now.effects],
    }


def walk(case: dict) -> Iterator[object]:
    interpreter = Interpreter(machine_of(case["workflow"]), lambda *_: case["named"])
    settlers = {"done": interpreter.finish, "error": interpreter.fail}
    try:
        yield seen(now := interpreter.start(case["input"]))
        for move in case["moves"]:
            ids, timers, n = sorted(now.running), sorted(now.timers, key=label), move["n"]
            if now.is_done:
                return
            if move["kind"] == "timer" and timers:
                now = interpreter.fire(now, timers[n % len(timers)])
            elif move["kind"] in settlers and ids:
                now = settlers[move["kind"]](now, now.running[ids[n % len(ids)]], move["data"])
            elif interpreter.accepts(now, move["event"]):
                now = interpreter.send(now, move["event"])
            else:
                yield "refused"
                continue
            yield seen(now)
    except SeatrialError:
        yield "threw"


def main() -> int:
    cases = [make_case(seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 1000)]
    lines = "\n".join(map(json.dumps, cases))
    output = subprocess.check_output(["node", HERE / "walk.mjs"], input=lines, text=True)
    differing, moves = [], Counter[str]()
    for seed, (case, line) in enumerate(zip(cases, output.splitlines(), strict=True)):
        ours = list(walk(case))
        moves.update(step if isinstance(step, str) else "taken" for step in ours)
        if json.dumps(ours, sort_keys=True) != json.dumps(json.loads(line), sort_keys=True):
            differing.append(seed)
    print(f"{len(cases) - len(differing)} of {len(cases)} agree; moves: {dict(moves)}")
    print(f"seeds that differ: {differing}")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
