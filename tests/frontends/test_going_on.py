"""What a stopped run tells a person, and what it keeps when it goes on with other options."""

import shlex

import pytest
from support.scripted_model import Raw, Scripted, call, catalogue, error

from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import find_run

pytestmark = pytest.mark.slow

STATED = ("--reasoning", "low", "--no-stream", "--api", "openai-chat", "--window", "90000")


@pytest.fixture
def stopped(cli, server):
    server.plays(error(400)).catalogue = catalogue("scripted", "other", "spare")
    options = (*server.options, *STATED, "--price", "1,2", "--fallback-model", "spare")
    return cli("do", "go", *options).error["run_id"]


@pytest.mark.parametrize("command", ["resume", "fork"])
@pytest.mark.parametrize("repeats_url", [False, True])
def test_another_model_keeps_the_settings(cli, server, stopped, command, repeats_url):
    server.plays("Done.")
    more = ["--base-url", server.url] * repeats_url
    run_id = cli("runs", command, stopped, "--model", "other", *more).data["run_id"]
    model = read_run(find_run(run_id)).recipe.model
    assert (model.reasoning, model.stream, model.api) == ("low", False, "openai-chat")
    assert (model.fallback.name, model.price, model.window) == ("spare", None, None)
    assert (server.requests[0]["model"], server.requests[0].get("stream")) == ("other", None)


def test_the_fallback_moves_with_the_first_model(cli, server, stopped):
    moved = Scripted().plays(error(402), "Done.")
    moved.catalogue = server.catalogue
    try:
        assert cli("runs", "resume", stopped, "--base-url", moved.url).data["exit"] == "completed"
    finally:
        moved.close()
    assert [request["model"] for request in moved.requests] == ["scripted", "spare"]


@pytest.mark.parametrize(
    ("limit", "first", "higher"),
    [
        ("--max-turns 1", call("List"), "--max-turns 2"),
        ("--max-usd 0.01 --price 1000,1000", "Done.", "--max-usd 0.22"),
        ("--max-time 1", Raw("", content_type="text/event-stream", then=":\n\n"), "--max-time "),
    ],
)
def test_a_limit_says_how_to_go_on(cli, server, limit, first, higher):
    failed = cli("do", "go", *server.plays(first).options, *limit.split()).error
    command = failed["details"].split("`")[1]
    assert failed["hint"] == f"seatrial runs show {failed['run_id']}"
    assert command.startswith(f"seatrial runs resume {failed['run_id']} {higher}")
    server.plays("Done.")
    assert cli(*shlex.split(command)[1:]).data["exit"] == "completed"


def test_a_step_that_fails_is_not_labelled_ok(cli, server, any_backend):
    shown = cli("do", "go", "--check", "false", *server.options, "--format", "text").stderr
    assert "[INFO] the checks fail" in shown and "[OK]" not in shown
    passed = cli("do", "go", *server.options, "--dry-run", "--format", "text").stderr
    assert passed.startswith("[OK] ")
