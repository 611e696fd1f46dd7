"""Every error code comes out of the real command, with its status and a hint that runs."""

import ast
import hashlib
import json
import os
import re
import resource
import shlex
import ssl
import subprocess
from contextlib import closing
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest
import trustme
from support.files import plant
from support.scripted_model import Raw, Scripted, bash, catalogue, error, write
from support.workflows import FINAL, choice, flow, on, saved, to

import seatrial
from seatrial.commands.codes import CODES, STATUSES
from seatrial.core.exits import Exit
from seatrial.store.runs import find_run

SOURCE = Path(seatrial.__file__).parent
MANIFEST = 'format = 1\nname = "a"\npurpose = "p"\n'
SCRIPT = (
    '[[script_tools]]\nname = "t"\ndescription = "d"\npath = "tools/t"\ninput.type = "object"\n'
)
JUNK = b"no model"
PROVOKERS = {}


class Scene:
    """What a provoker works with. Each returns the outcome of the command that fails."""

    def __init__(self, request):
        self.fixture = request.getfixturevalue
        self.cli, self.server, self.work = map(self.fixture, ("cli", "server", "work"))
        self.setenv = self.fixture("monkeypatch").setenv

    def agent(self, manifest="", **files):
        plant(
            self.work / "a", {"agent.toml": MANIFEST + manifest, "instructions.md": "Do."} | files
        )
        return "a"

    def ask(self, *script, options=(), manifest=""):
        """An agent without tools, which needs no sandbox."""
        played = self.server.plays(*script).options
        return self.cli("run", self.agent(manifest), "go", *played, *options)

    def do(self, *script, options=()):
        self.fixture("any_backend")
        return self.cli("do", "go", *self.server.plays(*script).options, *options)

    def journal(self):
        run_id = self.ask("Done.").data["run_id"]
        return run_id, find_run(run_id).journal

    def hub(self):
        """A repository `o/m`, whose one file is no model."""
        if not find_spec("xllamacpp"):
            pytest.skip("xllamacpp is not installed")
        large = {"oid": hashlib.sha256(JUNK).hexdigest(), "size": len(JUNK)}
        listing = [{"type": "file", "path": "m-Q4_K_M.gguf", "size": len(JUNK), "lfs": large}]
        answers = {"/api/models/o/m/": listing, "/o/m/": Raw(JUNK.decode())}
        self.server.catalogue = lambda path: next(
            (answer for start, answer in answers.items() if path.startswith(start)), error(404)
        )
        self.setenv("HF_ENDPOINT", self.server.url.removesuffix("/v1"))


def provokes(code, then=0):
    """`then` is the status of the hint, run once the model answers well."""

    def register(provoke):
        PROVOKERS[code] = provoke, then

    return register


for code, arguments in {
    "INVALID_ARGUMENT": ("runs", "lst"),
    "MISSING_ARGUMENT": ("runs", "prune"),
    "NOT_FOUND": ("runs", "show", "x"),
    "IO_ERROR": ("skill", "new", "x", "--workspace", "x" * 300),
}.items():
    provokes(code)(lambda scene, arguments=arguments: scene.cli(*arguments))

for code, reply in {
    "MODEL_ERROR": error(400),
    "PROVIDER_REFUSED": error(401),
    "QUOTA_EXCEEDED": error(429, code="insufficient_quota"),
    "RATE_LIMITED": error(429),
    "TIMEOUT": error(408),
    "NETWORK_ERROR": error(500),
    "PROXY_ERROR": error(407),
    "CONTEXT_EXHAUSTED": error(400, code="context_length_exceeded"),
    "NO_ACTION": "",
}.items():
    provokes(code)(lambda scene, reply=reply: scene.ask(reply))

for code, options in {
    "MAX_TURNS": ("--max-turns", "1"),
    "COST_LIMIT": ("--price", "1000,1000", "--max-usd", "0.01"),
    "WAITING": ("--ask", "Write", "--on-ask", "wait", "--apply"),
    "CHECK_UNAVAILABLE": ("--check", "no-such-program"),
    "STALLED": ("--check", "false"),
}.items():
    provokes(code)(
        lambda scene, options=options: scene.do(write("f", "1"), "Done.", options=options)
    )

for code, name in {"AMBIGUOUS_MODEL": "gpt-9", "MODEL_NOT_FOUND": "gpt-9-mimi"}.items():

    @provokes(code)
    def _(scene, name=name):
        scene.server.catalogue = catalogue("gpt-9-mini")
        return scene.ask("Done.", options=("--model", f"openai/{name}"))


for code, reply in {"ROWS_FAILED": "", "ROWS_IN_ERROR": error(400)}.items():

    @provokes(code)
    def _(scene, reply=reply):
        plant(scene.work, {"in.csv": "task\none\ntwo\n"})
        played = scene.server.plays("Done.", reply).options
        return scene.cli("batch", scene.agent(), "in.csv", "--output", "out.csv", *played)


