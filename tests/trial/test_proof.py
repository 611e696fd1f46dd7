"""`check`, and `run` on the folders that it proves."""

import asyncio
import json

import pytest
from support.agent_folders import SUPPORT, altered
from support.files import BUGGY, FIXED, plant
from support.scripted_model import bash, call

from seatrial import Agent
from seatrial.folder.load import load_folder
from seatrial.trial.proof import prove

GROUNDED = '[[checks]]\nkind = "grounded"\nfield = "order"\n'
HEAD = 'format = 1\nname = "a"\npurpose = "p"\n'


@pytest.fixture
def proof_of(work):
    def run(files):
        path = plant(work / "agent", {"instructions.md": "Do."} | files)
        return asyncio.run(prove(load_folder(path, with_cases=True), path))

    return run


def case(files=None, input="go", **reference):
    return json.dumps({"input": input, "files": files or {}, "reference": reference})


def test_a_sound_checker_is_proven_and_its_blind_spots_are_named(proof_of):
    proof = proof_of(SUPPORT)
    assert (proof.level, proof.unchecked, proof.findings) == ("checker proven", ("label",), ())
    assert {(s.target, s.corruption) for s in proof.survivors} == {
        ("label", "wrong but plausible value"),
        ("order", "wrong but plausible value"),
        ("order", "value left out"),
    }
    assert proof.rejected == proof.corruptions - 3


@pytest.mark.parametrize(
    ("files", "code", "said"),
    [
        (altered(GROUNDED, ""), "ACCEPTS_WRONG_WORK", "value invented in `order`"),
        (altered('["label", "order"]', "[]"), "ACCEPTS_WRONG_WORK", "empty result"),
        (altered('"label", "order"]', '"label"]'), "ACCEPTS_WRONG_WORK", "field dropped"),
        (
            altered('"grounded"', '"pattern"\nregex = "^[A-Z]-[0-9]+$"'),
            "ACCEPTS_WRONG_WORK",
            "value invented",
        ),
        (
            altered(GROUNDED, GROUNDED + '[[checks]]\nkind = "pattern"\nregex = "."'),
            "REJECTS_NOTHING",
            "pattern",
        ),
        (altered('"A-1042"}', '"B-7"}', "cases/1.json"), "REJECTS_REFERENCE", "B-7"),
        (
            altered(
                '"input"',
                '"wrong": [{"output": {"label": "bug", "order": null}}], "input"',
                "cases/1.json",
            ),
            "ACCEPTS_WRONG_WORK",
            "known-wrong",
        ),
        (SUPPORT | {"instructions.md": SUPPORT["cases/1.json"]}, "CASE_LEAKED", "`1`"),
    ],
)
def test_an_unsound_checker_is_a_finding(proof_of, files, code, said):
    proof = proof_of(files)
    assert (proof.level, proof.errors[0].code) == ("well-formed", code)
    assert said in proof.errors[0].message


def test_a_checker_that_sees_only_form_is_not_called_proven(proof_of):
    toml = HEAD + 'blind_spots = ["s"]\n[output]\nrequired = ["s"]\nproperties.s.type = "string"'
    proof = proof_of({"agent.toml": toml, "cases/1.json": case(output={"s": "A summary"})})
    assert (proof.level, proof.errors, proof.unchecked) == ("well-formed", [], ("s",))
    assert proof.findings[0].code == "NOT_PROVEN"


LABEL = HEAD + '[output]\nrequired = ["v"]\n[output.properties.v]\n'


@pytest.mark.parametrize(
    ("toml", "reference"),
    [
        (LABEL + 'enum = ["a", "b"]', {"output": {"v": "a"}}),
        (LABEL + 'type = "boolean"', {"output": {"v": True}}),
        (LABEL + 'type = "integer"\nminimum = 1\nmaximum = 5', {"output": {"v": 3}}),
        (HEAD + '[[checks]]\nkind = "pattern"\nregex = "^(yes|no)$"', {"output": "yes"}),
        (
            HEAD + '[[checks]]\nkind = "file_exists"\npath = "a.json"\nformat = "json"',
            {"files": {"a.json": '{"total": 12}'}},
        ),
    ],
)
def test_a_closed_list_or_a_parser_alone_proves_nothing(proof_of, toml, reference):
    written = json.dumps({"input": "go", "reference": reference})
    proof = proof_of({"agent.toml": toml, "cases/1.json": written})
    assert (proof.level, [each.code for each in proof.findings]) == ("well-formed", ["NOT_PROVEN"])


