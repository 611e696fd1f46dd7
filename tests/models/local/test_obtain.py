import asyncio
import hashlib
import os
import random
import socket

import pytest

from seatrial.core.problem import SeatrialError
from seatrial.models.local.download import RETRY_PAUSES, STEP_BYTES
from seatrial.models.local.hub import RemoteFile
from seatrial.models.local.obtain import obtain
from seatrial.models.local.recipes import Pinned, Recipe, Repository
from seatrial.models.local.shelf import Shelf

pytestmark = pytest.mark.slow
gguf = pytest.importorskip("gguf")

MODEL = b"GGUF" + random.Random(0).randbytes(9_996)
NAME = "tiny-Q4_K_M.gguf"
USERS = Repository("org/gguf")


def recipe(repo, files):
    pins = (RemoteFile(k, len(v), hashlib.sha256(v).hexdigest()) for k, v in files.items())
    return Recipe(repo, "c0ffee", tuple(pins))


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "models" / "tiny")


@pytest.fixture
def get(shelf, person, hub):
    hub.add("org/gguf", {NAME: MODEL})

    def get(source=USERS, agreed=True):
        return asyncio.run(obtain(source, shelf, agreed=agreed, operator=person))

    return get


@pytest.fixture
def problem(get, shelf):
    def problem(*args, **options):
        with pytest.raises(SeatrialError) as caught:
            get(*args, **options)
        assert shelf.model() is None
        return caught.value.problem

    return problem


@pytest.fixture
def pinned(hub, make_checkpoint):
    """Pinned like the embedded model. The hub has the checkpoint only on its main branch."""
    files = make_checkpoint().files()
    hub.add("org/source", files)
    return Pinned("Tiny", (recipe("org/gguf", {NAME: MODEL}), recipe("org/source", files)))


def cancel_during(person, word):
    """As Ctrl-C does, once the job has come a third of the way."""

    def on_progress(label, done, total):
        if label.startswith(word) and done > total / 3:
            person.on_progress = lambda *step: None
            asyncio.current_task().cancel()

    person.on_progress = on_progress


def test_a_refusal_downloads_nothing_after_the_size_was_stated(problem, person, hub, shelf):
    assert problem(agreed=False).code == "CONSENT_REQUIRED"
    assert person.notes == [
        ("ok", f"org/gguf: 10.0 kB to download; it needs 10.0 kB free in {shelf.folder}")
    ]
    assert person.questions == ["Download org/gguf (10.0 kB)?"]
    assert hub.downloads == []


def test_a_yes_downloads_once_and_a_warm_cache_asks_nobody(get, person, hub):
    person.answer = True
    assert get(agreed=False).read_bytes() == MODEL
    assert person.steps[-1] == ("Downloading org/gguf", len(MODEL), len(MODEL))
    before = len(hub.requests)
    assert get(agreed=False).read_bytes() == MODEL
    assert (len(hub.requests), len(person.questions), len(person.notes)) == (before, 1, 1)


def test_the_ready_made_file_is_preferred_at_its_pinned_revision(get, pinned, hub, person):
    hub.add("org/gguf", {NAME: MODEL}, "c0ffee")
    hub.add("org/gguf", {NAME: MODEL[::-1]})
    assert get(pinned).read_bytes() == MODEL
    assert hub.downloads == [(NAME, 0)]
    assert person.questions == []


@pytest.mark.parametrize("obstacle", ["forbidden", "other bytes", "other size"])
def test_the_checkpoint_is_converted_where_the_ready_made_file_is_not_served(
    get, pinned, hub, shelf, person, obstacle
):
    if obstacle == "forbidden":
        hub.statuses["org/gguf"] = 403
    else:
        hub.add("org/gguf", {NAME: MODEL[::-1] if obstacle == "other bytes" else MODEL[1:]})
    assert gguf.GGUFReader(get(pinned)).fields["general.architecture"].contents() == "smollm3"
    assert NAME not in dict(hub.downloads)
    assert sorted(path.name for path in shelf.folder.iterdir()) == ["lock", "model.gguf"]
    finished = [label for label, done, total in person.steps if done == total]
    assert finished == ["Downloading Tiny", "Converting Tiny"]


def test_a_hub_that_serves_no_recipe_is_reported_with_each_answer(problem, pinned, hub):
    hub.statuses = {"org/gguf": 403, "org/source": 404}
    found = problem(pinned)
    assert (found.code, found.hint) == ("MODEL_UNAVAILABLE", "seatrial doctor")
    assert f"org/gguf at c0ffee, {NAME}: status 403" in found.details
    assert "org/source at main, config.json: status 404" in found.details


def test_a_passing_fault_does_not_lead_to_the_larger_download(problem, pinned, hub):
    hub.statuses["org/gguf"] = 503
    assert problem(pinned).code == "MODEL_UNAVAILABLE"
    assert hub.downloads == []


@pytest.mark.parametrize("fault", [lambda body: body[::-1], lambda body: body + b"more"])
def test_other_bytes_are_refused_and_not_resumed(problem, get, hub, fault):
    hub.faults = [fault]
    assert problem().code == "MODEL_UNAVAILABLE"
    assert get().read_bytes() == MODEL
    assert hub.downloads == [(NAME, 0), (NAME, 0)]


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_dropped_connection_is_continued_at_once(get, hub, honours_range):
    hub.faults, hub.honours_range = [lambda body: body[:4000]], honours_range
    assert get().read_bytes() == MODEL
    assert hub.downloads == [(NAME, 0), (NAME, 4000)]


def test_a_download_that_broke_off_resumes_at_the_next_start(problem, get, hub, person):
    hub.faults = [lambda body: body[:4000], 503, *[503 for _ in RETRY_PAUSES]]
    assert problem().details == "status 503"
    assert get().read_bytes() == MODEL
    assert hub.downloads[-1] == (NAME, 4000)
    assert "6.0 kB of 10.0 kB left to download" in person.notes[-1][1]


