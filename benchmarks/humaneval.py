"""Does a gate pay? Try an agent on HumanEval with and without its docstring examples as a check.

    pip install --no-deps human-eval==1.0.3
    python benchmarks/humaneval.py --model local

The cases are the first 40 problems whose examples pass on the canonical solution, and their hidden
tests are the truth. Both arms have the same instructions. The embedded model samples greedily from
a fixed seed. Further arguments go to `trial`, and a run that is cut short goes on where it stopped.

HumanEval is by Chen et al. (OpenAI, 2021; MIT). Its data stays in its package.
"""

import json
import runpy
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from human_eval.data import read_problems

PROBLEMS = 40
AGENT = Path(__file__).with_suffix("")
GATE = runpy.run_path(str(AGENT / "checks" / "examples.py"))
HIDDEN = """import json, os
from examples import program

given = json.load(open(os.environ["SEATRIAL_ANSWER"]))
exec(program(given["input"], given["output"] or "") + open("tests.txt").read(), {"__name__": "t"})
"""


def has_true_examples(problem):
    task = problem["prompt"]
    try:
        shown = GATE["examples"](task)
    except ValueError:  # a docstring that doctest cannot read
        return False
    return shown and not any(GATE["faults"](task, task + problem["canonical_solution"]))


def case_of(problem):
    files = {
        "hidden.py": HIDDEN,
        "examples.py": (AGENT / "checks" / "examples.py").read_text(),
        "tests.txt": f"\n{problem['test']}\ncheck({problem['entry_point']})\n",
    }
    return {
        "input": problem["prompt"],
        "reference": {"output": problem["prompt"] + problem["canonical_solution"]},
        "truth": {"run": "python3 hidden.py", "files": files, "timeout": 30},
        "author": "HumanEval",
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(AGENT, Path(name) / "humaneval"))
        (folder / "cases").mkdir()
        for problem in islice(filter(has_true_examples, read_problems().values()), PROBLEMS):
            number = int(problem["task_id"].rpartition("/")[2])
            (folder / "cases" / f"{number:03}.json").write_text(json.dumps(case_of(problem)))
        command = [sys.executable, "-m", "seatrial", "trial", folder, "--json", *sys.argv[1:]]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        return done.returncode
    trial = json.loads(done.stdout)["data"]
    for attempt in trial.get("attempts", ()):
        if attempt["mark"] != "right" or attempt["turns"] > 1:
            print(attempt["arm"], attempt["case"], attempt["mark"], f"({attempt['turns']} turns)")
    print(f"\n{'':20}  right  refused  wrong but delivered  seconds")
    for score in trial.get("scores", ()):
        right, refused, wrong = (score[mark]["count"] for mark in ("right", "refused", "wrong"))
        title = f"{score['arm']}, {score['model']}"
        print(f"{title:20}  {right:5}  {refused:7}  {wrong:19}  {score['seconds']:7.0f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
