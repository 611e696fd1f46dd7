"""Time exploration: a proof about 200 states with loops, and the rate on a large search.

    python benchmarks/exploration.py

Each time is the median of five, and includes validating and building the document.
"""

import statistics
import time

from seatrial.folder.workflows import machine_of
from seatrial.workflow.exploration.explore import explore

LARGE = {"path": "context.amount", "op": ">", "value": 100}


def pipeline(stages: int) -> dict:
    """Each stage is a request with a bounded retry, a choice, and a review that may go back."""
    states = {}
    for n in range(stages):
        following = f"work{n + 1}" if n + 1 < stages else "route"
        retry = {"guard": {"path": "context.tries", "op": "<", "value": 3}, "target": f"wait{n}"}
        result = {f"ok{n}": "{{ event.output.ok }}", "tries": 0}
        ways = {"onDone": {"target": f"judge{n}", "assign": result}}
        ways["onError"] = [retry | {"actions": {"increment": "tries"}}, {"target": "failed"}]
        good = {"guard": f"{{{{ context.ok{n} }}}}", "target": following}
        states |= {
            f"work{n}": {"invoke": {"src": "job", **ways}},
            f"wait{n}": {"after": {"1s": {"target": f"work{n}"}}},
            f"judge{n}": {"type": "choice", "choice": [good, {"target": f"review{n}"}]},
            f"review{n}": {
                "on": {"BACK": {"target": f"work{n // 2}"}, "ON": {"target": following}}
            },
        }
    routes = [{"guard": LARGE, "target": "approval"}, {"target": "paid"}]
    states |= {
        "route": {"type": "choice", "choice": routes},
        "approval": {"on": {"APPROVE": {"target": "paid"}, "AGAIN": {"target": "work0"}}},
        "paid": {"type": "final"},
        "failed": {"type": "final"},
    }
    return {
        "context": {"amount": "{{ input.amount }}", "tries": 0},
        "actors": {"job": {}},
        "initial": "work0",
        "states": states,
        "properties": [{"before": ["APPROVE", "paid"], "when": LARGE}, {"finishes": True}],
    }


def regions(count: int, length: int) -> dict:
    """Regions that move independently, so every combination of their states is one to visit."""

    def region(name: str) -> dict:
        ways = (
            {"onDone": {"target": f"s{n + 1}"}, "onError": {"target": "s0", "reenter": True}}
            for n in range(length)
        )
        states = {f"s{n}": {"invoke": {"src": "job", **way}} for n, way in enumerate(ways)}
        return {"initial": "s0", "states": states | {f"s{length}": {"type": "final"}}}

    inner = {f"r{n}": region(f"r{n}") for n in range(count)}
    states = {"all": {"type": "parallel", "states": inner, "onDone": {"target": "end"}}}
    return {
        "actors": {"job": {}},
        "initial": "all",
        "states": states | {"end": {"type": "final"}},
        "properties": [{"before": [f"all.r0.s{length}", "end"]}],
    }


def counters(limit: int) -> dict:
    """Few states, and many values."""

    def count(key: str) -> dict:
        guard = {"path": f"context.{key}", "op": "<", "value": limit}
        return {"guard": guard, "actions": {"increment": key}}

    handlers = {key.upper(): count(key) for key in "abc"} | {"STOP": {"target": "end"}}
    return {
        "context": dict.fromkeys("abc", 0),
        "initial": "counting",
        "states": {"counting": {"on": handlers}, "end": {"type": "final"}},
        "properties": [{"never": "end", "when": {"path": "context.a", "op": ">", "value": limit}}],
    }


def main() -> None:
    print("machine | its states | visited | seconds | visited a second | verdicts")
    machines = {"pipeline": pipeline(49), "counters": counters(40), "regions": regions(3, 24)}
    for name, document in machines.items():
        times = []
        for _ in range(5):
            began = time.perf_counter()
            machine = machine_of(document)
            found = explore(machine, machine.properties)
            times.append(time.perf_counter() - began)
        seconds, verdicts = statistics.median(times), [each.status for each in found.verdicts]
        facts = (len(machine.states), found.states, f"{seconds:.2f}", round(found.states / seconds))
        print(name, *facts, ", ".join(verdicts), sep=" | ")


if __name__ == "__main__":
    main()
