"""Seeded random workflows, and scripts that take one path through them."""

import random

from seatrial import SeatrialError
from seatrial.workflow.interpreter import Interpreter

EVENTS = ["A", "B", "C", "p.q", "p"]
PATTERNS = [*EVENTS, "A", "B", "p.*", "*"]
KEYS = ["x", "y", "z"]
VALUES = [0, 1, 2, 5, "", "a", "b", True, False, None, [], {"v": 1}, {"v": 0}]


class Maker:
    """With `ours`, the machine also compares and counts, which upstream cannot."""

    def __init__(self, seed, ours=False):
        self.chance, self.ours, self.count = random.Random(seed), ours, 0

    def workflow(self):
        states = self.children(0, "compound")
        self.paths = list(self.walk(states, ""))
        for path, state in self.paths:
            self.fill(path, state)
        context = {key: self.pick([*VALUES, "{{ input.v }}", "{{ input.w }}"]) for key in KEYS}
        top = {"id": "m", "context": context, "actors": {"job": {}}}
        return top | {"initial": next(iter(states)), "states": states}

    def data(self):
        return {key: self.pick(VALUES) for key in "vw" if self.maybe(0.8)}

    def event(self):
        return {"type": self.pick(EVENTS), **self.data()}

    def pick(self, options):
        return self.chance.choice(options)

    def maybe(self, odds):
        return self.chance.random() < odds

    def children(self, depth, kind):
        states = {}
        for index in range(self.chance.randint(2, 4 if depth == 0 else 3)):
            self.count += 1
            key, roll = f"s{self.count}", self.chance.random()
            if depth < 3 and roll < (0.75 if kind == "parallel" else 0.4 - depth * 0.1):
                if self.maybe(0.35):
                    states[key] = {
                        "type": "parallel",
                        "states": self.children(depth + 1, "parallel"),
                    }
                else:
                    inner = self.children(depth + 1, "compound")
                    states[key] = {"initial": next(iter(inner)), "states": inner}
            elif roll > 0.8 and index:
                states[key] = {"type": "final" if kind == "parallel" or roll > 0.86 else "choice"}
            else:
                states[key] = {}
        return states

    def walk(self, states, prefix):
        for key, state in states.items():
            yield prefix + key, state
            yield from self.walk(state.get("states", {}), f"{prefix}{key}.")

    def fill(self, path, state):
        for key in ("entry", "exit"):
            if self.maybe(0.6):
                state[key] = self.actions(f"{key} {path}")
        if state.get("type") == "final":
            if self.maybe(0.7):
                state["output"] = self.value()
        elif state.get("type") == "choice":
            branches = [{"guard": self.guard(), "target": self.target(path)} for _ in range(2)]
            state["choice"] = [*branches, {"target": self.target(path), "assign": self.patch()}]
        else:
            keys = self.chance.sample(PATTERNS, self.chance.randint(1, 3))
            state["on"] = {key: self.transitions(path) for key in keys}
            if self.maybe(0.12):
                state["always"] = self.transition(path) | {"guard": self.guard()}
            if "states" in state and self.maybe(0.7):
                state["onDone"] = self.transitions(path)
            if self.maybe(0.15):
                state["after"] = {self.pick(["100", "2s", "PT1M"]): self.transitions(path)}
            if self.maybe(0.15):
                ways = {"onDone": self.transitions(path), "onError": self.transitions(path)}
                state["invoke"] = {"src": "job", "input": self.value(), **ways}

    def transitions(self, path):
        return [self.transition(path) for _ in range(self.pick([1, 1, 2]))]

    def transition(self, path):
        made = {"target": self.target(path)} if self.maybe(0.88) else {}
        made |= {"reenter": True} if self.maybe(0.2) else {}
        made |= {"guard": self.guard()} if self.maybe(0.35) else {}
        made |= {"assign": self.patch()} if self.maybe(0.4) else {}
        return made | ({"actions": self.actions(f"from {path}")} if self.maybe(0.4) else {})

    def target(self, path):
        parent = path.rpartition(".")[0]
        siblings = [p.rpartition(".")[2] for p, _ in self.paths if p.rpartition(".")[0] == parent]
        inner = [p.removeprefix(path) for p, _ in self.paths if p.startswith(f"{path}.")]
        parallel = [(p, state) for p, state in self.paths if state.get("type") == "parallel"]
        if parallel and self.maybe(0.05):
            top, state = self.pick(parallel)
            regions = (f"{top}.{key}" for key in state["states"])
            within = ([p for p, _ in self.paths if f"{p}.".startswith(f"{r}.")] for r in regions)
            return [f"#m.{self.pick(paths)}" for paths in within]
        if self.maybe(0.25):
            return f"#m.{self.pick(self.paths)[0]}"
        return self.pick(inner if inner and self.maybe(0.3) else siblings)

    def place(self):
        events = ["event.v", "event.w", "event.output", "event.output.v"]
        return self.pick([*(f"context.{key}" for key in KEYS * 2), "context.x.v", *events])

    def guard(self, depth=0):
        if self.maybe(0.08):
            return "named"
        if not self.ours or self.maybe(0.4):
            return f"{{{{ {self.place()} }}}}"
        if depth < 2 and self.maybe(0.3):
            parts = [self.guard(depth + 1), self.guard(depth + 1)]
            return self.pick([{"all": parts}, {"any": parts}, {"not": parts[0]}])
        op = self.pick(["==", "!=", "<", "<=", ">", ">="])
        value = self.pick([0, 1, 2, 3.5, *(["a", True, None] if op in ("==", "!=") else [])])
        return {"path": self.place(), "op": op, "value": value}

    def value(self):
        template = f"{{{{ {self.place()} }}}}"
        return self.pick([self.pick(VALUES), template, template, {"v": template}, [template]])

    def patch(self):
        return {key: self.value() for key in self.chance.sample(KEYS, self.pick([1, 1, 2]))}

    def actions(self, label):
        seen = {key: f"{{{{ context.{key} }}}}" for key in KEYS}
        made = [{"emit": {"type": label, "on": "{{ event.type }}", **seen}}]
        made += [{"assign": self.patch()}] * self.maybe(0.3)
        return made + [{"increment": self.pick(KEYS)}] * (self.ours and self.maybe(0.1))


def walk(machine, maker):
    """The snapshots of one random run."""
    interpreter = Interpreter(machine, lambda *_: maker.maybe(0.5))
    try:
        yield (now := interpreter.start(maker.data()))
        for _ in range(15):
            shortest = (a for a in now.timers if len(a.timer.state.timers) == 1)
            if now.is_done:
                return
            if now.timers and maker.maybe(0.3):
                now = interpreter.fire(now, maker.pick(list(shortest)))
            elif now.running:
                settle = interpreter.finish if maker.maybe(0.8) else interpreter.fail
                now = settle(now, maker.pick(list(now.running.values())), maker.data())
            elif interpreter.accepts(now, event := maker.event()):
                now = interpreter.send(now, event)
            yield now
    except SeatrialError:
        return
