"""Whole runs of an agent with a vocabulary, in the real sandbox."""

import asyncio
import json

import pytest
from support.agent_folders import COMPILER, MANIFEST, STACK, altered, stack
from support.files import plant
from support.journals import events_of
from support.scripted_model import write

from seatrial import Agent, SeatrialError
from seatrial.actions.findings import Finding
from seatrial.agent import Vocabulary
from seatrial.core.replay import first_difference
from seatrial.folder.digest import folder_digest
from seatrial.folder.format import Work
from seatrial.folder.load import load_folder
from seatrial.folder.save import write_folder
from seatrial.runtime.job import folder_job
from seatrial.trial.bench import open_bench

pytestmark = pytest.mark.slow

FINISH = '\n[vocabulary.finish]\npath = "checks/draw.py"\nemits = ["out/*"]\n'
DRAW = 'open("out/a.png", "wb").write(bytes(range(256))); open("out/tops.json", "w").write("?")'


@pytest.fixture
def agent(isolated, server, any_backend):
    def agent(*script, files=STACK):
        plant(isolated / "agent", files)
        return Agent.load(isolated / "agent", model=server.plays(*script).model)

    return agent


def tree(work):
    return {str(p.relative_to(work)): p.read_bytes() for p in work.rglob("*") if p.is_file()}


def test_findings_lead_to_a_repair_and_only_artefacts_arrive(agent, server, work, each_backend):
    circular = stack(1, 1)
    circular["boxes"][0]["on"] = "b1"
    littering = STACK | {"checks/compile.py": COMPILER + 'open("log.txt", "w")'}
    script = write("out/tops.json", "{}"), circular, stack(1, 1.5), stack(1, 0.5)
    plant(work, {".gitignore": "out/\n"})
    result = agent(*script, files=littering).run_sync("go")
    assert "Not run" in server.said(1)
    assert "b0 -> b1 -> b0" in server.said(2)
    finding = "`b1`: it reaches the ceiling (measured 2.5 m, threshold 2 m). Fix: lower it by 0.5 m"
    assert finding in server.said(3)
    assert (result.verified, result.changed, result.findings) == (True, ("out/tops.json",), ())
    assert tree(work) == {".gitignore": b"out/\n", "out/tops.json": b'{"b0": 1, "b1": 1.5}'}
    assert first_difference(events_of(result.run_id)) is None


def test_a_refused_vocabulary_leaves_nothing_to_apply_and_slack_is_clamped(agent, work):
    result = agent(stack(3, slack=9)).run_sync("go", apply=True)
    assert (result.exit, result.pending, tree(work)) == ("stalled", (), {})
    too_high, moved = result.findings
    assert (too_high.entities, too_high.measured, too_high.threshold) == (("b0",), 3, 2.1)
    assert (moved.code, moved.severity) == ("CLAMPED", "warning")


def test_waivers_stay_visible_and_cannot_crowd_out_an_error(agent, server):
    def waiving(count):
        entities = [f"b{number}" for number in range(count)]
        waiver = {"code": "TOO_HIGH", "entities": entities, "reason": "a tower was asked for"}
        return stack(*[3] * 60, waivers=[waiver])

    result = agent(waiving(59), waiving(60)).run_sync("go")
    assert server.said().split("\n- ")[1].startswith("`b59`")
    assert (result.verified, result.turns) == (True, 2)
    assert {finding.severity for finding in result.findings} == {"warning"}
    assert result.findings[0].message.endswith("Waived: a tower was asked for")


def test_finishing_adds_binary_files_but_cannot_alter_what_was_judged(agent, work):
    files = STACK | {"agent.toml": MANIFEST + FINISH, "checks/draw.py": DRAW}
    assert agent(stack(1), files=files).run_sync("go").verified
    assert tree(work) == {"out/a.png": bytes(range(256)), "out/tops.json": b'{"b0": 1}'}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"agent.toml": MANIFEST + FINISH, "checks/draw.py": "1 / 0"}, "finishing step failed"),
        (
            {"checks/compile.py": COMPILER.replace("top(name) for", "os.urandom(8).hex() for")},
            "not deterministic: one vocabulary gave different bytes in `out/tops.json`",
        ),
        ({"checks/compile.py": "import os; exit(os.urandom(8).hex())"}, "different findings"),
        ({"checks/compile.py": "print('no licence here'); exit(78)"}, "no licence here"),
        (
            {"checks/height.py": "import os; open(os.environ['SEATRIAL_RESULT'], 'w').write('[]')"},
            "its result is not",
        ),
    ],
)
def test_a_fault_of_the_folder_ends_the_run_at_once(agent, work, files, said):
    result = agent(stack(1), files=STACK | files).run_sync("go")
    assert (result.exit, result.turns, tree(work)) == ("authorless_failure", 1, {})
    assert said in result.problem.message


