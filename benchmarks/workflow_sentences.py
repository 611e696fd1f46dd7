"""Build a workflow from each sentence of a file with the real CLI, and judge its steps.

    python benchmarks/workflow_sentences.py benchmarks/workflow_sentences.json --model local

The judge reads only `workflow.json`, and runs it in the simulator. Each of an entry's `runs` has:

- `given`: what the model's steps answer. A label goes to the field that offers it, a number to
  each number, and a boolean to each boolean.
- `events`: what people do, where `timeout` lets a deadline pass.
- `steps`: all that must happen, in order and each once: `write`, `person`, `wait`, or a word of an
  emitted action. Steps that extract or label are not listed: `labels` and `fields` (a least count)
  judge those, and `seconds` lists the deadlines and waits.

A sentence is right if `workflow new` succeeds and every run is exactly as listed. Further arguments
go to `workflow new`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from seatrial.folder.workflows import load_machine
from seatrial.workflow.delays import seconds_of
from seatrial.workflow.simulate import Script, simulate


def answer(schema, given):
    if "properties" in schema:
        return {name: answer(field, given) for name, field in schema["properties"].items()}
    if options := schema.get("enum"):
        labels = [each.casefold() for each in given if isinstance(each, str)]
        fitting = (o for o in options if any(label in o.casefold().split() for label in labels))
        return next(fitting, options[0])
    kinds = str(schema.get("type"))
    if "boolean" in kinds:
        return next((each for each in given if isinstance(each, bool)), False)
    if "number" in kinds or "integer" in kinds:
        return next((e for e in given if type(e) in (int, float)), schema.get("minimum", 1))
    return [] if "array" in kinds else "text" if "string" in kinds else None


def happenings(machine, run):
    requests, states = machine.document["requests"], machine.document["states"]
    text = {name: [answer(r["output"], run.get("given", ()))] * 9 for name, r in requests.items()}
    special = {"timeout": {"type": "xstate.after"}, "REVISE": {"type": "REVISE", "text": "less"}}
    events = [special.get(event, {"type": event}) for event in run.get("events", ())]
    ran = simulate(machine, Script(input={"text": "text"}, text=text, events=events))
    found = []
    for name in ran.entered:
        state = states[name]
        if "invoke" in state and "properties" not in requests[state["invoke"]["src"]]["output"]:
            found.append("write")
        elif "on" in state or "after" in state:
            found.append("person" if "on" in state else "wait")
        elif "entry" in state:
            found.append(f"act: {state['entry']['emit']['action'].casefold()}")
    return found if ran.status == "done" else [*found, ran.status]


def matches(wanted, found):
    return (
        wanted == found
        if wanted in ("write", "person", "wait")
        else (found.startswith("act: ") and wanted in found)
    )


def faults(entry, folder):
    machine = load_machine(folder)
    outputs = (request["output"] for request in machine.document["requests"].values())
    fields = [field for output in outputs for field in output.get("properties", {}).values()]
    lists = [[option.casefold() for option in field["enum"]] for field in fields if "enum" in field]
    wanted = entry.get("labels", [])
    if [len(each) for each in lists] != [len(each) for each in wanted] or not all(
        any(label in option for option in options)
        for labels, options in zip(wanted, lists, strict=True)
        for label in labels
    ):
        yield f"the labels are {lists}"
    if len(fields) < entry.get("fields", 0):
        yield f"there are only {len(fields)} fields"
    states = machine.document["states"].values()
    delays = [seconds_of(delay) for state in states for delay in state.get("after", ())]
    if delays != entry.get("seconds", []):
        yield f"the delays are {delays}"
    for run in entry["runs"]:
        found = happenings(machine, run)
        if len(found) != len(run["steps"]) or not all(map(matches, run["steps"], found)):
            yield f"{run} takes {found}"


def attempt(entry, folder):
    began = time.monotonic()
    arguments = ["workflow", "new", entry["sentence"], "--dir", str(folder), *sys.argv[2:]]
    command = [sys.executable, "-m", "seatrial", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    envelope = json.loads(done.stderr.splitlines()[-1] if done.returncode else done.stdout)
    row = {"sentence": entry["sentence"], "seconds": round(time.monotonic() - began)}
    if done.returncode:
        return row | {"gates": False, "right": False, "error": envelope["error"]["message"]}
    wrong, steps = list(faults(entry, folder)), envelope["data"]["declaration"]["steps"]
    return row | {"gates": True, "right": not wrong, "faults": wrong, "steps": steps}


def main():
    rows = []
    with tempfile.TemporaryDirectory() as top:
        for number, entry in enumerate(json.loads(Path(sys.argv[1]).read_text())):
            rows.append(attempt(entry, Path(top, f"workflow-{number}")))
            print(json.dumps(rows[-1], ensure_ascii=False), flush=True)
    gates, right = (sum(row[key] for row in rows) for key in ("gates", "right"))
    print(f"of {len(rows)} sentences: {gates} pass every gate, {right} have the right steps")


if __name__ == "__main__":
    main()
