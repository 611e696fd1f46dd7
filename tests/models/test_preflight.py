import asyncio
import json
import random

import pytest
from support.connections import Listener, connect, prepared, using
from support.scripted_model import Raw, catalogue, error

from seatrial import Model, SeatrialError
from seatrial.models import preflight
from seatrial.models.catalogue import judge, read_page

pytestmark = pytest.mark.usefixtures("direct")


def entries(document):
    return read_page(json.dumps(document).encode()).entries


def refusal(model):
    with pytest.raises(SeatrialError) as caught:
        prepared(model)
    return caught.value.problem


def asked(server):
    return [path for path, _ in server.gets]


@pytest.mark.parametrize(
    ("name", "status", "candidates"),
    [
        ("big-2", "exact", ()),
        ("big-latest", "exact", ()),
        ("llama", "exact", ()),
        ("flash", "exact", ()),
        ("models/flash", "exact", ()),
        ("big", "ambiguous", ("big-2", "big-latest")),
        ("qwen", "ambiguous", ("qwen:8b",)),
        ("bigg-2", "missing", ("big-2",)),
        ("BIG-2", "missing", ("big-2",)),
        ("big-2:nitro", "missing", ("big-2",)),
        ("any/thing", "unverified", ()),
    ],
)
def test_verdicts(name, status, candidates):
    aliased = {"id": "big-2", "aliases": ["big-latest"]}
    listed = catalogue(aliased, "llama:latest", "qwen:8b", "models/flash", "any/*")
    verdict = judge(name, entries(listed))
    assert (verdict.status, verdict.candidates) == (status, candidates)


@pytest.mark.parametrize(
    ("name", "found"),
    [("a/b:nitro", "a/b"), ("a/b:free:floor", "a/b:free"), ("a/c:free", None), ("a/b:typo", None)],
)
def test_openrouter_takes_routing_variants_of_any_model(name, found):
    entry = judge(name, entries(catalogue("a/b", "a/b:free", "a/c")), routed=True).entry
    assert (entry and entry.id) == found


@pytest.mark.parametrize(
    ("fields", "limits"),
    [
        ({"max_input_tokens": 9000, "max_tokens": 500}, (9000, 500)),
        ({"inputTokenLimit": 9000, "outputTokenLimit": 500}, (9000, 500)),
        ({"context_length": 9000, "top_provider": {"max_completion_tokens": 500}}, (9000, 500)),
        ({"context_window": 9000, "max_completion_tokens": 500}, (9000, 500)),
        ({"max_context_length": 9000}, (9000, None)),
        ({"max_model_len": 9000}, (9000, None)),
        ({"meta": {"n_ctx": 2048, "n_ctx_train": 65536}}, (2048, None)),
        ({"meta": {"n_ctx_train": 65536}}, (None, None)),
        ({"context_length": "big", "max_input_tokens": 0, "max_tokens": True}, (None, None)),
    ],
)
def test_limits_are_taken_where_they_are_stated(fields, limits):
    (entry,) = entries(catalogue({"id": "m", **fields}))
    assert (entry.window, entry.output_tokens) == limits


def test_any_json_gives_a_verdict_or_no_page():
    rng = random.Random(0)
    keys = ["data", "models", "id", "name", "aliases", "meta", "n_ctx", "has_more", "last_id"]

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([None, True, 0, 7, 1.5, "", "m", "m-1", "[*"])
        if depth % 2:
            return [value(depth - 1) for _ in range(rng.randrange(4))]
        return {key: value(rng.choice([0, depth - 1])) for key in rng.sample(keys, 5)}

    pages = (read_page(json.dumps(value(4)).encode()) for _ in range(3000))
    seen = {page and judge("m", page.entries).status for page in pages}
    assert seen == {None, "exact", "ambiguous", "missing", "unverified"}


@pytest.mark.parametrize(
    ("name", "code"), [("gpt-9", "AMBIGUOUS_MODEL"), ("gpt-9-mimi", "MODEL_NOT_FOUND")]
)
def test_another_name_is_suggested_and_never_taken(server, name, code):
    server.catalogue = catalogue("gpt-9-mini")
    problem = refusal(Model(f"openai/{name}", base_url=server.url))
    assert (problem.code, server.requests) == (code, [])
    assert "`openai/gpt-9-mini`" in problem.message
    assert problem.hint == f"seatrial doctor --model openai/gpt-9-mini --base-url {server.url}"


@pytest.mark.parametrize(
    "answer",
    [
        *map(error, (401, 404, 429, 500)),
        *(catalogue(), {"data": None}, Raw("<html>"), Raw("{", drop=True)),
    ],
)
def test_without_a_catalogue_one_attempt_is_made_and_the_run_goes_on(server, answer):
    async def twice(connection):
        await connection.prepare()
        await connection.prepare()

    server.catalogue, heard = answer, Listener()
    using(Model("m", base_url=server.url, api_key="k"), twice, heard)
    assert (heard.codes, len(server.gets)) == (["MODEL_UNVERIFIED"], 1)


def test_a_slow_catalogue_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(preflight, "PATIENCE_S", 0.05)
    server.catalogue, heard = Raw("", then=" "), Listener()
    prepared(server.model, heard)
    assert "no list of models came" in heard.notes[0][1]


