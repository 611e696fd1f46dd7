"""What is paid before any work is done: by the CLI, by a sandboxed command, by a first request.

    python benchmarks/start.py [--only cli|sandbox|request] [--tokenizer FILE]...

FILE is a model's `tokenizer.json`, which needs `pip install "tokenizers>=1"`. Without one, the
request is measured in bytes. No model is called.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from seatrial.sandbox import Policy, choose_sandbox, survey

ROUNDS = 40
SEATRIAL = str(Path(sys.executable).with_name("seatrial"))
TASK = "Make the failing test pass."
# One for each API.
MODELS = (
    ("--model", "anthropic/claude-sonnet-4-5"),
    ("--model", "openai/gpt-4.1", "--api", "openai-responses"),
    ("--model", "openai/gpt-4.1", "--api", "openai-chat"),
    ("--model", "gemini/gemini-2.5-pro"),
)


def milliseconds(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Medians. The actions take turns, so that a busy spell slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(ROUNDS):
        for name, action in actions.items():
            began = time.perf_counter()
            action()
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: median(taken) for name, taken in times.items()}


def output_of(*command: str) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout


def cli() -> Iterator[str]:
    actions = {"python -c pass": partial(output_of, sys.executable, "-c", "pass")}
    for word in ("--help", "describe"):
        actions[f"seatrial {word}"] = partial(output_of, SEATRIAL, word)
    for name, taken in milliseconds(actions).items():
        yield f"{name}: {taken:.0f} ms"


def sandbox() -> Iterator[str]:
    stage, workspace = Path("stage").resolve(), Path("workspace").resolve()
    stage.mkdir()
    workspace.mkdir()
    policy = Policy(stage=stage, workspace=workspace, path=tuple(os.get_exec_path()))
    with asyncio.Runner() as runner:

        def confined(backend) -> None:
            done = runner.run(backend.run(policy, ["true"], timeout=20))
            assert done.status == 0, done.output

        actions = {"bare": partial(output_of, "true")}
        for probe in runner.run(survey()):
            if probe.works:
                os.environ["SEATRIAL_SANDBOX"] = probe.name
                actions[probe.name] = partial(confined, runner.run(choose_sandbox()))
        times = milliseconds(actions)
    bare = times.pop("bare")
    for name, taken in times.items():
        yield f"`true` under {name}: {taken:.1f} ms, which adds {taken - bare:.1f} ms"


def request(files: list[Path]) -> Iterator[str]:
    """The whole body as JSON. With `--on-ask wait`, every tool of the general agent is offered."""
    tokenizers = {}
    if files:
        from tokenizers import Tokenizer

        tokenizers = {file.stem: Tokenizer.from_file(str(file)).compile() for file in files}
    Path("project").mkdir()
    command = [SEATRIAL, "do", TASK, "--check", "test -e done", "--workspace", "project"]
    for model in MODELS:
        shown = output_of(*command, *model, "--on-ask", "wait", "--dry-run", "--json")
        body = json.loads(shown)["data"]["request"]["body"]
        text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
        counts = [f"{len(text.encode()):,} bytes"]
        counts += (f"{len(t.encode(text)):,} tokens of {name}" for name, t in tokenizers.items())
        yield f"first request, {' '.join(model[1::2])}: {', '.join(counts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=("cli", "sandbox", "request"))
    parser.add_argument("--tokenizer", type=Path, action="append", default=[], metavar="FILE")
    given = parser.parse_args()
    files = [file.absolute() for file in given.tokenizer]
    parts = {"cli": cli(), "sandbox": sandbox(), "request": request(files)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # The user's own skills, servers and settings would count too.
        for name in ("SEATRIAL_HOME", "SEATRIAL_CONFIG_DIR", "CLAUDE_CONFIG_DIR"):
            os.environ[name] = f"{folder}/{name.lower()}"
        for name in [given.only] if given.only else parts:
            print(*parts[name], sep="\n")


if __name__ == "__main__":
    main()
