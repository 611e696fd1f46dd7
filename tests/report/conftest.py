import base64
import shutil
from pathlib import Path

import msgspec
import pytest
from support.journals import DONE, reply, stored, turn

from seatrial.core.budget import Cost
from seatrial.core.problem import Problem
from seatrial.folder.format import Case, Work
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import all_runs
from seatrial.trial.proof import Proof, Survivor
from seatrial.trial.scores import Attempt, Trial, scores_of

FORMAT_1 = Path(__file__).resolve().parents[1] / "fixtures" / "format-1"
_CLOSED = {"event", "role", "exit", "guidance", "continuation", "stage", "rejected", "purpose"}
_CLOSED |= {"effect", "step", "kind", "status", "severity", "dialect", "revision", "recipe", "data"}
_CLOSED |= {"promotion"}
_IDS = {"run_id", "call_id", "id"}


@pytest.fixture
def png():
    return base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    )


@pytest.fixture
def every_kind(isolated):
    """Stored runs that between them have every kind of event. `text` goes into each string."""

    def spoiled(data, text, key=""):
        if key in _CLOSED | _IDS or (key == "by" and data in ("run", "apply", "undo")):
            return data
        if isinstance(data, dict):
            return {name: spoiled(item, text, name) for name, item in data.items()}
        if isinstance(data, list):
            return [spoiled(item, text) for item in data]
        return text + data if isinstance(data, str) else data

    def store(text=""):
        for name in ("runs", "more-runs"):
            shutil.copytree(FORMAT_1 / name, isolated / "state" / "runs", dirs_exist_ok=True)
        for run in all_runs() if text else ():
            lines = [line for line in run.journal.read_bytes().splitlines() if line.endswith(b"}")]
            events = [spoiled(msgspec.json.decode(line), text) for line in lines]
            run.journal.write_bytes(msgspec.json.Encoder().encode_lines(events))
        return [read_run(run) for run in all_runs()]

    return store


@pytest.fixture
def trial_of():
    """A trial and its cases, from the marks of each model and arm. `text` goes into each string."""

    def make(marks, text="", basis="reference"):
        attempts, cases = [], {}
        for (model, arm), row in marks.items():
            for number, mark in enumerate(row, 1):
                name, files = f"{text}case{number}", {f"{text}a.txt": f"{text}old\n"}
                reference = Work(output={"n": f"{text}due"}, files={f"{text}a.txt": "new\n"})
                cases[name] = Case(
                    input=f"{text}input {number}", reference=reference, files=files, author=text
                )
                made = {f"{text}a.txt": (b"old\n", f"{text}made by {arm}\n".encode())}
                run = stored(*turn(command=f"{text}ls"), reply(f"{text}said"), DONE, files=made)
                attempt = Attempt(
                    case=name,
                    model=text + model,
                    arm=arm,
                    mark=mark,
                    exit="completed",
                    run_id=run.folder.id,
                    turns=2,
                    seconds=2.5,
                    cost=Cost(0.02 if arm == "agent" else 0.01),
                    basis=None if mark == "refused" else basis,
                    why=None if mark == "right" else f"{text}`n` differs",
                    uncompared=(f"{text}summary",),
                    output=None if mark == "refused" else {"n": f"{text}{arm} {number}"},
                )
                attempts.append(attempt)
        proof = Proof(
            level="checker proven",
            cases=len(cases),
            references_passed=len(cases),
            corruptions=20,
            rejected=18,
            case_authors=(f"{text}claude",),
            survivors=(Survivor(f"{text}another label", f"{text}label", 2),),
            unchecked=(f"{text}label",),
            findings=(Problem(f"{text}LEAK", f"{text}a leak", text, None, "warning", text),),
        )
        trial = Trial(
            agent=f"{text}support",
            purpose=f"{text}Sort an email",
            level="measured",
            proof=proof,
            case_authors=proof.case_authors,
            seen=(f"{text}old",),
            scores=scores_of(attempts, (), f"{text}Answers were relayed."),
            attempts=tuple(attempts),
            cost=sum((attempt.cost for attempt in attempts), Cost()),
        )
        return trial, cases

    return make
