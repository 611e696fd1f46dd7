import asyncio
import json
import sys
from contextlib import asynccontextmanager

import pytest
from support.connections import HELLO, complete, connect, prepared, using
from support.scripted_model import Raw, Reply, catalogue, error

from seatrial import Model, SeatrialError
from seatrial.core.budget import Cost, Price
from seatrial.models import local
from seatrial.models.connection import ModelFailure
from seatrial.models.local import extra
from seatrial.models.providers import APIS, PROVIDERS

pytestmark = pytest.mark.usefixtures("direct")


def test_a_reply_says_who_wrote_it_and_at_what_price(server):
    choice = {"message": {"content": "hi"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 3, "completion_tokens": 2}
    server.plays(Raw(json.dumps({"id": "r1", "model": "m-1", "choices": [choice], "usage": usage})))
    replied = complete(Model("m", base_url=server.url, price=Price(1e6, 2e6)))
    assert replied.message.author == f"openai-chat 127.0.0.1:{server.port}/v1 m"
    assert (replied.id, replied.model, replied.finish) == ("r1", "m-1", "stop")
    assert (replied.price, replied.cost) == (Price(1e6, 2e6), Cost(7))


def test_a_free_model_costs_nothing_even_when_its_usage_is_guessed(server):
    server.plays(Reply("hi", usage=None))
    replied = complete(Model("ollama/m", base_url=server.url))
    assert replied.usage.input_tokens > 0
    assert replied.cost == Cost()


def test_authors_differ_in_api_server_and_model():
    models = [
        Model("openai/a"),
        Model("openai/b"),
        Model("groq/a", api="openai-responses"),
        Model("openai/a", api="openai-chat"),
        Model("openai/a", base_url="http://127.0.0.1:1/v1"),
        Model("openai/a", base_url="http://127.0.0.1:1/other/v1"),
        Model("pydantic-ai/openai:a"),
    ]
    assert len({connect(model).author for model in models}) == len(models)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("api", APIS)
def test_a_preview_is_what_is_then_sent(server, api, stream):
    model = Model("m", base_url=f"{server.url}?v=1", api=api, api_key="sk-mine", stream=stream)
    preview = connect(model).preview(HELLO)
    assert (server.requests, server.gets) == ([], [])
    server.plays(error(400))
    with pytest.raises(ModelFailure):
        complete(model)
    assert preview.url == f"http://127.0.0.1:{server.port}{server.paths[0]}"
    assert (preview.method, preview.body) == ("POST", server.requests[0])
    assert "v=1" in server.paths[0]
    assert "<api_key>" in repr(preview.headers)
    assert "sk-mine" not in repr(preview)
    for name, value in preview.headers.items():
        assert server.headers[0][name] == value.replace("<api_key>", "sk-mine")


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
def test_a_preview_needs_no_key(provider):
    preview = connect(Model(f"{provider.name}/m")).preview(HELLO)
    assert preview.url.startswith(f"{provider.base_url}/")
    assert (f"<{provider.key_variable}>" in repr(preview.headers)) == provider.needs_key


def test_the_embedded_model_is_previewed_and_prepared_without_being_fetched(isolated, monkeypatch):
    monkeypatch.setattr(extra, "MODULES", ())
    embedded = prepared(Model("local"))
    assert (embedded.window, embedded.preview(HELLO).body["model"]) == (16384, "local")
    assert not (isolated / "cache").exists()


def test_the_embedded_server_is_started_once_and_stopped(server, monkeypatch):
    life = []

    @asynccontextmanager
    async def serve(name, **_):
        life.append("started")
        await asyncio.sleep(0)
        yield local.Served(server.url, "its-key", name, 512)
        life.append("stopped")

    async def action(connection):
        replies = await asyncio.gather(connection.complete(HELLO), connection.complete(HELLO))
        return replies[0].cost, connection.window, connection.secrets

    monkeypatch.setattr(local, "serve", serve)
    assert using(Model("local"), action) == (Cost(), 512, ("its-key",))
    assert (life, server.headers[0]["authorization"]) == (["started", "stopped"], "Bearer its-key")


@pytest.mark.parametrize(
    ("api", "given", "used"),
    [
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/v1/", "/v1/messages"),
        ("anthropic", "/anthropic", "/anthropic/v1/messages"),
        ("gemini", "/", "/v1beta/models/m:generateContent"),
        ("gemini", "/v1beta", "/v1beta/models/m:generateContent"),
        ("gemini", "/v1", "/v1/models/m:generateContent"),
        ("openai-chat", "", "/chat/completions"),
    ],
)
def test_the_version_may_be_left_out_of_a_base_url(api, given, used):
    model = Model("m", base_url=f"http://h.test{given}", api=api, stream=False)
    assert connect(model).preview(HELLO).url == f"http://h.test{used}"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("box", "http://box:11434/v1"),
        ("::", "http://[::1]:11434/v1"),
        ("[fd00::1]:9000", "http://[fd00::1]:9000/v1"),
        ("https://h.test/ollama/", "https://h.test/ollama/v1"),
    ],
)
def test_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert connect(Model("ollama/m")).url == url


