"""Our requests, held to the types of each vendor's own SDK."""

import collections.abc
import copy
import itertools
import json
import types
import typing
import warnings
from dataclasses import replace
from functools import cache

import pytest
from models.codecs.exchange import ASK, CLOSED, LS, OPENING, PICTURE, SAMPLING, said, sent
from support.model_scripts import answer
from support.scripted_model import error

from seatrial import Agent
from seatrial.core.history import LOST
from seatrial.core.messages import Assistant, Request, ToolCall, ToolResult, User
from seatrial.store.runs import find_run

pytestmark = pytest.mark.slow
extensions = pytest.importorskip("typing_extensions")

MODULES = {
    "openai-chat": ("openai.types.chat.completion_create_params", "CompletionCreateParams"),
    "openai-responses": ("openai.types.responses.response_create_params", "ResponseCreateParams"),
    "anthropic": ("anthropic.types.beta.message_create_params", "MessageCreateParams"),
}
MODELS = {
    "openai-chat": ["openai/gpt-5.1", "openai/gpt-4.1"],
    "openai-responses": ["openai/gpt-6-sol", "openai/gpt-4.1"],
    "anthropic": [f"anthropic/claude-{name}" for name in ("haiku-4-5", "opus-4-8", "sonnet-5-5")],
    "gemini": ["gemini/gemini-2.5-pro", "gemini/gemini-4-hydrogen"],
}


@cache
def fields(typed_dict):
    hints = extensions.get_type_hints(typed_dict, include_extras=True)
    required = {k for k, hint in hints.items() if typing.get_origin(hint) is extensions.Required}
    return hints, required


def fits(value, kind):
    """The SDKs' parameters are `TypedDict`s. Pydantic would pass over unknown keys in them, and
    would check an `Iterable` only when it is read.
    """
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (extensions.Required, extensions.NotRequired, typing.Annotated):
        return fits(value, inner[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in inner)
    if origin in (typing.Literal, extensions.Literal):
        return any(type(value) is type(option) and value == option for option in inner)
    is_sequence = getattr(origin, "__name__", "") == "SequenceNotStr"
    if is_sequence or origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return type(value) is list and all(fits(item, inner[0]) for item in value)
    if origin is dict:
        return type(value) is dict and all(fits(item, inner[1]) for item in value.values())
    if extensions.is_typeddict(kind):
        if type(value) is not dict:
            return False
        hints, required = fields(kind)
        known = required <= value.keys() <= hints.keys()
        return known and all(fits(item, hints[key]) for key, item in value.items())
    return kind is object or type(value) is kind


def fits_gemini(body):
    """Google's types are models that refuse unknown keys, but only warn of an unknown constant."""
    google = pytest.importorskip("google.genai.types")
    models = {
        "systemInstruction": google.Content,
        "contents": google.Content,
        "tools": google.Tool,
        "generationConfig": google.GenerationConfig,
    }
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            for key, value in body.items():
                for item in value if key in ("contents", "tools") else [value]:
                    models[key].model_validate_json(json.dumps(item))
    except (KeyError, ValueError, UserWarning):
        return False
    return "contents" in body


def valid(api, body):
    if api == "gemini":
        return fits_gemini(body)
    module, name = MODULES[api]
    return fits(body, getattr(pytest.importorskip(module), name))


def rich(api):
    reasoning = None if api == "openai-chat" else ("Hm.", "c2ln")  # OpenAI shows none on chat
    calls = [("a", "ls", '{"a": "b"}'), ("b.1", "3d ls", "{}")]
    history = (
        User("See.", (PICTURE,)),
        User("Then go."),
        Assistant("From another model.", (ToolCall("z", "ls", "{}"),)),
        ToolResult("z", ""),
        said(api, "Done.", reasoning=reasoning, stream=True),
        ASK,
        said(api, "Looking.", calls, reasoning=reasoning),
        ToolResult("a", "one", images=(PICTURE,)),
        ToolResult("b.1", "two", failed=True),
        User("Hurry."),
    )
    return Request("Rules.", history, (LS,), CLOSED, cache_key="k")


@pytest.mark.parametrize(("api", "model"), [(a, m) for a, names in MODELS.items() for m in names])
def test_requests_fit_the_vendors_types(api, model):
    requests = [OPENING, Request("", (ASK,), output_schema=CLOSED), rich(api)]
    options = [{"stream": False}, {"reasoning": "high", "output_tokens": 9000}]
    for request, target in itertools.product(requests, options):
        body = sent(api, request, model, **target)
        assert valid(api, body), body


@pytest.mark.parametrize(("api", "model"), [(a, m) for a, names in MODELS.items() for m in names])
def test_sampling_fits_the_vendors_types(api, model):
    body = sent(api, OPENING, model, sampling=SAMPLING)
    if "haiku-4-5" in model:  # which takes these, though the SDK's types no longer have them
        del body["temperature"], body["top_k"]
    assert valid(api, body), body


def objects(value, path=()):
    """The path of each object of the API's own, as against the user's JSON."""
    users = ("parameters", "schema", "input_schema", "args", "response")
    users += ("parametersJsonSchema", "responseJsonSchema")
    if isinstance(value, dict):
        yield path
        for key, item in value.items():
            if key not in users and not (key == "input" and isinstance(item, dict)):
                yield from objects(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects(item, (*path, index))


@pytest.mark.parametrize("api", MODELS)
def test_the_check_refuses_an_unknown_key_or_a_wrong_type_at_any_depth(api):
    body = sent(api, rich(api), MODELS[api][0], reasoning="low")
    paths = list(objects(body))
    assert valid(api, body) and max(map(len, paths)) >= 4
    for path, damage in itertools.product(paths, ("key", "type")):
        part = wrong = copy.deepcopy(body)
        for step in path:
            part = part[step]
        part["unknown" if damage == "key" else next(iter(part))] = 1.5
        assert not valid(api, wrong), (path, damage)


@pytest.mark.parametrize("api", MODELS)
def test_a_run_sends_valid_requests_also_from_a_damaged_journal(server, work, api):
    def count() -> int:
        return 7

    (work / "a").write_text("1")
    calls = [("a", "Read", '{"file_path": "a"}'), ("b", "count", "{}"), ("c", "none", "{}")]
    server.plays(answer(api, calls=calls), error(400))
    agent = Agent("x", model=replace(server.model, api=api), tools=["Read", "TodoWrite", count])
    folder = find_run(agent.run_sync("go").run_id)
    lines = folder.journal.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if '"call_finished"' in line))
    folder.journal.write_text("".join(lines))
    agent.resume_sync(folder.id)
    assert [valid(api, body) for body in server.requests] == [True] * 3
    assert LOST in json.dumps(server.requests[2])
