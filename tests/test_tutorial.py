"""The tutorial's commands run in order, as they stand, and print what the page shows."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.batches import rows_in, task_of

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r"^```(sh|output)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
AS_ON_A_TERMINAL = 'set -e; exec 2>&1; seatrial() { command seatrial "$@" --format text; }\n'


def careless(request):
    """It takes an invoice's number for the parcel's, until a check sends that back."""
    problem = request["response_format"]["json_schema"]["schema"]["properties"]["problem"]
    if labels := problem.get("properties"):
        return {"problem": {label: f"the parcel is {label}" for label in labels}}
    invoice = len(request["messages"]) == 2 and re.search(r"\d{5}", task_of(request))
    number = invoice or re.search(r"[A-Z]{2}-\d{4}", task_of(request))
    return {"problem": "late", "tracking_number": number and number[0]}


@pytest.mark.slow
def test_the_tutorial_works(server, work, monkeypatch, any_backend):
    monkeypatch.setenv("SEATRIAL_MODEL", "ollama/scripted")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.plays(careless).port}")
    for language, text in BLOCK.findall(PAGE.read_text()):
        if language == "sh":
            command = ["sh", "-c", AS_ON_A_TERMINAL + text]
            done = subprocess.run(command, input="", capture_output=True, text=True)
            stated = re.search(r"# exits (\d+)", text)
            assert done.returncode == (int(stated[1]) if stated else 0), done.stdout
        else:
            assert set(text.splitlines()) <= set(done.stdout.splitlines()), done.stdout

    assert json.loads((work / "parcels/evidence.json").read_text())["level"] == "measured"
    rows = rows_in(work / "sorted.csv")
    assert {row["verdict"] for row in rows} == {"verified"}
    assert {row["output.tracking_number"] for row in rows} == {"LP-3004", "WE-6621", "GN-1187"}