def test_a_script_that_tells_labels_apart_is_proven(proof_of, any_backend):
    toml = LABEL + 'enum = ["a", "b"]\n[[checks]]\nkind = "script"\npath = "checks/c.sh"'
    files = {"agent.toml": toml, "checks/c.sh": """grep -q '"v":"a"' "$1" """}
    assert proof_of(files | {"cases/1.json": case(output={"v": "a"})}).level == "checker proven"


def test_a_rule_between_fields(proof_of):
    toml = HEAD + '[output]\nrequired = ["a", "b"]\nproperties = {a = {}, b = {}}\n'
    for field in "ab":
        toml += f'[[checks]]\nkind = "grounded"\nfield = "{field}"\nmatch = "number"\n'
    toml += '[[checks]]\nkind = "not_empty"\n'
    toml += '[[checks]]\nkind = "compare"\nleft = "a"\nop = "<"\nright = "b"\n'
    files = {"agent.toml": toml, "cases/1.json": case(input="3 to 8", output={"a": 3, "b": 8})}
    assert proof_of(files).level == "checker proven"


@pytest.mark.parametrize(("command", "proven"), [("python test_calc.py", True), ("true", False)])
def test_a_command_is_proven_on_files(proof_of, any_backend, command, proven):
    toml = HEAD + f'tools = ["Write"]\n[[checks]]\nkind = "command"\nrun = "{command}"'
    start = BUGGY | {"test_calc.py": BUGGY["test_calc.py"] + "test_add()\n"}
    reference = {"input": "go", "files": start, "reference": {"files": {"calc.py": FIXED}}}
    proof = proof_of({"agent.toml": toml, "cases/1.json": json.dumps(reference)})
    assert (proof.level == "checker proven") is proven


def test_a_script_judges_an_answer_in_the_sandbox(proof_of, server, each_backend):
    script = (
        "import json, sys\nwork = json.load(open(sys.argv[1]))\n"
        "sys.exit(None if work['output'] == work['input'][::-1] else 'not reversed')\n"
    )
    toml = HEAD + '[[checks]]\nkind = "script"\npath = "checks/reversed.py"'
    files = {"agent.toml": toml, "checks/reversed.py": script}
    assert proof_of(files | {"cases/1.json": case(output="og")}).level == "checker proven"
    result = Agent.load("agent", model=server.plays("abc", "cba").model).run_sync("abc")
    assert (result.verified, result.output) == (True, "cba")
    assert "not reversed" in server.said()


def test_an_agents_cases_and_checks_are_out_of_the_models_reach(server, work, each_backend):
    toml = HEAD + 'tools = ["Bash", "Read"]\n[[checks]]\nkind = "script"\npath = "checks/c.sh"'
    files = {"agent.toml": toml, "instructions.md": "x", "checks/c.sh": "exit 1"}
    plant(work / "agent", files | {"cases/1.json": case(output="the answer")})
    server.plays(
        call("Read", file_path="agent/cases/1.json"),
        bash(f"grep -r 'the answer' . {work}; mkdir -p agent/checks; : > agent/checks/c.sh"),
        "Done.",
    )
    assert Agent.load("agent", model=server.model).run_sync("go").exit == "stalled"
    assert not any("the answer" in result for result in server.results)
    assert (work / "agent/checks/c.sh").read_text() == "exit 1"


def test_run_refuses_an_invented_value_and_lists_what_it_cannot_judge(cli, server, work):
    plant(work / "a", SUPPORT)
    server.plays({"label": "bug", "order": "B-1"}, {"label": "bug", "order": "B-2"})
    data = cli("run", "a", "B-2 crashes", *server.options).data
    assert (data["output"]["order"], data["verified"], data["unchecked"]) == (
        "B-2",
        True,
        ["label"],
    )
    server.plays({"label": "bug", "order": None})
    data = cli("run", "a", "It crashes", *server.options).data
    assert (data["output"]["order"], data["unchecked"]) == (None, ["label", "order"])