def test_a_cancelled_download_resumes(get, hub, person, shelf):
    large = random.Random(1).randbytes(2 * STEP_BYTES)
    hub.add("org/gguf", {NAME: large})
    cancel_during(person, "Downloading")
    with pytest.raises(asyncio.CancelledError):
        get()
    assert shelf.model() is None
    assert get().read_bytes() == large
    assert STEP_BYTES <= hub.downloads[-1][1] < len(large)


def test_a_cancelled_conversion_resumes_without_hub_or_question(get, pinned, hub, person, shelf):
    hub.statuses["org/gguf"] = 403
    cancel_during(person, "Converting")
    with pytest.raises(asyncio.CancelledError):
        get(pinned)
    assert shelf.model() is None
    before, person.steps = len(hub.requests), []
    model = get(pinned, agreed=False)
    assert len(hub.requests) == before
    assert person.steps[0][1] > model.stat().st_size / 3


def test_two_starts_at_once_download_once(get, hub, shelf, person):
    async def both():
        starts = (obtain(USERS, shelf, agreed=True, operator=person) for _ in range(2))
        return await asyncio.gather(*starts)

    assert [path.read_bytes() for path in asyncio.run(both())] == [MODEL, MODEL]
    assert hub.downloads == [(NAME, 0)]
    assert ("info", "waiting for another process to fetch org/gguf") in person.notes


def test_sources_left_beside_a_whole_model_are_removed(get, shelf):
    get()
    shelf.partial.mkdir()
    (shelf.partial / "source").touch()
    assert get().read_bytes() == MODEL
    assert not shelf.partial.exists()


def test_a_disk_too_small_is_found_before_asking(problem, hub, person):
    hub.sizes[NAME] = 10**18
    assert problem(agreed=False).code == "DISK_FULL"
    assert (hub.downloads, person.questions) == ([], [])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_disk_that_fills_up_is_reported(problem, shelf):
    shelf.partial.mkdir(parents=True)
    (shelf.partial / f"{hashlib.sha256(MODEL).hexdigest()}.part").symlink_to("/dev/full")
    assert problem().code == "DISK_FULL"


def test_a_cache_that_is_not_a_folder_is_reported(problem, shelf):
    shelf.folder.parent.touch()
    assert "cannot use the cache folder" in problem().message


def test_an_unreachable_hub_is_reported(problem, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert problem().code == "MODEL_UNAVAILABLE"


@pytest.mark.parametrize(
    ("variable", "value", "code"),
    [
        ("HF_HUB_OFFLINE", "1", "MODEL_UNAVAILABLE"),
        ("HF_ENDPOINT", "no-scheme", "INVALID_ARGUMENT"),
        ("HF_TOKEN", "two\nlines", "INVALID_ARGUMENT"),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "soon", "INVALID_ARGUMENT"),
        ("REQUESTS_CA_BUNDLE", "missing.pem", "INVALID_ARGUMENT"),
    ],
)
def test_the_environment_can_stop_a_download(problem, hub, monkeypatch, variable, value, code):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv(variable, value)
    assert problem().code == code
    assert hub.requests == []


def test_the_token_goes_to_the_hub_and_not_to_its_storage(get, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    get()
    assert {each.headers["Authorization"] for each in hub.requests} == {"Bearer secret"}
    assert {each.headers["Authorization"] for each in hub.storage.requests} == {None}


def test_a_proxy_is_used(get, hub, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", hub.storage.url)
    assert get().read_bytes() == MODEL
    assert hub.requests == []
    assert hub.storage.requests[0].path.startswith(hub.url)


@pytest.mark.parametrize(("status", "code"), [(401, "NOT_FOUND"), (403, "MODEL_UNAVAILABLE")])
def test_a_repository_that_is_not_served_is_reported(problem, hub, status, code):
    hub.statuses["org/gguf"] = status
    assert problem().code == code


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["m-Q2_K.gguf", "m-Q8_0.gguf", "m-f16.gguf", "sub/m.q4_k_m.gguf"], "sub/m.q4_k_m.gguf"),
        (["m-Q4_0_4_4.gguf", "m-Q8_0.gguf", "mmproj-Q4_K_M.gguf"], "m-Q8_0.gguf"),
        (["m-Q4_K_M-00001-of-00002.gguf", "m-Q6_K.gguf"], "m-Q6_K.gguf"),
        (["the-larger.gguf", "small.gguf"], "small.gguf"),
    ],
)
def test_a_sensible_quantisation_is_picked(get, hub, names, expected):
    hub.add("org/gguf", {name: name.encode() for name in names})
    assert get().read_text() == expected


def test_a_split_model_is_fetched_whole(get, hub, shelf):
    hub.add("org/gguf", {f"m-Q4_K_M-0000{n}-of-00002.gguf": b"part %d" % n for n in (2, 1)})
    assert get().read_bytes() == b"part 1"
    assert shelf.model().name == "model-00001-of-00002.gguf"
    assert (shelf.folder / "model-00002-of-00002.gguf").read_bytes() == b"part 2"


def test_another_architecture_is_refused_before_its_weights(problem, hub, make_checkpoint):
    source = make_checkpoint()
    source.config["model_type"] = "bert"
    hub.add("org/bert", source.files())
    assert "its architecture is bert" in problem(Repository("org/bert")).message
    assert hub.downloads == [("config.json", 0)]


def test_a_repository_without_a_model_is_refused(problem, hub):
    hub.add("org/empty", {"README.md": b"nothing"})
    assert problem(Repository("org/empty")).code == "INVALID_ARGUMENT"
