"""A server that cuts long prompts, as Ollama 0.24 was seen to."""

import json
from contextlib import closing

import pytest
from support.files import plant
from support.model_scripts import following
from support.scripted_model import Reply, call, catalogue, error
from support.terminal import Seat

from seatrial import Agent, Model

WINDOW = 1024
LOADED = {"models": [{"name": "other:latest", "context_length": 64}]}
LOADED["models"].append({"name": "smol:latest", "context_length": WINDOW})


@pytest.fixture
def ollama(server):
    pages = {"/v1/models": catalogue({"id": "smol:latest", "owned_by": "library"})}
    server.pages = pages | {"/api/ps": LOADED}
    server.catalogue = lambda path: server.pages.get(path.partition("?")[0], error(404))
    return server


@pytest.mark.parametrize("name", ["ollama/smol", "smol"])
def test_an_answer_to_a_cut_task_is_not_delivered(ollama, name):
    ollama.plays(Reply("Made up.", usage=(WINDOW, 5)))
    result = Agent("x", model=Model(name, base_url=ollama.url)).run_sync("word " * 1500)
    assert (result.exit, result.output, len(ollama.requests)) == ("context_exhausted", None, 1)
    assert "1,024 tokens" in result.problem.message
    assert "OLLAMA_CONTEXT_LENGTH" in result.problem.message


def test_a_task_that_was_read_whole_is_answered_whatever_its_estimate(ollama):
    ollama.plays(Reply("Done.", usage=(WINDOW - 1, 5)))
    agent = Agent("x", model=Model("ollama/smol", base_url=ollama.url))
    assert agent.run_sync("word " * 1500).output == "Done."


def test_a_repair_that_would_push_out_the_task_is_not_delivered(ollama):
    ollama.plays(Reply("no " * 200, usage=(1000, 200)), Reply("yes", usage=(260, 1)))
    model = Model("ollama/smol", base_url=ollama.url)
    agent = Agent("x", model=model, checks=[lambda output: output == "yes"])
    assert agent.run_sync("7," * 500).exit == "context_exhausted"


def test_a_long_conversation_is_kept_inside_the_window(ollama):
    def fetch(id: int) -> str:
        return f"<{id}>" + "word " * 150

    ollama.plays(following(*(call("fetch", id=n) for n in range(12)), "Done."))
    agent = Agent("x", model=Model("ollama/smol", base_url=ollama.url), tools=[fetch])
    assert agent.run_sync("the task").output == "Done."
    assert max(len(json.dumps(each["messages"])) for each in ollama.requests) < 5 * WINDOW
    assert [path for path, _ in ollama.gets].count("/api/ps") == 1


def test_a_call_without_its_tags_is_run(ollama):
    def stock(item: str) -> int:
        return 17

    ollama.plays('{ "name" : "stock", "arguments" : {"item" : "bolts"} }', "Done.")
    Agent("x", model=Model("smol", base_url=ollama.url), tools=[stock]).run_sync("Bolts?")
    assert ollama.results == ["17"]


@pytest.mark.parametrize("page", [error(404), {"models": []}, {"models": [{"name": "smol"}]}, "?"])
def test_a_server_that_does_not_tell_its_window_still_answers(ollama, page):
    ollama.pages["/api/ps"] = page
    agent = Agent("x", model=Model("ollama/smol", base_url=ollama.url))
    assert agent.run_sync("Hello").output == "Done."


@pytest.mark.slow
def test_a_chat_goes_on_once_the_window_has_been_raised(ollama, any_backend):
    ollama.plays(Reply("Made up.", usage=(WINDOW, 5)), Reply("Read whole.", usage=(2000, 5)))
    with closing(Seat("chat", "--model", "ollama/smol", "--base-url", ollama.url)) as seat:
        seat.ready()
        seat.say("hello", "OLLAMA_CONTEXT_LENGTH")
        ollama.pages["/api/ps"] = {"models": [{"name": "smol:latest", "context_length": 32_000}]}
        seat.say("again", "")
        assert "Read whole." in seat.text


@pytest.mark.slow
def test_one_missed_look_at_the_window_does_not_leave_a_batch_unguarded(ollama, cli, work):
    def cut(_):
        ollama.pages["/api/ps"] = LOADED
        return Reply("Made up.", usage=(WINDOW, 5))

    ollama.plays("Hello.", cut).pages["/api/ps"] = {"models": []}
    files = {"a/agent.toml": 'format = 1\nname = "a"\npurpose = "p"', "a/instructions.md": "x"}
    plant(work, files | {"in.csv": f"task\nhi\n{'word ' * 1500}"})
    model = ("--model", "ollama/smol", "--base-url", ollama.url)
    cli("batch", "a", "in.csv", "--output", "out.jsonl", "--jobs", "1", *model)
    rows = map(json.loads, (work / "out.jsonl").read_text().splitlines())
    assert [row["exit"] for row in rows] == ["completed", "context_exhausted"]


def test_a_server_that_never_tells_its_window_is_not_asked_at_every_turn(ollama):
    def fetch(id: int) -> int:
        return id

    ollama.plays(*(call("fetch", id=n) for n in range(6)), "Done.").pages["/api/ps"] = error(404)
    Agent("x", model=Model("ollama/smol", base_url=ollama.url), tools=[fetch]).run_sync("go")
    assert (len(ollama.requests), [path for path, _ in ollama.gets].count("/api/ps")) == (7, 3)
