"""An option that would have no effect is refused, and one that is lacking is named in the hint."""

import shlex

import pytest
from support.agent_folders import SUPPORT
from support.files import plant
from support.project_settings import skill
from support.scripted_model import error
from support.workflows import FINAL, flow, on, saved

pytestmark = pytest.mark.slow

APPROVED = "'Draft a reply to the email, ask a manager to approve it, then send it'"


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("new --from refunds --yes --no-trial", "--model openai/x --no-stream --max-usd=1"),
        ("new --from refunds --dir=--model", "--workspace . --scripts never --input-column a"),
        (f"new {APPROVED} {{model}}", "--scripts always"),
        ("skill install --user", "--workspace a"),
        ("skill add ./skills/s --user", "--workspace a"),
        ("skill add ./skills/s --agent a", "--workspace a"),
        ("workflow draw {file} --before rest end", "--overwrite"),
        ("batch a in --output out.csv {model}", "--id-column id"),
        ("runs resume {run}", "--subject 1a"),
        ("runs resume {run}", "--event GO"),
    ],
)
def test_the_hint_is_a_dry_run_of_the_call_without_it(cli, server, work, any_backend, line, unused):
    plant(work / "a", SUPPORT)
    plant(work, {"in/one.txt": "A task"})
    skill(work, "s")
    file = saved(work, flow({"rest": on(GO="end"), "end": FINAL}))
    run = "{run}" in line and cli("do", "x", *server.plays(error(400)).options).error["run_id"]
    words = shlex.split(line.format(file=file, run=run, model=shlex.join(server.options)))
    refused = cli(*words, *unused.split()).error
    options = [word.partition("=")[0] for word in unused.split() if word.startswith("--")]
    assert refused["exit_code"] == 2
    assert refused["message"].endswith(f"`{'`, `'.join(options)}` would have no effect")
    assert shlex.split(refused["hint"]) == ["seatrial", *words, "--dry-run"]
    assert cli(*words, "--dry-run").status == 0


def test_a_command_without_a_dry_run_gets_none_in_its_hint(cli):
    hint = cli("skill", "verify", "--workspace", ".", "--agent", "a").error["hint"]
    assert hint == "seatrial skill verify --agent a"


@pytest.mark.parametrize(
    ("line", "added"),
    [
        ("do x --base-url http://127.0.0.1:9", "--model NAME --dry-run"),
        ("do x --base-url http://127.0.0.1:9 --dry-run", "--model NAME"),
        ("doctor --base-url http://127.0.0.1:9", "--model NAME"),
        ("new 'Sort each email' --input-column a", "--examples PATH"),
        ("skill add ./skills --max-skills=1", "--max-skills 2 --dry-run"),
    ],
)
def test_the_hint_adds_the_option_that_is_lacking(cli, work, line, added):
    skill(work, "one"), skill(work, "two")
    assert cli(*shlex.split(line)).error["hint"] == f"seatrial {line} {added}"
