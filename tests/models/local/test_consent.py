"""The question about a download, which comes in the midst of a run."""

import time
from contextlib import closing

import pytest
from support.files import plant
from support.terminal import Seat
from support.waiting import TIMEOUTS

pytestmark = pytest.mark.slow


def test_the_runs_clock_stands_still_until_it_is_answered(hub, work, isolated, monkeypatch):
    hub.add("org/gguf", {"tiny-Q4_K_M.gguf": b"GGUF" + bytes(100)})
    manifest = 'format = 1\nname = "a"\npurpose = "p"\nmodel = "local/org/gguf"\n'
    plant(work, {"agent/agent.toml": manifest, "agent/instructions.md": "x"})
    # The run need only get as far as the server, which may not be installed.
    monkeypatch.setenv("PYTHONPATH", str(plant(isolated / "packages", {"xllamacpp.py": ""})))
    for limit in TIMEOUTS[1:]:
        with closing(Seat("run", "agent", "go", f"--max-time={limit}s")) as seat:
            if seat.shows("Download org/gguf"):
                time.sleep(limit)
                seat.type("y\r")
            seat.status()
        if fetched := [file.name for file in isolated.glob("cache/**/*.gguf")]:
            break
    assert fetched == ["model.gguf"], seat.text
