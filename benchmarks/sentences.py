"""Build an agent from each sentence of a file with the real CLI, and ask it one new input.

    python benchmarks/sentences.py benchmarks/sentences.json --model local

Each entry lists the wanted fields in the sentence's order, since a model names them as it likes.
`options` is a field's closed list, if the sentence gives one. `value` is the right answer, or
`contains` a word that a free text must have. Further arguments go to `new` and to `run`.
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path


def seatrial(*arguments):
    began = time.monotonic()
    command = [sys.executable, "-m", "seatrial", *map(str, arguments), *sys.argv[2:], "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    envelope = json.loads(done.stderr.splitlines()[-1] if done.returncode else done.stdout)
    return envelope.get("data"), envelope.get("error"), round(time.monotonic() - began)


def folded(value):
    if isinstance(value, list):
        return sorted(map(folded, value))
    return value.casefold() if isinstance(value, str) else value


def is_right(value, wanted):
    if "contains" in wanted:
        return wanted["contains"].casefold() in str(value).casefold()
    return folded(value) == folded(wanted["value"])


def attempt(entry, folder):
    built, error, seconds = seatrial("new", entry["sentence"], "--dir", folder, "--no-trial")
    row = {"sentence": entry["sentence"], "new_s": seconds, "contract": False, "answer": False}
    if error:
        return row | {"error": error["message"]}
    fields = tomllib.loads((folder / "agent.toml").read_text())["output"]["properties"]
    lists = [folded(field.get("enum")) for field in fields.values()]
    row["contract"] = lists == [folded(wanted.get("options")) for wanted in entry["fields"]]
    result, error, row["run_s"] = seatrial("run", folder, entry["input"])
    row |= {"level": built["level"], "cases": built["proof"]["cases"]}
    if error:
        return row | {"error": error["message"]}
    values = [result["output"][name] for name in fields]
    row["answer"] = row["contract"] and all(map(is_right, values, entry["fields"]))
    return row | {"output": result["output"]}


def main():
    rows = []
    with tempfile.TemporaryDirectory() as top:
        for number, entry in enumerate(json.loads(Path(sys.argv[1]).read_text())):
            rows.append(attempt(entry, Path(top, f"agent-{number}")))
            print(json.dumps(rows[-1], ensure_ascii=False), flush=True)
    contracts, answers = (sum(row[key] for row in rows) for key in ("contract", "answer"))
    print(f"of {len(rows)} sentences: {contracts} right contracts, {answers} right answers")


if __name__ == "__main__":
    main()
