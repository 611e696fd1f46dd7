"""Every example in `schema` is run, and what it prints must fit the schema that it declares.

Only a run's id is substituted. The model and the registries are chosen by the environment. An
example that needs more than `project` holds has a row in `BEFORE`.
"""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from support.agent_folders import SUPPORT
from support.files import BUGGY, FIXED, plant, snapshot
from support.memory_entries import entry as memory_entry
from support.memory_entries import team
from support.output_schemas import faults, require_declared_stderr
from support.project_settings import skill
from support.scripted_model import Reply, bash, catalogue, error, write
from support.skill_registry import publish, row
from support.terminal import Seat
from support.workflows import FINAL, flow, job, on

from seatrial.commands.command import EXAMPLE_RUN
from seatrial.commands.installation.schema import entry
from seatrial.commands.table import COMMANDS
from seatrial.shipped import EXAMPLES

pytestmark = pytest.mark.slow

CLAIM = {"order": "A-1042", "amount": 25, "message": "It arrived broken."}
EMAIL = "I was charged twice for order A-1042"
REVIEW = {"review": on(APPROVE="paying"), "paying": job("paid", "paid", "pay"), "paid": FINAL}
TRIAGE = {"triaging": job("sorted", "sorted", "triage"), "sorted": FINAL}
REQUEST = {"model": "default", "prompt": "Is it a complaint?"}
REQUEST |= {"input": {}, "output": {"type": "string"}}
FILES = BUGGY | {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "main.py": "print(1)\n",
    "docs/guide.md": "No citation yet.\n",
    "email.txt": EMAIL,
    "emails.csv": f"id,task\n1,{EMAIL}\n",
    "receipts.csv": "receipt,shop,total\nAldi: 12.50 paid,Aldi,12.50\nLidl: 3.20 paid,Lidl,3.20\n",
    "claim.json": json.dumps(CLAIM),
    "script.json": json.dumps({"input": CLAIM, "text": {"triage": ["other"]}}),
    "flow.json": json.dumps(flow(REVIEW, actors={"pay": {}})),
    "triage.json": json.dumps(
        flow(
            TRIAGE,
            actors={},
            schemas={"input": {"type": "string"}},
            requests={"triage": REQUEST},
        )
    ),
}
EDITS = [*(write(f"note{n}.txt", "x") for n in range(4)), "Done."]
MEANINGS = {"category": {"billing": "money", "bug": "a fault", "other": "anything else"}}


class Project:
    """The folder of someone who has followed the manual, with a model that does as it is told."""

    def __init__(self, cli, server, work):
        self.cli, self.server, self.work, self.run_id = cli, server, work, EXAMPLE_RUN

    def ran(self, *options, script=EDITS):
        self.server.plays(*script)
        self.cli("do", "write notes", *options)
        self.run_id = self.cli("runs", "list").data[0]["run_id"]
        self.server.plays(write("more.txt", "x"), "Done.")

    def chatted(self):
        seat = Seat("chat")
        try:
            seat.ready()
            seat.say("Hello", "Done.")
            seat.type("\x04")
            assert seat.status() == 0
        finally:
            seat.close()
        self.run_id = self.cli("runs", "list").data[0]["run_id"]

    def builds(self, *script):
        shutil.rmtree(self.work / "support-email")
        self.server.plays(*script)


def sort_email(request):
    system, task = (message["content"] for message in request["messages"][:2])
    if system.startswith("You improve"):
        return {"rules": ["A double charge is billing."]}
    return {"label": "billing", "order": next(w for w in task.split() if w.startswith("A-"))}


def email(category, text):
    return {"is": {"category": category}, "because": "x", "text": text}


SORTING = (
    {"kind": "answer"},
    {
        "input": "support email",
        "fields": [{"name": "category", "kind": "choice", "options": list(MEANINGS["category"])}],
    },
    email("billing", "You took my money twice for the same order last week."),
    email("bug", "The app crashes each time that I open it on my phone."),
    email("other", "Could you tell me where your nearest office is?"),
    MEANINGS,
    {"category": "bug"},
)
STEPS = {"Draft a reply to an email": "write", "have a person approve it": "approve"}
# By how an example starts. The first that fits is taken.
BEFORE = {
    'new "Sort': lambda it: it.builds(*SORTING),
    'new "Extract': lambda it: it.builds({"shop": "Aldi", "total": 12.5}),
    "new --from": lambda it: shutil.rmtree(it.work / "delivery-note"),
    "workflow new": lambda it: it.builds({"input": "email", "steps": STEPS | {"send it": "act"}}),
    "workflow run": lambda it: it.server.plays({"result": "damaged"}),
    'do "make': lambda it: it.server.plays(write("calc.py", FIXED), "Done."),
    "do ": lambda it: it.server.plays(write("main.py", '"""Prints."""\nprint(1)\n'), "Done."),
    "chat --resume": Project.chatted,
    "runs apply": Project.ran,
    "runs resume": lambda it: it.ran("--apply", script=[EDITS[0], error(503)]),
    "runs ": lambda it: it.ran("--apply"),
    **dict.fromkeys(
        ("run ", "batch ", "trial ", "improve "), lambda it: it.server.plays(sort_email)
    ),
}