def test_a_mended_finishing_step_needs_no_further_model_call(agent, server, work, isolated):
    drawer = agent(stack(1), files=STACK | {"agent.toml": MANIFEST + FINISH, "checks/draw.py": "?"})
    failed = drawer.run_sync("go")
    plant(isolated / "agent", {"checks/draw.py": DRAW})
    result = drawer.resume_sync(failed.run_id)
    assert (result.changed, len(server.requests)) == (("out/a.png", "out/tops.json"), 1)


def test_an_earlier_picture_is_drawn_anew_though_the_compilers_glob_matches_it(agent, work):
    plant(work, {"out/a.png": "old", "out/tops.json": '{"b0": 1}', "out/mine": "mine"})
    manifest = MANIFEST.replace("out/tops.json", "out/*.*") + FINISH
    files = STACK | {"agent.toml": manifest, "checks/draw.py": DRAW}
    assert agent(stack(1), files=files).run_sync("go").changed == ("out/a.png",)


@pytest.mark.parametrize("emits", ["out/tops.json", "out/*.json"])
def test_an_earlier_artefact_cannot_pass_for_a_new_one(agent, work, emits):
    plant(work, {"out/tops.json": "{}"})
    files = altered("out/tops.json", emits, files=STACK) | {"checks/compile.py": ""}
    result = agent(stack(1), files=files).run_sync("go")
    assert (result.findings[0].code, tree(work)) == ("NOT_EMITTED", {"out/tops.json": b"{}"})


def test_an_artefact_with_no_place_is_found_before_any_call(agent, server, work, isolated):
    (isolated / "elsewhere").mkdir()
    (work / "out").symlink_to(isolated / "elsewhere")
    result = agent(stack(1)).run_sync("go")
    assert (result.exit, server.requests) == ("precondition_failed", [])
    assert "`out/tops.json` cannot be written" in result.problem.message


def test_a_check_that_cannot_start_is_not_the_models_fault(agent, server):
    files = altered("checks/height.py", "checks/height", files=STACK) | {"checks/height": ""}
    assert agent(stack(1), files=files).run_sync("go").exit == "precondition_failed"
    files = STACK | {"agent.toml": MANIFEST + '[[checks]]\nkind = "command"\nrun = "no-such-one"'}
    assert agent(stack(1), files=files).run_sync("go").exit == "authorless_failure"


def test_a_case_needs_only_the_vocabulary(isolated, any_backend):
    plant(path := isolated / "agent", STACK)
    folder = load_folder(path, with_cases=True)

    async def verdicts():
        async with open_bench(folder_job(folder, path), case := folder.cases["1"]) as bench:
            return [(await bench.judge(w)).passed for w in (case.reference, Work(output=stack(3)))]

    assert asyncio.run(verdicts()) == [True, False]


