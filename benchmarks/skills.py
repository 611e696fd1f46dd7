"""What many skills cost, and how far `skill lint` agrees with the validator `skills-ref`.

    python benchmarks/skills.py [FILE.jsonl]

Each line of FILE has the `path` and the `text` of a SKILL.md, and may have the `name` and the
`description` that it should load with. Without FILE, 444 skills are made up. No model is called.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import skills_ref
from support.skill_mutations import DISPUTED, mutated

from seatrial.skills.index import budget_for
from seatrial.skills.lint import lint_file
from seatrial.skills.skill import read_skill

RUNS, MUTATIONS, WINDOWS = 5, 3000, (32_768, 200_000)


def made_up() -> list[dict]:
    chance, rows = random.Random(1), []
    words = ["checks", "writes", "invoices", "slides", "tests", "résumés", "before", "a", "release"]
    for number in range(444):
        name, about = f"job-{number % 430}", " ".join(chance.choices(words, k=35))
        text = f"---\nname: {name}\ndescription: {about}\n---\nDo the job.\n"
        rows.append({"path": f"{name}/SKILL.md", "name": name, "description": about, "text": text})
    return rows


def put(folder: Path, text: str) -> Path:
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text.encode())
    return folder / "SKILL.md"


def seatrial(workspace: Path, *arguments: str) -> tuple[object, list[str], float, float]:
    """The data, the codes of the warnings, the time taken and the processor time."""
    home = str(workspace.parent / "home")
    env = {"PATH": os.environ["PATH"], "HOME": home, "SEATRIAL_MANAGED_DIR": home}
    command = [sys.executable, "-m", "seatrial", *arguments, "--json"]
    began, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    took, used = time.perf_counter() - began, sum(os.times()[2:4]) - used
    if done.returncode:
        sys.exit(done.stderr)
    codes = [json.loads(line)["diagnostic"]["code"] for line in done.stderr.splitlines()]
    return json.loads(done.stdout)["data"], codes, took, used


def request_bytes(workspace: Path, window: int) -> int:
    model = ("--model", "anthropic/claude-haiku-4-5", "--window", str(window))
    data = seatrial(workspace, "do", "make a poster", "--dry-run", *model)[0]
    body = json.dumps(data["request"]["body"], ensure_ascii=False, separators=(",", ":"))
    return len(body.encode())


def compare(label: str, files: list[Path]) -> None:
    refused, differences = 0, Counter()
    for file in files:
        ours = [each for each in lint_file(file) if each.severity == "error"]
        try:
            theirs = skills_ref.validate(file.parent)
        except Exception as error:
            theirs = [f"it crashes with {type(error).__name__}"]
        refused += bool(ours and theirs)
        if bool(ours) != bool(theirs):
            why = f"only lint: {ours[0].message}" if ours else f"only skills-ref: {theirs[0]}"
            differences[why.partition("\n")[0][:110]] += 1
    agreed = len(files) - differences.total()
    print(f"{label}: the same verdict on {agreed} of {len(files)}, of which both refuse {refused}")
    for why, count in differences.most_common():
        print(f"  {count}  {why}")


def main(top: Path, rows: list[dict]) -> bool:
    """Whether all skills load as they should, within the budget."""
    workspace = top / "work"
    (workspace / ".agents/skills").mkdir(parents=True)
    bare = {window: request_bytes(workspace, window) for window in WINDOWS}
    files = [
        put(workspace / ".agents/skills" / str(n) / Path(row["path"]).parent.name, row["text"])
        for n, row in enumerate(rows)
    ]
    skills = [read_skill(file, "project")[0] for file in files]
    right = sum(
        all(row.get(key) in (None, getattr(skill, key)) for key in ("name", "description"))
        for row, skill in zip(rows, skills, strict=True)
    )
    print(f"{right} of {len(rows)} load with the name and the description that are given")
    runs = [seatrial(workspace, "skill", "list") for _ in range(RUNS)]
    listed, codes, names = runs[0][0], Counter(runs[0][1]), {skill.name for skill in skills}
    print(f"{len(names)} names; `skill list` has {len(listed)}, and warns: {dict(codes)}")
    took, used = (statistics.median(run[n] for run in runs) for n in (2, 3))
    print(f"`skill list` takes {took:.2f} s, and {used:.2f} s of processor time")
    good = right == len(rows) == len(listed) + codes["SKILL_SHADOWED"]
    for window, before in bare.items():
        growth, budget = request_bytes(workspace, window) - before, budget_for(window)
        print(f"window {window:,}: the first request grows by {growth:,} of {budget:,} bytes")
        good &= 0 < growth <= budget
    compare("lint", files)
    chance, changed = random.Random(1), []
    for number in range(MUTATIONS):
        file = chance.choice(files)
        text, folder = mutated(file.read_text("utf-8"), file.parent.name, chance, DISPUTED)
        changed.append(put(top / "changed" / str(number) / folder, text))
    compare("lint, on mutations", changed)
    return good


if __name__ == "__main__":
    given = sys.argv[1:] and Path(sys.argv[1]).read_bytes().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), [json.loads(line) for line in given] or made_up()))
