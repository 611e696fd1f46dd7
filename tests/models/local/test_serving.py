"""`serve` and `status`. The server is the real one, and its model is tiny and random."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest
from support.waiting import until

from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.models.local import serve, status
from seatrial.models.local.obtain import obtain
from seatrial.models.local.recipes import Repository
from seatrial.models.local.server import keeping_servers, run_server
from seatrial.models.local.shelf import Shelf

pytestmark = pytest.mark.slow
gguf = pytest.importorskip("gguf")

needs_server = pytest.mark.skipif(not find_spec("xllamacpp"), reason="xllamacpp is not installed")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
CHAT = {"messages": [{"role": "user", "content": "hi"}], "max_tokens": 8}

HOST = """
import asyncio, signal, sys
from pathlib import Path
import httpx2
from seatrial.models.local.server import run_server

async def main():
    async with run_server(Path(sys.argv[1]), alias="tiny", template=None) as server:
        try:
            print(server.key, flush=True)
            await asyncio.Event().wait()
        finally:
            print(httpx2.get(server.address + "/health").status_code, flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
asyncio.run(main())
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def model(hub, make_checkpoint, cache):
    """The tiny model, in the embedded model's place."""
    hub.add("org/tiny", make_checkpoint().files())
    shelf = Shelf(Path(status(cache).path).parent)
    return asyncio.run(obtain(Repository("org/tiny"), shelf, agreed=True, operator=Operator()))


@pytest.fixture
def using(cache):
    """Call `action(served, client)` while the model is served, and return its result."""

    async def run(name, action, agreed):
        async with serve(name, cache=cache, agreed=agreed, operator=Operator()) as served:
            headers = {"Authorization": f"Bearer {served.api_key}"}
            root = served.base_url.removesuffix("/v1")
            with httpx2.Client(base_url=root, headers=headers, timeout=60) as client:
                return action(served, client)

    def using(name, action=lambda served, client: served, agreed=False):
        return asyncio.run(run(name, action, agreed))

    return using


@pytest.fixture
def host():
    """Start a process that serves a model until it is signalled."""
    started = []

    def host(model, **variables):
        process = subprocess.Popen(
            [sys.executable, "-c", HOST, model],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield host
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def endless_load(tmp_path):
    """A PYTHONPATH whose xllamacpp never loads and, as native code may, keeps Python's lock."""
    (tmp_path / "xllamacpp.py").write_text(
        "import ctypes, pathlib\n"
        "pathlib.Path(__file__).with_name('loading').touch()\n"
        "ctypes.PyDLL(None).pause()\n"
    )
    return str(tmp_path)


def states():
    """The state and the parent of every process."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        found[int(folder.name)] = (state, int(parent))
    return found


def descendants(pid):
    children = [child for child, (_, parent) in states().items() if parent == pid]
    return children + [each for child in children for each in descendants(child)]


def gone(pids):
    return all(state == "Z" for pid, (state, _) in states().items() if pid in pids)


def prompt(served, client):
    return client.post("/apply-template", json=CHAT).json()["prompt"]


@needs_server
def test_the_embedded_model_answers_only_to_its_key_and_stops_with_the_block(model, using, capfd):
    def action(served, client):
        url = f"{served.base_url}/chat/completions"
        assert httpx2.post(url, json=CHAT).status_code == 401
        assert client.post(url, json=CHAT).json()["usage"]["completion_tokens"] > 0
        assert "Reasoning Mode: /no_think" in prompt(served, client)
        assert client.get("/").status_code == 404
        assert client.get("/slots").status_code == 501
        assert client.get("/props").json()["total_slots"] == 1
        return served

    served = using("local", action)
    assert (served.model, served.window) == ("local", 16384)
    assert served.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{served.base_url}/models")
    assert capfd.readouterr() == ("", "")
    assert using("local").api_key != served.api_key


@needs_server
def test_a_repository_is_converted_and_keeps_its_template_and_window(hub, make_checkpoint, using):
    hub.add("org/short", make_checkpoint(window=512).files())
    served, text = using("local/org/short", lambda *both: (both[0], prompt(*both)), agreed=True)
    assert (served.model, served.window) == ("local/org/short", 512)
    assert text.startswith("OWN user: hi")


@needs_server
def test_a_file_at_a_relative_path_is_served_at_temperature_zero(
    model, using, tmp_path, monkeypatch
):
    reader, writer = gguf.GGUFReader(model), gguf.GGUFWriter(tmp_path / "warm.gguf", "smollm3")
    writer.add_sampling_temp(0.7)
    for name, field in reader.fields.items():
        if name.startswith(("smollm3.", "tokenizer.")):
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    monkeypatch.chdir(tmp_path)
    props = using("local/warm.gguf", lambda served, client: client.get("/props").json())
    defaults = props["default_generation_settings"]["params"]
    assert (defaults["temperature"], defaults["seed"]) == (0, 0)


def running(model):
    return run_server(model, alias="tiny", template=None)


def is_up(server):
    try:
        return httpx2.get(f"{server.address}/health").is_success
    except httpx2.TransportError:
        return False


async def visit(model):
    async with running(model) as server:
        return server


@needs_server
def test_runs_that_overlap_share_a_server_across_threads(model):
    async def main():
        leaver = asyncio.create_task(visit(model))
        await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(leaver.cancel)  # while the model loads
        async with running(model) as server:
            assert await asyncio.to_thread(asyncio.run, visit(model)) == server
            assert leaver.cancelled() and is_up(server)
        assert not is_up(server)

    asyncio.run(main())


@needs_server
@needs_proc
def test_a_kept_server_serves_the_next_run_and_is_replaced_if_it_dies(model):
    async def main():
        others = set(descendants(os.getpid()))
        async with keeping_servers():
            first = await visit(model)
            assert await visit(model) == first
            watcher, server = [pid for pid in descendants(os.getpid()) if pid not in others]
            os.kill(server, signal.SIGKILL)
            assert until(lambda: gone([watcher]))
            second = await visit(model)
            assert second.key != first.key and is_up(second)
        assert not is_up(second)

    asyncio.run(main())


@needs_server
def test_a_damaged_model_fails_with_the_servers_log(model, using):
    model.write_bytes(model.read_bytes()[:-5000])
    with pytest.raises(SeatrialError) as caught:
        using(f"local/{model}")
    assert caught.value.problem.code == "MODEL_START_FAILED"
    assert "corrupted or incomplete" in caught.value.problem.details


@needs_server
def test_an_error_of_the_block_passes_through_unchanged(model, using):
    with pytest.raises(FileNotFoundError):
        using("local", lambda served, client: Path(f"{model}.missing").read_text())


@needs_server
def test_a_hub_without_the_embedded_model_is_reported(using):
    with pytest.raises(SeatrialError, match="does not serve SmolLM3-3B") as caught:
        using("local")
    assert caught.value.problem.code == "MODEL_UNAVAILABLE"


@needs_server
@needs_proc
def test_the_server_shows_no_key_and_dies_with_a_killed_parent(model, host):
    process = host(model, OPENAI_API_KEY="provider-secret")
    key = process.stdout.readline().strip()
    pids = descendants(process.pid)
    assert key and pids
    for pid in pids:
        shown = b"".join(
            Path(f"/proc/{pid}/{name}").read_bytes() for name in ("cmdline", "environ")
        )
        assert key.encode() not in shown
        assert b"provider-secret" not in shown
    process.kill()
    assert until(lambda: gone(pids))


@needs_server
@needs_proc
def test_ctrl_c_leaves_the_server_up_until_the_block_ends(model, host):
    process = host(model)
    process.stdout.readline()
    pids = descendants(process.pid)
    assert process.pid not in map(os.getpgid, pids)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[0] == "200\n"
    assert pids and gone(pids)


@needs_proc
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_server_that_is_still_loading_dies_with_its_parent(host, endless_load, ending):
    process = host("any.gguf", PYTHONPATH=endless_load)
    assert until(Path(endless_load, "loading").exists)
    pids = descendants(process.pid)
    process.send_signal(ending)
    assert pids and until(lambda: gone([process.pid, *pids]))


def test_a_server_killed_by_a_signal_is_reported_with_it(tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text(
        "import os\nprint('last words', flush=True)\nos.kill(os.getpid(), 9)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SeatrialError, match=r"any\.gguf \(Killed") as caught:
        asyncio.run(run_server(Path("any.gguf"), alias="tiny", template=None).__aenter__())
    assert caught.value.problem.details == "last words"


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("local/", "INVALID_ARGUMENT"),
        ("local/word", "INVALID_ARGUMENT"),
        ("local/../up", "INVALID_ARGUMENT"),
        ("local/a/b/c", "INVALID_ARGUMENT"),
        ("other/a/b", "INVALID_ARGUMENT"),
        ("local/text.gguf", "INVALID_ARGUMENT"),
        ("local/missing.gguf", "NOT_FOUND"),
    ],
)
def test_a_bad_name_is_refused(using, hub, tmp_path, monkeypatch, name, code):
    monkeypatch.chdir(tmp_path)
    Path("text.gguf").write_text("words")
    with pytest.raises(SeatrialError) as caught:
        using(name, agreed=True)
    assert caught.value.problem.code == code
    assert hub.requests == []


WITHOUT_EXTRA = """
import asyncio, json, sys
from pathlib import Path
sys.modules.update(gguf=None, numpy=None, xllamacpp=None)
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.models.local import serve, status

cache, heavy = Path(sys.argv[1]), "httpx2" in sys.modules
try:
    asyncio.run(serve("local", cache=cache, agreed=True, operator=Operator()).__aenter__())
except SeatrialError as error:
    print(json.dumps([heavy, status(cache).installed, error.problem.code, error.problem.hint]))
"""


def test_without_the_extra_the_hint_installs_its_packages(cache, hub):
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRA, cache])
    heavy, installed, code, hint = json.loads(output)
    assert (heavy, installed, code) == (False, False, "DEPENDENCY_MISSING")
    words = shlex.split(hint)
    assert words[:4] == [sys.executable, "-m", "pip", "install"]
    packages = {word.partition(">=")[0] for word in words[4:] if ">=" in word}
    assert {"gguf", "numpy", "xllamacpp"} <= packages
    assert "pytest" not in packages
    assert hub.requests == []


def test_status_writes_nothing(cache):
    assert not status(cache).ready
    assert not cache.exists()


def test_status_finds_the_model(model, cache):
    assert (status(cache).ready, status(cache).path) == (True, str(model))
