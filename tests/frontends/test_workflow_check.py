import json

import pytest
from support.files import plant
from support.workflows import FINAL, flow, job, on, saved, to

PAYING = flow({"a": job(to("z", "ok"), "z"), "z": FINAL})
MANIFEST = """format = 1
name = "pay"
purpose = "Pay."
[[script_tools]]
name = "job"
description = "Pays."
path = "tools/job.py"
input = {type = "object"}
"""


def found(envelope):
    return [(each["severity"], each["code"], each["path"]) for each in envelope["findings"]]


def test_a_bare_file_leaves_names_to_its_host(cli, work):
    check = ("workflow", "check", saved(work, PAYING))
    warnings = [("warning", "unbound-actor", "a"), ("warning", "unknown-guard", "a")]
    assert found(cli(*check).data) == warnings
    assert found(cli(*check, "--strict", "--disable", "unbound-actor:z").error) == warnings
    assert (
        found(cli(*check, "--strict", "--actor", "job", "--disable", "unknown-guard:a").data) == []
    )
    error = cli(*check, "--actor", "job", "--guard", "other").error
    assert (error["exit_code"], found(error)) == (6, [("error", "unknown-guard", "a")])
    assert "`dead-end`" in cli(*check, "--disable", "deadend").error["message"]


def test_a_folder_is_the_host_of_its_workflow(cli, work):
    (work / "tools").mkdir()
    (work / "tools/job.py").write_text("print(1)")
    (work / "agent.toml").write_text(MANIFEST)
    (work / "instructions.md").write_text("Pay.")
    saved(work, PAYING, "workflow.json")
    for command in (("check", "."), ("workflow", "check", "workflow.json")):
        assert found(cli(*command).error) == [("error", "unknown-guard", "a")]
    saved(work, flow({"a": job("z", "z"), "z": FINAL}), "workflow.json")
    assert found(cli("check", ".").data) == []


def test_a_person_sees_the_path_that_breaks_a_property(cli, work):
    states = {"a": on(ASK="review", SKIP="paid"), "review": on(OK="paid"), "paid": FINAL}
    name = saved(work, flow(states, properties=[{"before": ["review", "paid"]}]))
    shown = cli("workflow", "check", name, "--format", "text")
    assert shown.status == 6
    assert "paid  [property-broken]" in shown.stderr
    assert "2. a person sends SKIP -> paid" in shown.stderr


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ('{"initial": "a",\n "states": {,}}', "invalid-json", "line 2, column 13"),
        ("[" * 100_000, "invalid-json", "deeper than 64"),
        (" " * (1 << 20) + "{}", "invalid-json", "larger than"),
        (json.dumps(flow({f"s{n}": {} for n in range(5001)})), "too-large", "5,000"),
        (json.dumps(flow({"a": on(GO="b")})), "unknown-target", "`on.GO`"),
        (
            json.dumps(flow({"z": FINAL}, schemas={"input": {"$ref": "https://a.invalid/s"}})),
            "invalid-schema",
            "nothing outside a schema is fetched",
        ),
        (
            json.dumps(flow({"a": {"always": to("b")}, "b": {"always": to("a")}})),
            "eventless-cycle",
            "`a`, `b`",
        ),
    ],
    ids=lambda value: value[:14],
)
def test_bad_input_is_a_finding(cli, work, text, code, words):
    (work / "flow.json").write_text(text)
    error = cli("workflow", "check", "flow.json").error
    assert (error["exit_code"], error["findings"][0]["code"]) == (6, code)
    assert words in error["findings"][0]["message"]


def test_a_run_does_not_start_with_params_that_its_script_refuses(cli, work):
    needs = MANIFEST.replace('"object"', '"object", required = ["n"]')
    plant(work, {"agent.toml": needs, "tools/job.py": "print(1)"})
    saved(work, flow({"z": FINAL | {"entry": {"type": "job", "params": {}}}}), "workflow.json")
    for command in (("workflow", "check", "."), ("run", ".", "{}")):
        assert found(cli(*command).error) == [("error", "input-mismatch", "z")]


def test_a_setting_that_the_named_model_is_not_sent_is_a_warning(cli, work):
    given = {"model": "openai/gpt-4.1", "prompt": "?", "topK": 3}
    file = saved(work, flow({"a": job("z", "z", "agent.generateText", input=given), "z": FINAL}))
    assert found(cli("workflow", "check", file).data) == [("warning", "ignored-setting", "a")]
