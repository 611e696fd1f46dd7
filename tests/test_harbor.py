"""The adapter under Harbor's own trials and verifier, with a scripted model."""

import asyncio
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.files import plant
from support.scripted_model import call, error

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("harbor"), reason="harbor is not installed"),
]

AGENT, ENVIRONMENT = "seatrial.harbor:Seatrial", "support.harbor_environment:StandIn"
INSTRUCTION = "Write the word 'ahoy' to /app/greeting.txt. $(this is text)"
TASK = {
    "instruction.md": INSTRUCTION,
    "task.toml": 'version = "1.0"\n',
    "environment/Dockerfile": "FROM debian\n",
    "tests/test.sh": "#!/bin/bash\ngrep -cx ahoy /app/greeting.txt > /logs/verifier/reward.txt"
    " || echo 0 > /logs/verifier/reward.txt\n",
}


def bash(command, **more):
    return call("bash", command=command, **more)


SOLVE = bash("echo ahoy > greeting.txt")


@pytest.fixture(autouse=True)
def task(isolated, monkeypatch):
    monkeypatch.setenv("HARBOR_TELEMETRY", "off")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or its import fetches one
    monkeypatch.setenv("STAND_IN_FOLDER", str(isolated))
    for name in [name for name in os.environ if name.endswith(("_BASE_URL", "_API_BASE"))]:
        monkeypatch.delenv(name)
    return plant(isolated / "greet", TASK)


@pytest.fixture
def trial(task, server, isolated):
    from harbor.models.trial.config import TrialConfig
    from harbor.trial.trial import Trial

    async def run(config):
        return await (await Trial.create(config)).run()

    def start(model="scripted", agent=(), **options):
        agent = {"import_path": AGENT, "model_name": model, **dict(agent)}
        config = TrialConfig(
            task={"path": task},
            trials_dir=isolated / "trials",
            agent=agent | {"kwargs": {"base_url": server.url, **options}},
            environment={"import_path": ENVIRONMENT},
        )
        return asyncio.run(run(config))

    return start


def reward(result):
    return result.verifier_result.rewards["reward"]


def test_harbors_command_runs_a_task_and_grades_it(task, server, work, cli):
    plant(work, {"AGENTS.md": "Notes of the host."})
    server.plays(SOLVE, "Done.")
    command = [Path(sys.executable).with_name("harbor"), "run", "--path", task, "--agent", AGENT]
    command += ["--env", ENVIRONMENT, *server.options, "--ak", "max_usd=2"]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout + done.stderr

    (file,) = work.glob("jobs/*/greet*/result.json")
    result = json.loads(file.read_text())
    assert (result["exception_info"], result["agent_info"]["name"]) == (None, "seatrial")
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    spent = result["agent_result"]
    assert (spent["n_input_tokens"], spent["n_output_tokens"]) == (200, 20)
    assert server.said(0) == INSTRUCTION and "of the host" not in json.dumps(server.requests)
    assert not (work / "greeting.txt").exists()
    last = json.loads((file.parent / "agent/journal.jsonl").read_text().splitlines()[-1])
    assert last["exit"] == cli("runs", "show", spent["metadata"]["run_id"]).data["exit"]


def test_commands_fail_time_out_and_leave_servers_running(trial, server):
    serving = "(until [ -e go ]; do sleep 0.1; done; echo ahoy > greeting.txt) & echo started"
    server.plays(
        bash("echo \"it's\" '{a}' é; echo no >&2; cat; exit 3"),
        bash("echo so far; sleep 60", timeout=5),
        bash("seq 300000"),
        bash("x" * 100_001),
        bash(serving),
        bash("touch go; until [ -s greeting.txt ]; do sleep 0.1; done", timeout=20),
        "Done.",
    )
    assert reward(trial()) == 1
    failed, slow, long, huge, started, _ = server.results
    assert failed.endswith("Exit status 3.\nit's {a} é\nno")
    assert slow.endswith("Timed out after 5 s.\nso far")
    assert len(long) < 5000 and "300000" in long
    assert "too long" in huge and started == "started"


def test_a_check_sends_the_model_back_to_work(trial, server):
    server.plays(bash("echo hello > greeting.txt"), "Done.", SOLVE, "Done.")
    result = trial(check="grep -x ahoy greeting.txt")
    assert "`grep -x ahoy greeting.txt` failed" in server.said(2)
    assert (reward(result), result.agent_result.metadata["verified"]) == (1, True)


def test_a_check_that_keeps_failing_ends_the_run_unverified(trial):
    ending = trial(check="false").agent_result.metadata
    assert (ending["exit"], ending["verified"]) == ("stalled", False)


def test_a_run_at_its_cap_is_graded_as_it_stands(trial, server):
    server.plays(bash("true"))
    result = trial(max_turns=2)
    assert (reward(result), result.exception_info, len(server.requests)) == (0, None, 2)
    assert result.agent_result.metadata["exit"] == "max_turns"


def test_what_was_spent_is_reported_at_harbors_time_limit(trial, server):
    server.plays(bash("sleep 6"))
    result = trial(agent={"override_timeout_sec": 4})
    assert result.exception_info.exception_type == "AgentTimeoutError"
    spent = result.agent_result
    assert (spent.n_input_tokens, spent.metadata["exit"]) == (100, "aborted")


@pytest.mark.parametrize(
    ("model", "status", "name"),
    [
        ("scripted", 401, "AgentAuthenticationError"),
        ("scripted", 429, "ApiRateLimitError"),
        ("scripted", 400, "UnknownApiError"),
        ("another", 200, "ModelNotFoundError"),
    ],
)
def test_a_providers_failure_is_not_taken_for_the_agents(trial, server, model, status, name):
    server.plays(error(status))
    assert trial(model).exception_info.exception_type == name


@pytest.mark.parametrize(
    ("model", "sent"), [("groq/gpt-4o", "Bearer groq-hush"), ("gpt-4o", "Bearer own-hush")]
)
def test_a_key_goes_to_its_own_server_and_not_into_the_container(
    trial, server, monkeypatch, model, sent
):
    for name, key in {"OPENAI": "openai", "GROQ": "groq", "SEATRIAL": "own"}.items():
        monkeypatch.setenv(f"{name}_API_KEY", f"{key}-hush")
    server.plays(bash("env"), "Done.").catalogue = {"data": [{"id": "gpt-4o"}]}
    trial(model)
    assert server.headers[0]["Authorization"] == sent
    assert "PATH=" in server.results[0] and "hush" not in server.results[0]


def test_a_wrong_model_or_option_is_refused_before_any_container(work):
    from seatrial import SeatrialError
    from seatrial.harbor import Seatrial

    with pytest.raises(ValueError, match="--model"):
        Seatrial(work)
    with pytest.raises(SeatrialError, match="nearest is `openai`"):
        Seatrial(work, "opnai/x")
    with pytest.raises(ValueError, match="max_turns"):
        Seatrial.preflight({"max_turns": 0})
