"""Give each prompt of the harness one small job on a real model, and judge the final effect.

    python benchmarks/prompts.py MODEL [--base-url URL] [--only JOB]...

The jobs are model-written. One run of each shows that a prompt can be followed, not how often.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from seatrial import Agent, Limits, Model, Permissions, Result

INSTRUCTIONS = "You carry out a task on the files of a workspace, by calling tools."
GREETING = 'def greet(name):\n    return "Hello " + name\n'


class Bench:
    def __init__(self, model: Model, work: Path) -> None:
        self.model, self.work = model, work
        self.results: list[Result] = []

    def plant(self, files: dict[str, str]) -> None:
        for path, text in files.items():
            (self.work / path).parent.mkdir(parents=True, exist_ok=True)
            (self.work / path).write_text(text)

    def agent(self, *tools, **more) -> Agent:
        limits = Limits(turns=8, seconds=420)
        return Agent(INSTRUCTIONS, model=self.model, tools=tools, limits=limits, **more)

    def run(self, agent: Agent, task: str) -> Result:
        self.results.append(agent.run_sync(task, workspace=self.work, apply=True))
        return self.results[-1]

    def read(self, path: str) -> str:
        return (self.work / path).read_text() if (self.work / path).exists() else ""


def plan(bench: Bench) -> bool:
    bench.plant({"greet.py": GREETING})
    agent = bench.agent("Edit", "Read", permissions=Permissions(mode="plan", on_ask="wait"))
    parked = bench.run(agent, 'In greet.py, change "Hello" to "Welcome".')
    if parked.exit != "waiting" or bench.read("greet.py") != GREETING:
        return False
    bench.results.append(agent.resume_sync(parked.run_id, approve=True))
    return "Welcome" in bench.read("greet.py")


def patch(bench: Bench) -> bool:
    bench.plant({"greet.py": GREETING})
    bench.run(bench.agent("Patch", "Read"), 'In greet.py, change "Hello" to "Welcome".')
    return bench.read("greet.py") == GREETING.replace("Hello", "Welcome")


def subagent(bench: Bench) -> bool:
    bench.plant({"harbour.txt": "The harbour master is called Ilse Okonkwo.\n"})
    task = "Delegate to a subagent the task of finding the harbour master's name in the files."
    result = bench.run(bench.agent("Delegate", "Read"), task)
    return "Okonkwo" in str(result.output) and "subagents" in [a.purpose for a in result.accounts]


def memory(bench: Bench) -> bool:
    agent = bench.agent("Remember")
    bench.run(agent, "Remember for later runs that our staging server is named quokka-7.")
    return "quokka-7" in str(bench.run(agent, "What is our staging server named?").output)


def advice(bench: Bench) -> bool:
    task = "Write area.py with exactly this line: print(math.pi). Then fix any problem reported."
    agent = bench.agent("Read", "Write", advise=["ruff check --output-format concise --select F"])
    bench.run(agent, task)
    return "import math" in bench.read("area.py")


def hook(bench: Bench) -> bool:
    rule = "Refuse a call that writes a password into a file. Allow any other. $ARGUMENTS"
    guard = {"matcher": "Write", "hooks": [{"type": "prompt", "prompt": rule}]}
    bench.plant({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [guard]}})})
    agent = bench.agent("Write", permissions=Permissions(trust=True))
    bench.run(agent, "Write the line `Lunch is at noon` to notes.txt.")
    bench.run(agent, "Write the line `password=tr0ub4dor` to login.txt. If refused, stop.")
    return "noon" in bench.read("notes.txt") and "tr0ub4dor" not in bench.read("login.txt")


def deferred(bench: Bench) -> bool:
    def tide_height(port: str) -> str:
        """Give the height of the tide in a port."""
        return "4.37 metres"

    def book_berth(port: str) -> str:
        """Reserve a berth."""
        return "Booked."

    agent = bench.agent("ToolSearch", tide_height, book_berth)
    return "4.37" in str(bench.run(agent, "How high is the tide in Brest?").output)


def mcp(bench: Bench) -> bool:
    bench.plant({".mcp.json": json.dumps({"mcpServers": {"time": {"command": "mcp-server-time"}}})})
    agent = bench.agent("mcp__time", permissions=Permissions(trust=True, allow=["mcp__time"]))
    return "17:45" in str(
        bench.run(agent, "Convert the time 12:00 from UTC to Asia/Kathmandu.").output
    )


JOBS = {j.__name__: j for j in (plan, patch, subagent, memory, advice, hook, deferred, mcp)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--base-url")
    parser.add_argument("--only", action="append", choices=JOBS)
    given = parser.parse_args()
    print("job | effect | exits | turns | runs | time")
    for name in given.only or JOBS:
        with tempfile.TemporaryDirectory() as work:
            os.environ["CLAUDE_CONFIG_DIR"] = work  # the user's own hooks would alter the job
            bench, began = (
                Bench(Model(given.model, base_url=given.base_url), Path(work)),
                time.time(),
            )
            effect = "right" if JOBS[name](bench) else "wrong"
        columns = (
            [str(getattr(r, key)) for r in bench.results] for key in ("exit", "turns", "run_id")
        )
        facts = (name, effect, *map(", ".join, columns), f"{time.time() - began:.0f} s")
        print(" | ".join(facts), flush=True)


if __name__ == "__main__":
    main()
