"""How long staging and promoting a one-file change takes in a large workspace.

    python benchmarks/staging.py [FILES]

The same `do` runs in an empty workspace and in one of FILES small files under git. The model is
scripted, so the difference is Seatrial's alone.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.scripted_model import Scripted, write

RUNS = 5


def measure(top: Path, count: int, server: Scripted) -> tuple[float, float]:
    """The medians of the time taken and of the processor time, in seconds."""
    workspace = top / str(count)
    workspace.mkdir()
    for number in range(count):
        folder = workspace / f"package{number // 1000}" / f"part{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").write_text(f"VALUE = {number}\n" * 100)
    for step in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *step], cwd=workspace, check=True)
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


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main() -> None:
    count, server = int(sys.argv[1]) if sys.argv[1:] else 20_000, Scripted()
    with tempfile.TemporaryDirectory() as name:
        os.environ["SEATRIAL_HOME"] = f"{name}/state"
        empty, full = (measure(Path(name), files, server) for files in (0, count))
    for label, few, many in zip(("clock", "processor"), empty, full, strict=True):
        print(f"{label}: empty {few:.2f} s, {count:,} files {many:.2f} s, added {many - few:.2f} s")


if __name__ == "__main__":
    main()
