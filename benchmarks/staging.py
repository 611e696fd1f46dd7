"""How long staging and promoting a one-file change takes in a large workspace.

    python benchmarks/staging.py [FILES]

The same `do` runs in an empty workspace and in one of FILES small files under git. The model is
scripted, so the difference is Seatrial's alone. Then a change to many files is applied and undone.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.scripted_model import Scripted, bash, write

RUNS = 5
MOVED = 3000


def project(workspace: Path, count: int) -> Path:
    workspace.mkdir()
    for number in range(count):
        folder = workspace / f"package{number // 1000}" / f"part{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").write_text(f"VALUE = {number}\n" * 100)
    for step in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *step], cwd=workspace, check=True)
    return workspace


def measure(top: Path, count: int, server: Scripted) -> tuple[float, float]:
    """The medians of the time taken and of the processor time, in seconds."""
    workspace = project(top / str(count), count)
    times, costs = [], []
    for run in range(RUNS):
        server.plays(write(f"new{run}.txt", "x"), "Done.")
        command = [sys.executable, "-m", "seatrial", "do", "add it", *server.options]
        command += ["--check", f"test -e new{run}.txt"]
        began, spent = time.monotonic(), children_seconds()
        subprocess.run(command, cwd=workspace, check=True, capture_output=True)
        times.append(time.monotonic() - began)
        costs.append(children_seconds() - spent)
    return statistics.median(times), statistics.median(costs)


def measure_moves(top: Path, server: Scripted) -> tuple[float, float]:
    """The medians for `runs apply` and `runs undo` of a change to every file, in seconds."""
    workspace, seatrial = project(top / "moved", MOVED), [sys.executable, "-m", "seatrial"]
    server.plays(bash("sed -i s/VALUE/NUMBER/ */*/*.py"), "Done.")
    command = [*seatrial, "do", "rename it", *server.options]
    waiting = subprocess.run(command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True)
    run_id = json.loads(waiting.stderr.splitlines()[-1])["error"]["run_id"]
    times = []
    for verb in ("apply", "undo") * RUNS:
        began = time.monotonic()
        done = subprocess.run([*seatrial, "runs", verb, run_id], check=True, capture_output=True)
        times.append(time.monotonic() - began)
        assert len(json.loads(done.stdout)["data"]["changed"]) == MOVED
    return statistics.median(times[::2]), statistics.median(times[1::2])


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main() -> None:
    count, server = int(sys.argv[1]) if sys.argv[1:] else 20_000, Scripted()
    with tempfile.TemporaryDirectory() as name:
        os.environ["SEATRIAL_HOME"] = f"{name}/state"
        empty, full = (measure(Path(name), files, server) for files in (0, count))
        applied, undone = measure_moves(Path(name), server)
    for label, few, many in zip(("clock", "processor"), empty, full, strict=True):
        print(f"{label}: empty {few:.2f} s, {count:,} files {many:.2f} s, added {many - few:.2f} s")
    print(f"{MOVED:,} changed files: apply {applied:.2f} s, undo {undone:.2f} s")


if __name__ == "__main__":
    main()