@provokes("INTERNAL_ERROR")
def _(scene):
    """A library that is broken in a way that nobody foresaw."""
    broken = plant(scene.work / "broken", {"asyncio.py": "raise RuntimeError('broken')"})
    return scene.cli("runs", "list", env=os.environ | {"PYTHONPATH": f"{broken}:{SOURCE.parent}"})


@provokes("INVALID_AGENT", then=2)  # the hint checks the folder again, once it is mended
def _(scene):
    return scene.ask("Done.", manifest="colour = 1")


@provokes("INVALID_SETTINGS")
def _(scene):
    plant(scene.work, {".seatrial/settings.json": "{"})
    return scene.do("Done.")


@provokes("PERMISSION_DENIED")
def _(scene):
    scene.setenv("AI_AGENT", "a test")
    return scene.cli("check", "../elsewhere")


@provokes("CONFLICT")
def _(scene):
    plant(scene.work, {"taken/f": ""})
    return scene.cli("new", "--from", "refunds", "--dir", "taken")


@provokes("CHECK_FAILED")
def _(scene):
    document = flow({"a": on(GO="b", SKIP="c"), "b": on(GO="c"), "c": FINAL})
    return scene.cli("workflow", "explore", saved(scene.work, document), "--before", "b", "c")


@provokes("BUILD_FAILED")
def _(scene):
    return scene.cli("new", "Sort an email", *scene.server.plays("No.").options)


@provokes("REPLAY_DIFFERS")
def _(scene):
    run_id, journal = scene.journal()
    journal.write_text(journal.read_text().replace('"completed"', '"stalled"'))
    return scene.cli("runs", "replay", run_id)


@provokes("DATABASE_ERROR")
def _(scene):
    return scene.cli("runs", "list", "--database", scene.fixture("database_url"))


@provokes("UNREADABLE_RUN")
def _(scene):
    run_id, journal = scene.journal()
    journal.write_text("not a journal\n")
    return scene.cli("runs", "show", run_id)


@provokes("FAILURE_STREAK")
def _(scene):
    numbers = count()

    def differently(request):
        has_written = request["messages"][-1]["role"] == "tool"
        return "Done." if has_written else write("f", "abcdefghijklmnopqrstuvwxyz"[next(numbers)])

    return scene.do(differently, options=("--check", "cat f; false"))


@provokes("HOOK_STOPPED")
def _(scene):
    stop = {"type": "command", "command": """echo '{"continue": false}'"""}
    settings = {"hooks": {"PostToolUse": [{"hooks": [stop]}]}}
    plant(scene.work, {".seatrial/settings.json": json.dumps(settings)})
    return scene.do(write("f", "1"), options=("--trust",))


@provokes("TIME_LIMIT")
def _(scene):
    return scene.do(bash("sleep 60"), options=("--max-time", "0.5s"))


@provokes("WORKFLOW_FAILED")
def _(scene):
    states = {"rest": on(GO=to("end", "{{ context.open }}")), "end": FINAL}
    file = saved(scene.work, flow(states, context={"open": "{{ input.open }}"}))
    outcome = scene.cli("workflow", "run", file, '{"open": false}')
    assert outcome.error["cause"] == "DEAD_END"
    return outcome


@provokes("STEP_LIMIT")
def _(scene):
    states = {"a": {"after": {"0": [to("end", "{{ context.stop }}"), to("b")]}}, "end": FINAL}
    states["b"] = {"after": {"0": to("a")}}
    file = saved(scene.work, flow(states, context={"stop": "{{ input.stop }}"}))
    return scene.cli("workflow", "run", file, '{"stop": false}')


@provokes("GUARD_FAILED")
def _(scene):
    scene.fixture("any_backend")
    states = {"pick": choice(to("yes", "t"), "no"), "yes": FINAL, "no": FINAL}
    guard = 'test -e mended && echo true > "$SEATRIAL_RESULT"'
    files = {"workflow.json": json.dumps(flow(states)), "tools/t.sh": guard}
    outcome = scene.cli("run", scene.agent(SCRIPT.replace("/t", "/t.sh"), **files), "{}")
    plant(scene.work, {"mended": ""})
    return outcome


@provokes("TOOL_UNAVAILABLE")
def _(scene):
    scene.fixture("any_backend")
    scene.agent(SCRIPT, **{"tools/t": "#!/no/such/program\n"})
    return scene.ask("Done.", manifest=SCRIPT)


@provokes("DEPENDENCY_MISSING")
def _(scene):
    scene.fixture("any_backend")
    manifest = 'requires.absent_one = "x"\n' + SCRIPT.replace("/t", "/t.py")
    scene.agent(manifest, **{"tools/t.py": "import absent_one"})
    return scene.ask("Done.", manifest=manifest)