def test_check_exits_6_with_findings(cli, work):
    plant(work / "a", altered(GROUNDED, ""))
    error = cli("check", "a", "--record").error
    assert (error["exit_code"], error["findings"][0]["path"]) == (6, "order")
    assert not (work / "a/evidence.json").exists()


def test_a_hole_is_told_once_with_the_work_that_passed_and_its_remedy(cli, work):
    wrong = '"wrong": [{"output": {"label": "bug", "order": null}}], "input"'
    plant(work / "a", altered('"input"', wrong, "cases/1.json"))
    said = cli("check", "a", "--format", "text").stderr
    assert said.count("passes wrong work") == 1
    assert 'the answer {"label": "bug", "order": null}' in said and "tighten a check" in said


def test_a_hole_in_a_file_job_shows_the_file(proof_of):
    toml = HEAD + '[[checks]]\nkind = "file_exists"\npath = "a.txt"'
    written = {"input": "go", "reference": {"files": {"a.txt": "one two"}}}
    proof = proof_of({"agent.toml": toml, "cases/1.json": json.dumps(written)})
    assert 'It passed `a.txt` as "one"' in proof.errors[0].details


@pytest.mark.parametrize("edit", [{"instructions.md": "Guess."}, {".mcp.json": "{}"}])
def test_an_edit_makes_the_evidence_stale(cli, server, work, edit):
    plant(work / "a", SUPPORT)
    server.plays({"label": "bug", "order": None})
    assert cli("check", "a", "--record").data["level"] == "checker proven"
    plant(work / "a", {"checks/.DS_Store": "", "checks/__pycache__/a.pyc": ""})
    assert cli("run", "a", "x", *server.options).stderr == ""
    plant(work / "a", edit)
    assert "EVIDENCE_STALE" in cli("run", "a", "x", *server.options).stderr


def test_a_rule_holds_within_each_item_of_a_list(server, work):
    toml = HEAD + "[output.items.properties]\na = {}\nb = {}\n"
    toml += '[[checks]]\nkind = "compare"\nleft = "a"\nop = "<"\nright = "b"\n'
    plant(work / "x", {"agent.toml": toml, "instructions.md": "x"})
    server.plays([{"a": 1, "b": 9}, {"a": 7, "b": 6}], [{"a": 1, "b": 2}, {"a": 5, "b": 6}])
    result = Agent.load("x", model=server.model).run_sync("go")
    assert (result.verified, result.turns) == (True, 2)


def test_a_script_sees_each_answer(server, work, any_backend):
    toml = HEAD + 'tools = ["Bash"]\n[[checks]]\nkind = "script"\npath = "checks/c.sh"'
    plant(work / "x", {"agent.toml": toml, "instructions.md": "x", "checks/c.sh": "! grep NO $1"})
    assert Agent.load("x", model=server.plays("NO").model).run_sync("go").exit == "stalled"


def test_doing_nothing_is_not_verified_by_a_check_that_nothing_changed(server, work):
    toml = HEAD + 'tools = ["Write"]\n[[checks]]\nkind = "unchanged"\npath = "data"'
    plant(work, {"x/agent.toml": toml, "x/instructions.md": "x", "data": ""})
    result = Agent.load("x", model=server.model).run_sync("go")
    assert (result.exit, result.verified) == ("completed", False)


def test_verbose_says_what_became_of_each_corruption(cli, work):
    plant(work / "a", SUPPORT)
    done = cli("check", "a", "--verbose")
    mode, *said = [json.loads(line)["diagnostic"] for line in done.stderr.splitlines()]
    assert mode["code"] == "MODE"
    assert len(said) == done.data["corruptions"]
    assert sum(each["code"] == "REJECTED" for each in said) == done.data["rejected"]
    assert any("value invented (`order`)" in each["message"] for each in said)
