"""Start one library against the mock, in a fresh process with a clean environment."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from libraries import KIT, Library
from server import MockServer, Script

TIMEOUT_S = 120

# The child's whole environment, so no real key or proxy setting can reach a peer. It turns
# telemetry off. Peers are not pinned, so check these switches when their versions move.
QUIET_ENV = {
    "LANG": "C.UTF-8",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "AGNO_TELEMETRY": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def launch(
    server: MockServer,
    library: Library,
    script: Script,
    *,
    agents: int = 1,
    stream: bool = False,
    warm_up: bool = False,
) -> dict[str, Any]:
    """A script with a fault runs under the library's default limits."""
    settings = {
        "url": server.add(script),
        # An unknown name keeps a peer from assuming a window that the mock does not have.
        "model": "local-model" if script.fault else "gpt-4.1",
        "stream": stream,
        "max_turns": None if script.fault else script.turns + 5,
    }
    with tempfile.TemporaryDirectory() as home:
        path = Path(home, "report.json")
        order = {
            "driver": f"use_{library.name}",
            "settings": settings,
            "agents": agents,
            "warm_up": warm_up,
            "report": str(path),
        }
        started, own_cpu = time.time(), time.process_time()
        done = subprocess.run(
            [library.python, KIT / "probe.py", json.dumps(order)],
            env={**QUIET_ENV, "HOME": home, "TMPDIR": home},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_S,
        )
        if not path.exists():
            raise RuntimeError(f"{library.name} left no report:\n{done.stderr.decode()[-2000:]}")
        report: dict[str, Any] = json.loads(path.read_text())
    report["since_spawn_s"] = report.pop("finished_at") - started
    report["mock_cpu_s"] = time.process_time() - own_cpu
    return report


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(titles)
    print_row("---" for _ in titles)


def append_json(path: Path | None, record: dict[str, Any]) -> None:
    if path:
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
