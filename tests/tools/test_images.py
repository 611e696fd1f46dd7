"""Read shows an image to a model that takes it, and words to any other."""

import base64
import json

import pytest
from support.files import plant
from support.scripted_model import Reply, call, catalogue, error

from seatrial import Agent, Model

IMAGES = {
    "png": b"\x89PNG\r\n\x1a\n\0",
    "jpeg": b"\xff\xd8\xff\0",
    "gif": b"GIF89a\0",
    "webp": b"RIFF\n\0\0\0WEBP",
}
WORDS = "cannot be shown"


def url(kind):
    return f"data:image/{kind};base64,{base64.b64encode(IMAGES[kind]).decode()}"


def shown(request):
    return [kind for kind in IMAGES if url(kind) in json.dumps(request)]


@pytest.fixture
def reading(server, work):
    """An agent whose model reads each image in turn, on a server that may refuse a request."""

    def agent(refusal=lambda request: None, model=None):
        replies = iter([*(call("Read", file_path=kind) for kind in IMAGES), "ok"])
        server.plays(lambda request: refusal(request) or next(replies))
        return Agent("x", model=model or server.model, tools=["Read"])

    plant(work, IMAGES)
    return agent


def test_each_kind_is_shown_by_its_content_also_after_a_resume(reading, server):
    agent = reading(lambda request: len(shown(request)) == 4 and error(401))
    run_id = agent.run_sync("go").run_id
    server.plays("ok")
    assert agent.resume_sync(run_id).exit == "completed"
    assert shown(server.requests[0]) == list(IMAGES)
    assert server.results[0] == "`png` is an image (image/png) of 9 bytes."


def test_a_model_known_to_be_blind_is_never_sent_one(reading, server):
    server.catalogue = catalogue("scripted")
    model = Model("deepseek/scripted", base_url=server.url, api_key="none")
    assert reading(model=model).run_sync("go").exit == "completed"
    assert not any(map(shown, server.requests))
    assert [WORDS in result for result in server.results] == [True] * 4


@pytest.mark.parametrize(
    "refusal",
    [error(400), error(404, "No endpoints support image input"), error(413), error(500)],
    ids=lambda refusal: refusal.status,
)
def test_a_refused_image_gives_way_to_words_and_the_others_stay(reading, server, refusal, caplog):
    result = reading(lambda request: "jpeg" in shown(request) and refusal).run_sync("go")
    assert result.exit == "completed" and "IMAGE_REFUSED" in caplog.text
    assert [shown(request) for request in server.requests[-2:]] == [
        *(["png", "gif"], ["png", "gif", "webp"])
    ]
    assert [WORDS in result for result in server.results] == [False, True, False, False]


def test_a_request_that_fails_without_its_images_too_is_an_error(reading, server, caplog):
    result = reading(lambda request: len(request["messages"]) > 2 and error(400)).run_sync("go")
    assert (result.exit, len(server.requests)) == ("model_error", 3)
    assert "IMAGE_REFUSED" not in caplog.text


def test_an_image_that_is_too_large_is_only_described(reading, server, work):
    agent = reading()
    plant(work, {"png": IMAGES["png"] + bytes(5 << 20)})
    agent.run_sync("go")
    assert "up to 5 MiB" in server.results[0] and "image/png;" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    "limit",
    [error(429, "Too many images a minute"), error(503, "rate limit reached")],
    ids=["429", "in-words"],
)
def test_a_rate_limit_is_not_blamed_on_an_image(reading, limit, caplog):
    result = reading(lambda request: shown(request) and limit).run_sync("go")
    assert result.problem.code == "RATE_LIMITED" and "IMAGE_REFUSED" not in caplog.text


def test_images_that_were_withheld_do_not_look_like_dropped_messages(server, work, caplog):
    plant(work, IMAGES)
    reads = (call("Read", file_path=kind) for kind in IMAGES)
    server.plays(*reads, Reply("ok", usage=(1100, 5)))
    model = Model("deepseek/scripted", base_url=server.url, api_key="none")
    assert Agent("x", model=model, tools=["Read"]).run_sync("go").exit == "completed"
    assert "CONTEXT_TRUNCATED" not in caplog.text