BAD_GEMINI_KEY = {"error": {"message": "sk-mine?", "details": [{"reason": "API_KEY_INVALID"}]}}


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("openai/m", error(401, "Incorrect API key provided: sk-mine.")),
        ("anthropic/m", error(401, "invalid x-api-key")),
        ("gemini/m", Raw(json.dumps(BAD_GEMINI_KEY), 400)),
        ("openrouter/m", lambda path: error(401) if path == "/v1/key" else catalogue("m")),
    ],
)
def test_a_refused_key_fails_before_any_call(server, monkeypatch, name, answer):
    variable = f"{name.partition('/')[0].upper()}_API_KEY"
    monkeypatch.setenv(variable, "sk-mine")
    server.catalogue = answer
    problem = refusal(Model(name, base_url=server.url))
    assert (problem.code, server.requests) == ("PROVIDER_REFUSED", [])
    assert f"`{variable}`" in problem.message
    assert "sk-mine" not in problem.message


@pytest.mark.parametrize("answer", [error(401, "Missing scopes: api.model.read"), error(403)])
def test_a_key_that_may_not_list_models_may_still_call_them(server, answer):
    server.catalogue, heard = answer, Listener()
    prepared(Model("openai/m", base_url=server.url, api_key="sk-mine"), heard)
    assert heard.codes == ["MODEL_UNVERIFIED"]


def test_anthropic_is_paged_through_and_asked_about_an_alias(server):
    pages = {
        "/v1/models?limit=1000": catalogue("a", has_more=True, last_id="a"),
        "/v1/models?limit=1000&after_id=a": catalogue("claude-x-20260101", has_more=False),
        "/v1/models/claude-x": {"id": "claude-x-20260101", "max_input_tokens": 7000},
    }
    server.catalogue = lambda path: pages.get(path, error(404))
    assert prepared(Model("anthropic/claude-x", base_url=server.url, api_key="k")).window == 7000
    assert asked(server) == list(pages)
    assert server.gets[0][1]["x-api-key"] == "k"
    assert refusal(Model("anthropic/claude", base_url=server.url)).code == "AMBIGUOUS_MODEL"


def test_gemini_is_paged_through(server):
    pages = {
        "/v1beta/models?pageSize=1000": {"models": [{"name": "models/a"}], "nextPageToken": "t="},
        "/v1beta/models?pageSize=1000&pageToken=t%3D": {
            "models": [{"name": "models/b", "inputTokenLimit": 7000}]
        },
    }
    server.catalogue = pages.get
    assert (
        prepared(Model("b", base_url=server.url.removesuffix("/v1"), api="gemini")).window == 7000
    )


def test_pages_that_go_round_in_a_circle_prove_nothing(server):
    server.catalogue, heard = catalogue("a", has_more=True), Listener()
    prepared(server.model, heard)
    assert (heard.codes, len(server.gets)) == (["MODEL_UNVERIFIED"], 2)


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic"])
def test_llama_cpp_is_asked_for_its_window_at_every_run(server, api):
    for window in (4096, 2048):
        entry = {"id": "m", "meta": {"n_ctx": window, "n_ctx_train": 65536}}
        server.catalogue = catalogue(entry) | {"models": [{"name": "m"}]}
        assert prepared(Model("m", base_url=server.url, api=api)).window == window


def test_an_exact_answer_is_remembered_for_a_day_and_for_one_key(server, isolated):
    server.catalogue = catalogue({"id": "m", "context_length": 7000})
    model = Model("m", base_url=server.url, api_key="sk-first")
    assert [prepared(model).window for _ in range(2)] == [7000, 7000]
    assert len(server.gets) == 1
    (file,) = isolated.glob("state/catalogue/*")
    assert "sk-first" not in file.name + file.read_text()
    for requests, shift in ((1, -23), (2, -25), (3, +1)):
        kept = json.loads(file.read_text())
        file.write_text(json.dumps(kept | {"at": kept["at"] + shift * 3600}))
        prepared(model)
        assert len(server.gets) == requests
    prepared(Model("m", base_url=server.url, api_key="sk-second"))
    assert len(server.gets) == 4


def test_a_refusal_is_not_remembered(server):
    model = Model("new", base_url=server.url)
    assert refusal(model).code == "MODEL_NOT_FOUND"
    server.catalogue = catalogue({"id": "new", "context_length": 7000})
    assert prepared(model).window == 7000


@pytest.mark.parametrize("damage", [b"", b"{", b"\xff\0", b'{"at": "x"}', b"[" * 100_000], ids=len)
def test_a_damaged_memory_is_replaced(server, isolated, damage):
    prepared(server.model)
    next(isolated.glob("state/catalogue/*")).write_bytes(damage)
    prepared(server.model)
    prepared(server.model)
    assert len(server.gets) == 2


def test_an_unwritable_state_folder_costs_only_a_request(server, isolated):
    (isolated / "state").write_text("not a folder")
    prepared(server.model)
    prepared(server.model)
    assert len(server.gets) == 2


@pytest.mark.parametrize("answer", [catalogue("scripted"), error(404)])
def test_a_hundred_agents_ask_once(server, answer):
    async def one():
        async with connect(server.model) as connection:
            await connection.prepare()

    async def main():
        await asyncio.gather(*(one() for _ in range(100)))

    server.catalogue = answer
    asyncio.run(main())
    assert len(server.gets) == 1


def test_when_the_agent_that_asks_is_cancelled_another_takes_over(server):
    async def main():
        async with connect(server.model) as first, connect(server.model) as second:
            tasks = [asyncio.create_task(each.look_up()) for each in (first, second)]
            while not server.gets:  # noqa: ASYNC110 - a thread sets it
                await asyncio.sleep(0.001)
            tasks[0].cancel()
            return await tasks[1]

    server.catalogue = lambda _: (
        Raw("", then="") if len(server.gets) == 1 else catalogue("scripted")
    )
    assert asyncio.run(main()).status == "exact"