@provokes("SANDBOX_UNAVAILABLE")
def _(scene):
    scene.setenv("SEATRIAL_SANDBOX", "seatbelt" if Path("/proc").is_dir() else "bwrap")
    return scene.cli("do", "go", *scene.server.options)


@provokes("MISSING_KEY")
def _(scene):
    return scene.cli("run", scene.agent(), "go", "--model", "openai/gpt-4.1")


@provokes("TLS_ERROR")
def _(scene):
    return scene.ask("Done.", options=("--base-url", scene.server.url.replace("http", "https")))


@provokes("CERTIFICATE_ERROR")
def _(scene):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with closing(Scripted(tls=context)) as secure:
        return scene.ask("Done.", options=secure.options)


@provokes("CONSENT_REQUIRED", then=8)  # the hint gets as far as starting what is no model
def _(scene):
    scene.hub()
    return scene.cli("run", scene.agent('model = "local/o/m"'), "go")


@provokes("MODEL_UNAVAILABLE")
def _(scene):
    scene.hub()
    return scene.cli("run", scene.agent(), "go", "--model", "local")


@provokes("MODEL_START_FAILED")
def _(scene):
    scene.hub()
    return scene.cli("run", scene.agent(), "go", "--model", "local/o/m")


@provokes("DISK_FULL")
def _(scene):
    def without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    return scene.cli("skill", "new", "x", preexec_fn=without_room)


@provokes("ABORTED")
def _(scene):
    def cancel(_):
        (run,) = Path(scene.fixture("isolated"), "state", "runs").iterdir()
        find_run(run.name).request_cancel()
        scene.server.plays("Done.")
        return Raw(": wait\n\n", content_type="text/event-stream", then=": wait\n\n")

    return scene.ask(cancel)


@provokes("PLAN_REFUSED")
def _(scene):
    run_id = scene.do("A plan.", options=("--mode", "plan")).error["run_id"]
    return scene.cli("runs", "resume", run_id, "--reject")


@pytest.mark.slow
@pytest.mark.parametrize("code", CODES)
def test_a_code_is_provoked_and_its_hint_runs(request, code):
    (provoke, then), scene = PROVOKERS[code], Scene(request)
    outcome = provoke(scene)
    found = json.loads(outcome.stderr.splitlines()[-1])["error"]
    assert (found["code"], outcome.stdout) == (code, ""), found
    assert outcome.status == found["exit_code"] == CODES[code].status

    scene.server.plays("Done.")
    tool, *hint = shlex.split(found["hint"])
    ran = scene.cli(*hint) if tool == "seatrial" else None
    status = ran.status if ran else subprocess.run(found["hint"], shell=True).returncode
    assert status == then, (found["hint"], ran)


def raised_codes():
    """What the source gives an error as its code: in the call, or through a variable `code`."""
    for file in SOURCE.rglob("*.py"):
        text = file.read_text()
        if "Error(" not in text and "fail" not in text.lower():
            continue
        indirect = re.search(r"(SeatrialError|Problem)\(\s*code\b", text)
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Call(ast.Name("SeatrialError" | "failure" | "_stopped"), [given, *_]):
                    pass
                case ast.Call(ast.Name("CodedFault"), [_, given, *_]):
                    pass
                case ast.Assign([ast.Name("problem")], ast.Call(ast.Name("Problem"), [given, *_])):
                    if "commands" not in file.relative_to(SOURCE).parts:
                        continue
                case ast.Call(
                    ast.Name("Failure"), [ast.Call(ast.Name("Problem"), [given, *_]), *_]
                ):
                    pass
                case ast.Assign([ast.Name("code")], given) if indirect:
                    pass
                case _:
                    continue
            for each in ast.walk(given):
                if isinstance(each, ast.Constant) and re.fullmatch("[A-Z_]{4,}", str(each.value)):
                    yield each.value


@pytest.mark.slow
def test_the_table_has_every_code_of_the_source():
    from seatrial.models.failure import _ADVICE, _ENDINGS

    by_cause = (Exit.COMPLETED, Exit.AUTHORLESS_FAILURE, Exit.PRECONDITION_FAILED)
    found = {*raised_codes(), *_ADVICE, *(code for _, code in _ENDINGS.values())}
    found |= {exit.upper() for exit in Exit if exit not in by_cause}
    assert {"MISSING_KEY", "MODEL_START_FAILED", "REPLAY_DIFFERS", "IO_ERROR"} <= found
    assert found - set(CODES) == {"INVALID_RESERVATION"}  # only a Python tool can reserve amiss


def test_the_manual_has_every_code_with_its_status():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (.*?) \|(.*)\|$", manual, re.MULTILINE)
    assert {int(status): meaning for status, meaning, _ in rows} == STATUSES
    listed = {
        code: int(status) for status, _, codes in rows for code in re.findall(r"`(\w+)`", codes)
    }
    assert listed == {name: code.status for name, code in CODES.items()}
