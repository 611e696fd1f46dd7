"""A server that cuts long prompts, as Ollama 0.24 was seen to."""

import json

import pytest
from support.model_scripts import following
from support.scripted_model import Reply, call, catalogue, error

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
