import pytest
from support.scripted_model import Raw, Reply, error

from seatrial import Agent, Model, SeatrialError
from seatrial.models.keys import find_key
from seatrial.models.model import default_name


def test_the_model_is_chosen_in_the_stated_order(work, monkeypatch):
    assert default_name(None, [work]) == "local"
    (work / ".env").write_text("OPENAI_API_KEY=\nDEEPSEEK_API_KEY=d\n")
    assert default_name(None, [work]).startswith("deepseek/")
    monkeypatch.setenv("OPENAI_API_KEY", "o")
    assert default_name(None, [work]).startswith("openai/")
    assert default_name("deepseek/own", [work]) == "deepseek/own"
    monkeypatch.setenv("SEATRIAL_MODEL", "local")
    assert default_name("deepseek/own", [work]) == "local"


@pytest.mark.parametrize(
    "content",
    [
        b"K=sk-1",
        b"\xef\xbb\xbfK=sk-1\r\n",
        b"# caf\xe9\nnot a line\nexport K = 'sk-1' # mine\n",
        "K=sk-1\r\n".encode("utf-16"),
    ],
)
def test_env_files_are_read_as_people_save_them(work, content, capfd):
    (work / ".env").write_bytes(content)
    assert find_key("K", [work]) == "sk-1"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("opnai/gpt", {}, "`openai`"),
        ("gpt-4.1", {}, "needs a provider"),
        ("openai/", {}, "empty"),
        ("m", {"base_url": "localhost:80"}, "must look like"),
        ("m", {"base_url": "http://h:x/"}, "must look like"),
        ("m", {"base_url": "http://u:secret@h/"}, "password"),
        ("m", {"base_url": "http://h/v1#part"}, "must look like"),
        ("m", {"base_url": "http://h/v1?key=secret"}, "a key in its query"),
        ("m", {"base_url": "http://h/v1?v=1&Api%2DKey=secret"}, "a key in its query"),
        ("m", {"base_url": "http://h/v1?x=sk-secret"}, "a key in its query"),
        ("m", {"base_url": f"http://h/v1?{'secret12' * 4}"}, "a key in its query"),
        ("anthropic", {}, "name a model too"),
        ("openai/a\nb", {}, "cannot be printed"),
        ("pydantic-ai/azure", {}, "PROVIDER:NAME"),
        ("pydantic-ai/azure:m", {"api": "gemini"}, "cannot be reached"),
        ("local", {"api": "gemini"}, "cannot be reached"),
        ("local", {"api": "grpc"}, "`openai-responses`"),
        (None, {}, "`name` must be text"),
        ("local", {"api_key": b"secret"}, "`api_key` must be text"),
        ("local", {"stream": None}, "`stream` must be"),
        ("local", {"price": (1, 2)}, "a `Price`"),
        ("local", {"window": 0}, "above zero"),
        ("local", {"window": True}, "a whole number"),
        ("local", {"window": 8e3}, "a whole number"),
        ("local", {"reasoning": "max"}, "`low`, `medium`, `high`"),
        ("local", {"fallback": ""}, "empty"),
        ("local", {"fallback": ["local"]}, "a `Model` or its name"),
        ("local", {"fallback": Model("local", fallback="local")}, "of its own"),
    ],
)
def test_a_bad_model_is_refused(name, options, said):
    with pytest.raises(SeatrialError, match=said) as caught:
        Model(name, **options)
    assert "secret" not in str(caught.value)


def test_a_model_is_a_value():
    url = "http://h/v1?api-version=2025-04-01-preview"
    named, built = (Model("m", base_url=url, fallback=f) for f in ("local", Model("local")))
    assert {named} == {built}


def test_a_provider_without_a_default_model_is_never_chosen(work, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "o")
    assert default_name(None, [work]) == "local"


def test_a_providers_key_goes_only_to_that_provider(server, work):
    (work / ".env").write_text("OPENAI_API_KEY=sk-mine\n")
    Agent("x", model=server.model).run_sync("hi")
    Agent("x", model=Model("openai/scripted", base_url=server.url, api="openai-chat")).run_sync(
        "hi"
    )
    assert [headers["authorization"] for headers in server.headers] == [None, "Bearer sk-mine"]


def test_a_refused_key_ends_the_run_at_once_and_is_stored_nowhere(server, isolated):
    server.plays(error(401, "sk-secret is wrong"))
    model = Model("scripted", base_url=server.url, api_key="sk-secret")
    result = Agent("x", model=model).run_sync("hi")
    assert (result.exit, len(server.requests)) == ("authorless_failure", 1)
    (journal,) = isolated.glob("state/runs/*/journal.jsonl")
    assert "is wrong" in journal.read_text()
    assert "sk-secret" not in journal.read_text() + repr(result) + repr(model)


def test_passing_faults_are_retried_and_partial_output_is_dropped(server):
    half = 'data: {"choices": [{"delta": {"content": "half"}}]}\n\n'
    server.plays(error(429), Raw(half, content_type="text/event-stream", drop=True), "whole")
    result = Agent("x", model=server.model).run_sync("hi")
    assert (result.output, result.turns, len(server.requests)) == ("whole", 1, 3)


@pytest.mark.parametrize(
    ("reply", "exit", "requests"),
    [
        (error(503), "model_error", 4),
        (error(400), "model_error", 1),
        (error(400, code="context_length_exceeded"), "context_exhausted", 1),
    ],
)
def test_lasting_faults_end_the_run(server, reply, exit, requests):
    result = Agent("x", model=server.plays(reply).model).run_sync("hi")
    assert (result.exit, len(server.requests)) == (exit, requests)


def test_a_reply_can_be_asked_for_whole(server):
    model = Model("scripted", base_url=server.url, stream=False)
    assert Agent("x", model=model).run_sync("hi").output == "Done."
    assert "stream" not in server.requests[0]


def test_a_server_that_reports_no_usage_still_counts_against_the_cap(server):
    result = Agent("x", model=server.plays(Reply("hi", usage=None)).model).run_sync("hi")
    assert result.cost.usd > 0
    assert result.cost.estimated
