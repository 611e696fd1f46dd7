"""Seatrial as users get it: built, installed outside the checkout, and run on a scripted model.

These tests need a package index, so they are apart from `tests/`.
"""

import json
import os
import shlex
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support.files import BUGGY, FIXED, plant
from support.scripted_model import Scripted, write

TOP = Path(__file__).parents[1]
TOOLS = Path(sys.executable).parent
SYSTEM = "/usr/bin:/bin"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, input="", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked(*folders):
    return set(run("git", "ls-files", "-z", *folders, cwd=TOP).split("\0")[:-1])


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """`build` makes the sdist, and then the wheel from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, TOP)
    return next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))


class Installation:
    """`how` is `pip`, `bare` (a venv without pip, and no uv), `uv` or `pipx`."""

    def __init__(self, top, how, source):
        self.work, programs = top / "work", top / "bin"
        self.work.mkdir()
        programs.mkdir()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("SEATRIAL_", "OTEL_"))}
        self.env |= {"PATH": f"{programs}:{SYSTEM}", "UV_PYTHON_DOWNLOADS": "never"}
        self.env |= {f"SEATRIAL_{name}": str(top / name) for name in ("HOME", "CACHE")}
        self.env |= {"UV_TOOL_DIR": str(top / "venvs"), "UV_TOOL_BIN_DIR": str(programs)}
        self.env |= {f"PIPX_{name}_DIR": str(programs) for name in ("BIN", "MAN", "COMPLETION")}
        self.env |= {"PIPX_HOME": str(top), "CLAUDE_CONFIG_DIR": str(top / "claude")}
        self.env.pop("PYTHONPATH", None)
        venv = top / "venvs/seatrial"
        self.python, self.program = venv / "bin/python", venv / "bin/seatrial"
        uv, python = TOOLS / "uv", os.path.realpath(sys.executable)
        if how in ("uv", "pipx"):
            (programs / "uv").symlink_to(uv)
        match how:
            case "pip":
                self.run(python, "-m", "venv", venv)
                self.run(self.python, "-m", "pip", "install", source)
            case "bare":
                self.run(python, "-m", "venv", "--without-pip", venv)
                self.run(uv, "pip", "install", "--python", self.python, source)
            case "uv":
                self.run(uv, "tool", "install", "--python", python, source)
            case "pipx":
                self.run(TOOLS / "pipx", "install", "--python", python, source)

    def run(self, *command):
        return run(*command, cwd=self.work, env=self.env)

    def data(self, *arguments):
        return json.loads(self.run(self.program, *arguments))["data"]

    def complaints(self, *command):
        options = {"cwd": self.work, "env": self.env, "input": "", "timeout": 600}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr and "INTERNAL_ERROR" not in done.stderr, done.stderr
        return done.stderr

    def hint(self, *arguments):
        """The command that a missing package is answered with, as an error or in a warning."""
        for line in self.complaints(self.program, *arguments).splitlines():
            (said,) = json.loads(line).values()
            if said["code"] == "DEPENDENCY_MISSING":
                return said["hint"]
            if said["code"] == "NOT_TRACED":
                return said["message"].partition("is missing: ")[2]
        return None


@pytest.fixture
def server():
    scripted = Scripted()
    yield scripted
    scripted.close()


def test_the_wheel_has_the_package_the_examples_and_the_skill_and_nothing_else(built):
    expected = {name.removeprefix("src/") for name in tracked("src")}
    expected |= {f"seatrial/share/{name}" for name in tracked("examples", "skills")}
    with zipfile.ZipFile(built[0]) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"seatrial/py.typed", "seatrial/prompts/system/general.md"} <= expected


def test_the_sdist_has_the_tests_and_only_tracked_files(built):
    with tarfile.open(built[1]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert tracked("src", "tests", "docs", "LICENSE") <= names <= tracked() | {"PKG-INFO"}


def test_the_metadata_is_sound(built):
    assert run(sys.executable, "-m", "twine", "check", "--strict", *built).count("PASSED") == 2


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs(built, tmp_path, server, source):
    it = Installation(tmp_path, "pip", built[0] if source == "wheel" else f"git+{TOP.as_uri()}")
    assert str(tmp_path) in it.run(it.python, "-c", "import seatrial; print(seatrial.__file__)")

    fields = [{"name": "status", "kind": "choice", "options": ["lost", "late"]}]
    fields += [{"name": "tracking_number", "kind": "number"}]
    cases = [
        {"is": {"status": status}, "because": "x", "facts": {"tracking_number": f"PX-{n}"}}
        | {"text": f"Where is my parcel PX-{n}? Please look."}
        for n, status in enumerate(("lost", "late", "lost"))
    ]
    meanings = {"status": {"lost": "never came", "late": "is still on its way"}}
    server.plays({"kind": "answer"}, {"input": "note", "fields": fields}, *cases, meanings)
    sentence = "Tag a parcel note as lost or late, and get its tracking number"
    it.data("new", sentence, "--dir", "notes", "--no-trial", "--scripts", "never", *server.options)
    assert it.data("check", "notes")["level"] == "checker proven"

    invented, right = ({"status": "late", "tracking_number": n} for n in ("ZZ-9", "PX-7"))
    result = it.data("run", "notes", "PX-7 is late", *server.plays(invented, right).options)
    assert (result["output"], result["verified"], result["turns"]) == (right, True, 2)

    project = plant(it.work / "project", BUGGY)
    check = shlex.join([str(it.python), "-c", "import test_calc; test_calc.test_add()"])
    server.plays(write("calc.py", FIXED), "Done.")
    assert it.data("do", "Fix add", "--check", check, "--workspace", project, *server.options)[
        "verified"
    ]
    assert (project / "calc.py").read_text() == FIXED

    it.data("new", "--from", "sql-migration")
    assert it.data("check", "sql-migration")["level"] == "checker proven"
    it.data("skill", "install")
    pages = {path.name for path in (it.work / ".claude/skills/seatrial").rglob("*.md")}
    assert pages == {Path(name).name for name in tracked("skills/seatrial/*.md")}
    assert json.loads(it.run(it.program, "schema", "run"))["command"] == "seatrial run"


@pytest.mark.parametrize("how", ["pip", "bare", "pipx"])
def test_the_hint_for_an_extra_works_however_seatrial_was_installed(built, tmp_path, how):
    it = Installation(tmp_path, how, built[0])
    it.run("sh", "-c", it.hint("acp"))
    assert it.complaints(it.program, "acp") == ""


@pytest.fixture
def collector():
    class Taking(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.spans.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Taking) as listening:
        listening.spans = []
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield listening
        listening.shutdown()


FROM_PYTHON = """
import sys
from seatrial import Agent, Model, Permissions
URL = sys.argv[1]
model = Model("scripted", base_url=URL)
problem = {}.run_sync("go").problem
print(problem and problem.hint, file=sys.stderr)
"""
ADAPTED = "pydantic-ai/openai-chat:scripted"
# For each extra: a command that needs it, and an agent that does, if Python can reach it.
NEEDS = {
    "acp": ("acp", None),
    "cluster": ("worker --allow-model openai/x", None),
    "local": ("do go --model local", "Agent('x', model='local')"),
    "mcp": (
        "mcp",
        "Agent('x', model=model, tools=['mcp__a'], permissions=Permissions(trust=True))",
    ),
    "otel": ("do go --model scripted --base-url URL", "Agent('x', model=model)"),
    "pydantic-ai": (
        f"do go --model {ADAPTED} --base-url URL",
        f"Agent('x', model=Model('{ADAPTED}', base_url=URL))",
    ),
    "scene": ("run scene go --model scripted --base-url URL", "Agent.load('scene', model=model)"),
}


@pytest.mark.parametrize("extra", NEEDS)
def test_each_missing_extra_gives_a_command_that_installs_it(
    built, tmp_path, server, collector, extra
):
    it = Installation(tmp_path, "uv", built[0])
    it.env["HF_ENDPOINT"] = server.url  # which has no model to download
    if extra == "otel":
        it.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    if extra == "mcp":
        plant(it.work, {".mcp.json": '{"mcpServers": {"a": {"command": "true"}}}'})
    if extra == "scene":
        it.data("new", "--from", "scene")
    line, agent = NEEDS[extra]
    arguments = line.replace("URL", server.url).split()

    hint = it.hint(*arguments)
    assert hint.startswith(f"uv pip install --python {it.python} ")
    if agent:
        assert hint in it.complaints(it.python, "-c", FROM_PYTHON.format(agent), server.url)
    it.run("sh", "-c", hint)
    assert it.hint(*arguments) is None
    assert bool(collector.spans) == (extra == "otel")
