"""Measure how a turn's cost grows over a long run, and how long that run takes to resume.

    python benchmarks/long_run.py [--turns 2000]

The agent and the scripted server are those of `peers/`: each turn adds a result of 2 KB. The
window is so large that nothing is trimmed. The run stops at its cap on turns, and a fresh process
resumes it, sends the whole history and gets the answer. It needs Linux, and no key.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent / "peers"))

import workload
from probe import peak_rss_mb

WINDOW = 100_000_000
ROWS = (8, 4, 2, 1)  # a row is at the run's length divided by one of these
RESUMES = 5


def drive(url: str, turns: int, run_id: str = "") -> dict:
    """Run or resume the agent in this process. The tool notes the cost so far at each turn."""
    from seatrial import Agent, Limits, Model

    readings = []

    def fetch_record(id: int) -> str:
        """Return the text of one record."""
        readings.append((time.process_time(), peak_rss_mb()))
        return workload.fetch_record(id)

    model = Model("gpt-4.1", base_url=url, api_key=workload.API_KEY, window=WINDOW)
    limits = Limits(turns=turns, usd=None)
    agent = Agent(workload.INSTRUCTIONS, model=model, tools=[fetch_record], limits=limits)
    began = time.perf_counter()
    result = agent.resume_sync(run_id) if run_id else agent.run_sync("Start job-1-now.")
    seconds = time.perf_counter() - began
    return {"run_id": result.run_id, "exit": result.exit, "seconds": seconds, "readings": readings}


def in_a_process(home: str, exit: str, *arguments: object) -> dict:
    command = [sys.executable, __file__, "--drive", json.dumps(arguments)]
    began = time.perf_counter()
    output = subprocess.check_output(command, env=os.environ | {"SEATRIAL_HOME": home}, cwd=home)
    report = json.loads(output) | {"process_seconds": time.perf_counter() - began}
    if report["exit"] != exit:
        sys.exit(f"the run ended with {report['exit']}, not with {exit}")
    return report


def measure(turns: int) -> None:
    from launch import print_header, print_row
    from server import MockServer, Script

    script, resumes = Script(turns), []
    url = MockServer().add(script)
    with tempfile.TemporaryDirectory() as home:
        first = in_a_process(home, "max_turns", url, turns)
        (journal,) = Path(home).rglob("journal.jsonl")
        stopped = journal.read_bytes()
        for _ in range(RESUMES):
            journal.write_bytes(stopped)
            resumes.append(in_a_process(home, "completed", url, turns + 1, first["run_id"]))
    seen, (cpu, memory) = script.jobs[1], zip(*first["readings"], strict=True)
    if seen.results_seen != turns - 1 + RESUMES:
        sys.exit("a request lacked the latest result")
    print_header("turn", "request, MB", "CPU ms a turn", "memory gained since turn 1, MB")
    for turn in (turns // divisor for divisor in ROWS):
        recent = median(cpu[n] - cpu[n - 1] for n in range(turn - turn // 10, turn))
        size, gained = seen.sizes[turn - 1] / 2**20, memory[turn - 1] - memory[0]
        print_row([turn, f"{size:.2f}", f"{1000 * recent:.2f}", f"{gained:.1f}"])
    call, whole = (median(r[key] for r in resumes) for key in ("seconds", "process_seconds"))
    print(f"\nResuming {len(stopped) / 2**20:.1f} MB of journal took {call:.2f} s,", end=" ")
    print(f"or {whole:.2f} s with the start and exit of Python.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--drive", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.drive:
        print(json.dumps(drive(*options.drive)))
    elif options.turns < 10 * max(ROWS):
        parser.error(f"--turns must be at least {10 * max(ROWS)}")
    else:
        measure(options.turns)


if __name__ == "__main__":
    main()