@pytest.mark.parametrize("host", ["box:port", "ftp://box", "http://me:pw@box", "[::1"])
def test_a_bad_ollama_host(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with pytest.raises(SeatrialError, match="`OLLAMA_HOST` must look like"):
        connect(Model("ollama/m"))


def test_the_window_comes_from_the_user_then_the_catalogue_then_the_prices(server):
    server.catalogue = catalogue({"id": "gpt-4o", "context_length": 7000})
    model = Model("gpt-4o", base_url=server.url)
    assert (connect(model).window, connect(server.model).window) == (128_000, None)
    assert prepared(model).window == 7000
    assert prepared(Model("gpt-4o", base_url=server.url, window=9000)).window == 9000


@pytest.mark.parametrize(("stated", "learnt"), [(4000, 4000), (16_000, 8000)])
def test_an_error_narrows_a_stated_window_and_never_widens_it(server, stated, learnt):
    async def action(connection):
        with pytest.raises(ModelFailure):
            await connection.complete(HELLO)
        return connection.window

    server.plays(error(400, "prompt is too long: 9000 tokens > 8000 maximum"))
    assert using(Model("m", base_url=server.url, window=stated), action) == learnt


def test_secrets_are_every_key_within_reach(work, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from-environment")
    (work / ".env").write_text("OPENAI_API_KEY=overridden\nGOOGLE_API_KEY=a b\nGROQ_API_KEY=\nX=y")
    model = Model("openai/m", api_key="own", fallback=Model("groq/m", api_key="spare"))
    assert connect(model).secrets == ("from-environment", "overridden", "spare", "a b", "own")
    (work / ".env").write_bytes(b"\xff\xfe\0")
    assert connect(model).secrets == ("from-environment", "spare", "own")


def test_geminis_prefix_is_not_doubled():
    assert "/v1beta/models/m:" in connect(Model("gemini/models/m")).preview(HELLO).url


def test_googles_other_variable_is_honoured(server, work):
    (work / ".env").write_text("GOOGLE_API_KEY=from-google")
    prepared(Model("gemini/scripted", base_url=server.url))
    assert server.gets[0][1]["x-goog-api-key"] == "from-google"


@pytest.mark.parametrize(
    ("fallback", "code"),
    [
        ("groq/m", "MISSING_KEY"),
        (Model("groq/m", api_key="two words"), "MISSING_KEY"),
        ("local", "DEPENDENCY_MISSING"),
        ("pydantic-ai/azure:m", "DEPENDENCY_MISSING"),
    ],
)
def test_the_fallback_is_checked_before_any_server_is_asked(server, monkeypatch, fallback, code):
    monkeypatch.setattr(extra, "MODULES", ("never_installed",))
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(SeatrialError) as caught:
        prepared(Model("scripted", base_url=server.url, fallback=fallback))
    assert (caught.value.problem.code, server.gets) == (code, [])
    assert ("pip install" in caught.value.problem.hint) == (code == "DEPENDENCY_MISSING")


def test_the_fallback_is_looked_up_and_closed_with_its_parent(server):
    def with_fallback(name):
        return Model("scripted", base_url=server.url, fallback=Model(name, base_url=server.url))

    with pytest.raises(SeatrialError, match="`other` is not among"):
        prepared(with_fallback("other"))
    assert prepared(with_fallback("scripted")).fallback._channel._client.is_closed


@pytest.mark.parametrize(("name", "code"), [("a.gguf", "NOT_FOUND"), ("typo", "INVALID_ARGUMENT")])
def test_a_local_name_is_judged_before_any_server_starts(name, code):
    with pytest.raises(SeatrialError) as raised:
        prepared(Model(f"local/{name}"))
    assert raised.value.problem.code == code