@pytest.fixture
def project(cli, server, registry, work, isolated, monkeypatch):
    monkeypatch.setenv("SEATRIAL_MODEL", "ollama/qwen3")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
    server.catalogue = catalogue("qwen3")
    registry.answers["*"] = [row("pdf", "owner/repo")]
    publish(skill(isolated / "git-host/owner/repo", "pdf").parents[1])
    for name in ("refunds", "delivery-note"):
        shutil.copytree(EXAMPLES / name, work / name)
    case = SUPPORT["cases/1.json"]
    cases = {f"cases/{n}.json": case.replace("A-1042", f"A-{n}") for n in range(6)}
    plant(work / "support-email", SUPPORT | cases)
    for root, name in (("skills", "poster"), (".agents/skills", "poster"), ("vendor", "slides")):
        skill(work, name, root=root)
    team(work, **dict.fromkeys(("test-database", "release-day"), memory_entry()))
    publish(plant(work, FILES))
    return Project(cli, server, work)


@pytest.mark.parametrize(
    ("command", "index"),
    [
        pytest.param(command, index, id=line)
        for command in COMMANDS
        for index, line in enumerate(command.examples)
    ],
)
def test_an_example_runs_and_prints_what_it_declares(cli, project, command, index, any_backend):
    declared = entry(command)
    line = declared.examples[index].command.removeprefix("seatrial ")
    if prepare := next((step for start, step in BEFORE.items() if line.startswith(start)), None):
        prepare(project)
    line, _, source = line.replace(EXAMPLE_RUN, project.run_id).partition(" < ")
    words, stdin = shlex.split(line), (project.work / source).read_bytes() if source else b""
    if command.needs:
        return {"terminal": sit_down, "client": shake_hands}[command.needs](words)

    def run(*more):
        end = words.index("--") if "--" in words else len(words)
        outcome = cli(*words[:end], *more, *words[end:], stdin=stdin)
        assert outcome.status == 0, outcome.stderr
        require_declared_stderr(outcome)
        document = json.loads(outcome.stdout)
        assert faults(declared.output_schema, document) == []
        return document

    before = snapshot(project.work)
    if declared.supports_dry_run:
        assert run(*["--dry-run"] * ("--dry-run" not in words))["metadata"]["dry_run"]
        assert snapshot(project.work) == before
    run("--verbose")
    after = snapshot(project.work)
    assert declared.writes or after == before
    if declared.writes and declared.idempotent:
        again = cli(*words, stdin=stdin)
        assert again.status in (0, 5), again.stderr
        require_declared_stderr(again)
        assert snapshot(project.work).keys() == after.keys()
    return None


def sit_down(words):
    seat = Seat(*words)
    try:
        seat.ready()
        seat.type("\x04")
        assert seat.status() == 0
    finally:
        seat.close()


def shake_hands(words):
    """Both protocols open with `initialize`, and end with their input."""
    asked = {"protocolVersion": 1 if words[0] == "acp" else "2025-11-25", "capabilities": {}}
    asked["clientInfo"] = {"name": "test", "version": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": asked}
    command, pipe = [sys.executable, "-m", "seatrial", *words], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline())
        process.communicate(timeout=60)
    assert (reply["result"]["protocolVersion"], process.returncode) == (asked["protocolVersion"], 0)


@pytest.mark.parametrize(
    ("line", "script", "extras"),
    [
        ("runs show x", (), ""),
        ("nwe", (), ""),
        ("do x", EDITS, "run_id exit turns usage cost accounts pending stage"),
        ("do x --check false", EDITS, "findings"),
        ("do x --in-place --max-turns 2", EDITS, "changed"),
        ("do x --ask Bash --on-ask wait", [bash("true")], "question"),
        ("new 'Sort an email into a or b'", [Reply("no")], ""),
        ("trial support-email --no-plain --min-right 1", [{"label": "bug"}], "scores attempts"),
        ("workflow run flow.json --dialect x", (), ""),
        ("workflow check claim.json", (), "findings"),
        ("workflow explore flow.json --never paid", (), "witness complete verdicts"),
        ("workflow simulate refunds --script failing.json", (), "cause state trail"),
        (
            f"run refunds '{json.dumps(CLAIM | {'amount': 250})}'",
            [{"result": "damaged"}],
            "waiting",
        ),
        ("workflow check unsafe.json", (), "findings verdicts"),
        ("cli audit --only describe -- git", (), "findings other_checks"),
        ("skill lint broken", (), "findings"),
        ("cite check", (), "findings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_real_error_fits_the_error_schema(cli, project, line, script, extras, any_backend):
    files = {"broken/SKILL.md": "x", "docs/guide.md": "See `calc.py:2`.\n"}
    files["unsafe.json"] = json.dumps(flow({"paid": FINAL}, properties=[{"never": "paid"}]))
    plant(project.work, files | {"failing.json": json.dumps({"input": CLAIM})})
    project.server.plays(*script)
    outcome = cli(*shlex.split(line))
    assert outcome.error.keys() >= set(extras.split())
    require_declared_stderr(outcome)