def test_the_keys_survive_saving_and_the_digest_covers_the_compiler(work):
    plant(work, STACK | {"agent.toml": MANIFEST + FINISH, "checks/draw.py": DRAW})
    folder = load_folder(work)
    before = folder_digest(folder, work)
    write_folder(folder, work)
    assert (load_folder(work), folder_digest(folder, work)) == (folder, before)
    plant(work, {"checks/compile.py": "pass"})
    assert folder_digest(folder, work) != before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[output]", 'tools = ["Bash", "Write"]\n[output]', "cannot have `Bash`, `Write`"),
        ("emits", "emit", "nearest known one is `emits`"),
        ("acyclic", "acylic", "nearest known one is `acyclic`"),
        ("acyclic = true", 'reach = "flor"', "nearest known one is `floor`"),
        ('["boxes.name"]', '["boxes.nam"]', "nearest known one is `boxes.name`"),
        ('"boxes.on", to', '"slack", to', "needs `source`"),
        ("out/tops.json", "../tops.json", "must be relative"),
        ("out/tops.json", "out/a**", "`emits` names files"),
        ("checks/compile.py", "instructions.md", "must lie under `checks/`"),
        ("[0, 0.1]", "[1, 0.1]", "must be `[low, high]`"),
        ("[0, 0.1]", "[0, inf]", "both finite"),
        ('["TOO_HIGH"]', '["UNKNOWN_REFERENCE"]', "cannot be waivable"),
        ("properties.slack", "properties.waivers.type = 'array'\nproperties.slack", "is added"),
        ('kind = "script"', 'kind = "script"\nspends = { gpu = 1 }', "`limits.axes` must cap"),
        ("[output]", 'requires = { "a; b" = "c" }\n[output]', "maps a module to its package"),
        ("[output]", 'requires = { a = "-r x" }\n[output]', "maps a module to its package"),
    ],
)
def test_a_folder_that_cannot_work_is_refused_at_load(work, old, new, said):
    plant(work, altered(old, new, files=STACK))
    with pytest.raises(SeatrialError) as raised:
        load_folder(work)
    assert said in str(raised.value)


def test_the_same_from_python(server, work):
    def render(answer):
        if len(answer["names"]) > 2:
            return [Finding("TOO_MANY", "too many", measured=len(answer["names"]), threshold=2)]
        return {"names.txt": "\n".join(answer["names"])}

    def short(workspace):
        lines = (workspace / "names.txt").read_text().split()
        return [Finding("LONG", "it is long", n, len(n), 3) for n in lines if len(n) > 3]

    schema = {"type": "object", "properties": {"names": {"items": {"type": "string"}}}}
    vocabulary = Vocabulary(render, ["names.txt"], unique=["names"], waivable=["LONG"])
    waiver = {"code": "LONG", "entities": ["beta"], "reason": "it is her name"}
    tries = (["a", "a"], ["a", "b", "c"], ["a", "beta"])
    server.plays(*({"names": names} for names in tries), {"names": ["beta"], "waivers": [waiver]})
    given = {"model": server.model, "output": schema, "vocabulary": vocabulary}
    result = Agent("x", checks=[short], **given).run_sync("go")
    assert "more than once" in server.said(1)
    assert "(measured 3, threshold 2)" in server.said(2)
    assert "If intended, waive `LONG`" in server.said(3)
    assert (result.verified, tree(work)) == (True, {"names.txt": b"beta"})
    assert "waivers" in json.dumps(server.requests[0])
    with pytest.raises(SeatrialError, match="cannot have `Bash`"):
        Agent("x", tools=["Bash"], **given)


def test_a_file_name_that_the_model_chose_badly_is_its_to_mend(server, work):
    server.plays(*({"name": name} for name in ("../a", "a\0", "a")))
    vocabulary = Vocabulary(lambda answer: {answer["name"]: "x"}, ["*"])
    agent = Agent("x", model=server.model, output={"type": "object"}, vocabulary=vocabulary)
    assert agent.run_sync("go").changed == ("a",)
    assert "`../a`, which `emits` does not name" in server.said(1)


def test_no_number_of_warnings_hides_a_waived_finding(server, work):
    def noisy(answer):
        notes = [Finding("NOTE", "so", str(n), severity="warning") for n in range(60)]
        return [*notes, Finding("BAD", "it is bad", "a", measured=2.0000001, threshold=2)]

    server.plays({"waivers": [{"code": "BAD", "entities": ["a"], "reason": "wanted"}]})
    vocabulary = Vocabulary(lambda _: {"a": ""}, ["a"], waivable=["BAD"])
    given = {"output": {"type": "object", "properties": {}}, "vocabulary": vocabulary}
    result = Agent("x", model=server.model, checks=[noisy], **given).run_sync("go")
    said = "`a`: it is bad (measured 2.0000001, threshold 2). Waived: wanted"
    assert said in [finding.message for finding in result.findings]


@pytest.mark.parametrize("wrong", [{"entity": 3}, {"fix": 3}, {"details": ["a"]}])
def test_a_finding_refuses_what_it_could_not_show(wrong):
    with pytest.raises(ValueError, match="a finding's"):
        Finding("BAD", "it is bad", **wrong)
