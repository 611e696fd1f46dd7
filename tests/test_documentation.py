"""Every snippet of the manual and the skill is run, or read by the code that would read a copy.

A snippet is recognised by its form. One of a form that is not known here fails. A snippet under a
line such as "`rota/agent.toml`:" is a file of that folder, and the folder is tried as a whole.
"""

import json
import re
import runpy
import shlex
import subprocess
import textwrap
import tomllib
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import pytest
from markdown_it import MarkdownIt
from support.connections import Listener
from support.files import BUGGY, FIXED, plant
from support.journals import events_of
from support.project_settings import hooks, settings
from support.scripted_model import bash, call, write

from seatrial import Agent, Permissions
from seatrial.commands.codes import CODES
from seatrial.core import events as ev
from seatrial.folder.load import load_folder
from seatrial.frontends.cli.parser import Wanted, parse
from seatrial.frontends.mode import Flags
from seatrial.mcp_client.config import configured
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.subagents.definitions import find_subagents

pytestmark = pytest.mark.slow

TOP = Path(__file__).parents[1]
SKILL = TOP / "skills/seatrial"
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md")), *sorted(SKILL.rglob("*.md"))]
FENCE = re.compile(
    r"^(?:`(?P<folder>[\w-]+)/(?P<file>[\w./-]+)`:\n\n)?"
    r"(?P<indent> *)(?P<fence>`{3,})(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
FENCES = [(page, found) for page in PAGES for found in FENCE.finditer(page.read_text())]
FOLDERS, SNIPPETS = defaultdict(dict), []
for page, found in FENCES:
    text, line = textwrap.dedent(found["text"]), found.string.count("\n", 0, found.start()) + 1
    if found["folder"]:
        FOLDERS[found["folder"]][found["file"]] = text
    elif (page.name, found["language"]) != ("tutorial.md", "output"):  # see test_tutorial.py
        SNIPPETS.append(pytest.param(found["language"], text, id=f"{page.name}:{line}"))
MANIFEST = 'format = 1\nname = "a"\npurpose = "p"\n'
SUPPORT = """
[output]
type = "object"
required = ["category", "order_number"]
additionalProperties = false
properties.category.enum = ["billing", "bug", "other"]
properties.order_number.type = ["string", "null"]

[[checks]]
kind = "grounded"
field = "order_number"
"""
# In order: the language, what the text must hold, and the fixture that tries it.
FORMS = [
    ("sh", r"", "shell"),
    ("python", r"SEATRIAL_RESULT", "script_tool"),
    ("python", r"Vocabulary\(", "vocabulary_program"),
    ("python", r"", "program"),
    ("toml", r"", "manifest"),
    ("json", r'\A\{\s*"(permissions|hooks|sandbox)"', "settings_file"),
    ("json", r'\A\{\s*"(hookSpecificOutput|decision|continue)"', "hook_reply"),
    ("json", r'\A\{\s*"mcpServers"', "server_file"),
    ("json", r'\A\{\s*"agent_servers"', "editor_file"),
    ("json", r'"initial":', "workflow"),
    ("json", r'"reference":', "case"),
    ("json", r'\A\{\s*"error"', "error_envelope"),
    ("json", r'\A\{\s*"category"', "support_answer"),
    ("markdown", r"\A---\nname:", "subagent_file"),
    ("markdown", r"\A---\nformat:", "memory_entry"),
    ("text", r"\A\*\*\* Begin Patch", "patch"),
]
LAYOUT = re.compile(r"(?:[\w./-]+ {2,}\S.*\n)+")  # paths and what they are for


@pytest.mark.parametrize(
    ("language", "text"), [each for each in SNIPPETS if not LAYOUT.fullmatch(each.values[1])]
)
def test_a_snippet_works(request, language, text):
    forms = [name for of, mark, name in FORMS if of == language and re.search(mark, text)]
    assert forms, "add a way to try this kind of snippet to FORMS"
    request.getfixturevalue(forms[0])(text)


def test_no_snippet_is_passed_over():
    fences = sum(len(re.findall(r"^[ >]*(```|~~~)", p.read_text(), re.MULTILINE)) for p in PAGES)
    assert fences == 2 * len(FENCES) > 0


def test_commands_in_running_text_are_valid():
    prose = "\n".join(FENCE.sub("", page.read_text()) for page in PAGES)
    commands = re.findall(r"`seatrial ([a-z][^`]*)`", prose)
    assert commands
    for command in commands:
        require_valid(shlex.split(command))


@pytest.mark.parametrize("page", [*PAGES, TOP / "SKILL.md"], ids=lambda p: str(p.relative_to(TOP)))
def test_links_lead_somewhere(page):
    """The skill is installed alone, so its links must stay inside it."""
    for link in outline(page)[1]:
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        assert target.is_relative_to(SKILL if page.is_relative_to(SKILL) else TOP), link
        assert not anchor or anchor in outline(target)[0], link


def test_every_page_of_the_manual_is_linked_from_the_readme():
    linked = {TOP / link.partition("#")[0] for link in outline(TOP / "README.md")[1]}
    assert set(TOP.glob("docs/*.md")) - linked == set()


@pytest.mark.parametrize(
    ("script", "function", "file", "library"),
    [
        ("input_limits.py", "page", "input-limits.md", "psycopg"),
        ("packages.py", "picture", "packages.svg", "grimp"),
    ],
)
def test_a_generated_file_is_current(script, function, file, library):
    pytest.importorskip(library)
    made = runpy.run_path(str(TOP / "docs" / script))[function]()
    assert (TOP / "docs" / file).read_text() == made, f"run `python docs/{script}`"


def test_the_architecture_page_has_the_enforced_layers_which_are_the_folders():
    text = (TOP / "docs/architecture.md").read_text().partition("\n## Layers\n")[2]
    cells = re.findall(r"^\| (`.*?) \|", text.partition("\n## ")[0], re.MULTILINE)
    shown = [set(re.findall(r"`(\w+)`", cell)) for cell in cells]
    linter = tomllib.loads((TOP / "pyproject.toml").read_text())["tool"]["importlinter"]
    assert shown == [set(layer.split(" | ")) for layer in linter["contracts"][0]["layers"]]
    found = {path.stem for path in (TOP / "src/seatrial").glob("[a-z]*") if path.name != "py.typed"}
    assert set().union(*shown) == found


def test_each_error_code_stands_beside_its_exit_status():
    rows = re.findall(r"^\| (\d+) \|(.*)", (TOP / "docs/cli.md").read_text(), re.MULTILINE)
    shown = {code: int(status) for status, row in rows for code in re.findall(r"`([A-Z_]+)`", row)}
    assert shown == {name: code.status for name, code in CODES.items()}


def test_every_page_of_the_skill_is_linked_from_its_first():
    linked = {SKILL / link.partition("#")[0] for link in outline(SKILL / "SKILL.md")[1]}
    assert linked == set(SKILL.glob("references/*"))


def test_the_skills_file_job_is_repaired_measured_and_capped(cli, server, work, any_backend):
    """What the pages say of a run, a trial and a cap, on their own example."""
    plant(work / "rota", FOLDERS["rota"])
    wrong, right = ({"Mon": name, "Tue": "Ana"} for name in ("Ana", "Ben"))
    attempts = [(write("rota.json", json.dumps(each)), "Done.") for each in (wrong, right)]

    def play(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return attempts[turn // 2][turn % 2]

    server.plays(play)
    limits = ("--max-usd", "1", "--min-right", "80%", "--max-wrong", "0%")
    scores = cli("trial", "rota", *limits, *server.options).data["scores"]
    counts = {each["arm"]: (each["right"]["count"], each["wrong"]["count"]) for each in scores}
    assert counts == {"agent": (1, 0), "plain": (0, 1)}
    assert "Ana works Mon and Tue, two days running" in json.dumps(server.requests)

    plant(work, json.loads(FOLDERS["rota"]["cases/one-choice.json"])["files"])
    assert cli("run", "rota", "Plan it.", "--max-usd", "0.000001", *server.options).status == 7


@cache
def outline(page):
    """The anchors of a page's headings, and its links to files."""
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    titles = (tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open")
    links = (part.attrs.get("href") for each in tokens for part in each.children or ())
    return (
        {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles},
        [link for link in links if link and "://" not in link],
    )


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_works(request, cli, work, isolated, name, any_backend):
    files = FOLDERS[name]
    folder = plant(isolated / name, files)
    if "workflow.json" in files:
        assert cli("workflow", "check", str(folder), "--strict").data["findings"] == []
        (script,) = (file for file in folder.glob("*.json") if file.name != "workflow.json")
        assert cli("workflow", "simulate", str(folder), "--script", str(script)).data["output"]
    elif any(file.startswith("cases/") for file in files):
        assert cli("check", str(folder)).data["level"] == "checker proven"
    else:
        server = request.getfixturevalue("server")
        plant(work, {"stock.json": '{"nails": 7}'})
        server.plays(call("stock", item="tacks"), call("stock", item="nails"), "Seven.")
        Agent.load(folder, model=server.model).run_sync("How many nails?")
        assert "one of ['nails']" in server.results[0] and server.results[1] == '{"count":7}'


def require_valid(arguments):
    with suppress(Wanted):
        found = parse(arguments, Flags())
        msgspec.convert(found.values, found.command.parameters)


@pytest.fixture
def shell():
    """Commands would call models and install packages, so they are only parsed."""

    def check(text):
        subprocess.run(["sh", "-n"], input=text.encode(), check=True)
        for command in re.split(r"\n| && | \| ", text.replace("\\\n", "")):
            if found := re.match(r"(?:\w+=\S+ )*(?:\S+/)?seatrial (.*)", command):
                require_valid(shlex.split(found[1].partition(" < ")[0], comments=True))
            elif found := re.match(r"python3? (benchmarks/.*)", command):
                assert all((TOP / p).exists() for p in re.findall(r"benchmarks/\S+", found[1]))

    return check


def use_by_default(server, monkeypatch):
    monkeypatch.setenv("SEATRIAL_MODEL", "ollama/scripted")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")


def support_agent(work):
    files = {"agent.toml": MANIFEST + SUPPORT, "instructions.md": "Sort it."}
    return plant(work / "support-email", files)


@pytest.fixture
def program(server, work, monkeypatch):
    """It runs as it stands, on a model that calls its first tool and then repeats the result."""

    def play(request):
        last = request["messages"][-1]
        if "tools" not in request:
            return {"category": "bug", "order_number": None}
        if last["role"] == "tool":
            return last["content"]
        tool = request["tools"][0]["function"]
        return call(tool["name"], **dict.fromkeys(tool["parameters"]["required"], 7))

    def check(text):
        support_agent(work)
        use_by_default(server.plays(play), monkeypatch)
        exec(text, {"__name__": "__main__"})
        assert events_of(kind=ev.Ended)[-1].exit == "completed"
        assert not any(event.result.failed for event in events_of(kind=ev.CallFinished))

    return check


@pytest.fixture
def vocabulary_program(server, work, monkeypatch):
    def check(text):
        use_by_default(server.plays({"names": ["Ana", "Ben"]}), monkeypatch)
        exec(text, {"__name__": "__main__"})
        assert (work / "guests.txt").read_text() == "Ana\nBen\n"

    return check


@pytest.fixture
def script_tool(server, work, isolated, any_backend):
    def check(text):
        tool = '[[script_tools]]\nname = "t"\ndescription = "d"\npath = "tools/t.py"\n'
        tool += 'input = { type = "object", properties.file.type = "string" }'
        files = {"agent.toml": MANIFEST + tool, "instructions.md": "x", "tools/t.py": text}
        plant(work, {"f": "some words"})
        server.plays(call("t", file="f"), "Done.")
        Agent.load(plant(isolated / "agent", files), model=server.model).run_sync("go")
        assert json.loads(server.results[0])

    return check


@pytest.fixture
def manifest(work):
    def check(text):
        fields = tomllib.loads(text)
        tables = (*fields.get("script_tools", ()), *fields.get("checks", ()))
        plant(work, {table["path"]: "" for table in tables if "path" in table})
        whole = text if "format" in fields else MANIFEST + text
        Agent.load(plant(work, {"agent.toml": whole, "instructions.md": "x"}))

    return check


@pytest.fixture
def case(work):
    def check(text):
        files = {"agent.toml": MANIFEST, "instructions.md": "x", "cases/a.json": text}
        assert load_folder(plant(work, files), with_cases=True).cases

    return check


@pytest.fixture
def workflow(cli, work):
    def check(text):
        assert cli("workflow", "explore", str(plant(work, {"w.json": text}) / "w.json")).data[
            "complete"
        ]

    return check


@pytest.fixture
def server_file(work):
    def check(text):
        found = configured(plant(work, {".mcp.json": text}), None)
        assert [entry.name for entry in found.entries] == list(json.loads(text)["mcpServers"])
        for entry in (each for each in found.entries if each.command.endswith("seatrial")):
            require_valid(list(entry.args))

    return check


@pytest.fixture
def editor_file():
    def check(text):
        (entry,) = json.loads(text)["agent_servers"].values()
        require_valid(entry["args"])

    return check


@pytest.fixture
def settings_file(work):
    def check(text):
        plant(work, {".claude/settings.json": text})
        heard = Listener()
        found = govern(work, Permissions(trust=True), heard, files=True, record=False)
        assert heard.notes == []
        assert found.policy.rules or found.hooks or found.access != type(found.access)()

    return check


@pytest.fixture
def hook_reply(server, work, any_backend, caplog):
    def check(text):
        event = json.loads(text).get("hookSpecificOutput", {}).get("hookEventName", "PostToolUse")
        settings(work, hooks=hooks(**{event: f"printf %s {shlex.quote(text)}"}))
        given = Permissions(trust=True, deny=["Bash(npm *)"])
        server.plays(bash("true"), "Done.")
        Agent("x", model=server.model, tools=["Bash"], permissions=given).run_sync("go")
        assert events_of(kind=ev.Hooked) and caplog.text == ""

    return check


@pytest.fixture
def error_envelope(cli):
    def check(text):
        shown = json.loads(text)["error"]
        real = cli(*shlex.split(shown["command"])[1:]).error
        assert real | {"timestamp": shown["timestamp"]} == shown

    return check


@pytest.fixture
def support_answer(server, work):
    def check(text):
        (email,) = re.findall(r'run support-email "(.*?)"', PAGES[0].read_text())
        result = Agent.load(support_agent(work), model=server.plays(text).model).run_sync(email)
        assert (result.verified, result.unchecked) == (True, ("category",))

    return check


@pytest.fixture
def subagent_file(work):
    def check(text):
        found, problems = find_subagents(plant(work, {".claude/agents/a.md": text}))
        assert problems == [] and re.search(r"name: (.*)", text)[1] in found

    return check


@pytest.fixture
def memory_entry(cli, work):
    def check(text):
        plant(work, {".seatrial/memory/a.md": text})
        outcome = cli("memory", "list")
        assert (len(outcome.data), outcome.stderr) == (1, "")

    return check


@pytest.fixture
def patch(server, work):
    def check(text):
        plant(work, BUGGY | {"old.txt": ""})
        server.plays(call("Patch", input=text), "Done.")
        Agent("x", model=server.model, tools=["Patch"]).run_sync("go", apply=True)
        assert FIXED in [file.read_text() for file in work.iterdir()], server.results

    return check
