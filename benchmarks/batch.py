"""Measure `seatrial batch` against a scripted model on loopback, through the real command.

    python benchmarks/batch.py [--only rate|kill|cap|limit] [--rows N ...] [--jobs N]

Each job takes three turns: the checks refuse two answers and pass the third. The model runs in
another process and answers at once, so the rate is that of the harness. Any broken promise ends
the benchmark with an error.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.agent_folders import SUPPORT
from support.files import plant

TURNS = 3
CALL_USD = 0.001
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_ORDER = re.compile(rb"order (A-\d+)")


class Model(asyncio.Protocol):
    """Chat completions over HTTP/1.1 with keep-alive. `counts` are of replies and of 429s.

    Each reply takes `delay` seconds. Beyond `limit` calls in one second, the answer is 429.
    """

    second, used = 0, 0

    def __init__(self, counts: Any, delay: float, limit: int | None) -> None:
        self._counts, self._delay, self._limit, self._buffer = counts, delay, limit, b""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, gap, body = self._buffer.partition(b"\r\n\r\n")
        if not gap or len(body) < (int(found[1]) if (found := _LENGTH.search(head)) else 0):
            return
        self._buffer = b""
        if head.startswith(b"GET"):
            self._send("200 OK", "application/json", '{"data": [{"id": "scripted"}]}')
        elif self._is_over_limit():
            self._counts[1] += 1
            self._send("429 No\r\nRetry-After: 1", "application/json", '{"error": "slow down"}')
        else:
            self._counts[0] += 1
            reply = "200 OK", "text/event-stream", _reply(body)
            asyncio.get_running_loop().call_later(self._delay, self._send, *reply)

    def _is_over_limit(self) -> bool:
        second = int(time.monotonic())
        Model.second, Model.used = second, (Model.used if second == Model.second else 0) + 1
        return self._limit is not None and Model.used > self._limit

    def _send(self, status: str, kind: str, body: str) -> None:
        head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
        if not self._transport.is_closing():
            self._transport.write(f"{head}\r\n\r\n{body}".encode())


def _reply(request: bytes) -> str:
    order = found[1].decode() if (found := _ORDER.search(request)) else None
    answers = [("refund", order), ("billing", "B-0"), ("billing", order)]
    label, order = answers[min(request.count(b'"assistant"'), TURNS - 1)]
    events = (
        {"choices": [{"delta": {"content": json.dumps({"label": label, "order": order})}}]},
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 200, "completion_tokens": 10}},
    )
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


def _serve(listener: socket.socket, *terms: Any) -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(lambda: Model(*terms), sock=listener, backlog=512))
    loop.run_forever()


@dataclass
class Bench:
    folder: Path
    rows: int
    jobs: int
    url: str
    counts: Any

    @property
    def output(self) -> Path:
        return self.folder / "out.jsonl"

    def start(self, usd: float = 1e6, before: tuple[str, ...] = ()) -> subprocess.Popen[bytes]:
        command = [sys.executable, *before, "-m", "seatrial", "batch", "agent", "in.jsonl"]
        command += ["--output", self.output.name, "--jobs", str(self.jobs), "--max-usd", str(usd)]
        command += ["--model", "scripted", "--base-url", self.url, "--price", "5,0", "--quiet"]
        environment = os.environ | {"SEATRIAL_HOME": str(self.folder / "state")}
        with (self.folder / "said").open("wb") as said:
            return subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=said, stderr=said
            )

    def run(self, status: int = 0, **options: Any) -> tuple[float, float]:
        """Seconds from start to exit, and the peak of resident memory in MB."""
        began, process = time.monotonic(), self.start(**options)
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
        require(process.returncode == status, (self.folder / "said").read_text())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return time.monotonic() - began, peak / 1e6

    def require_one_row_each(self) -> None:
        with self.output.open() as lines:
            found = sorted(
                (int(row["id"]), row["verdict"], row["output"]["order"])
                for row in map(json.loads, lines)
            )
        require(found == [(n, "verified", f"A-{n}") for n in range(self.rows)], "rows differ")


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"failed: {otherwise}")


@contextmanager
def bench(rows: int, jobs: int, delay: float = 0, limit: int | None = None) -> Iterator[Bench]:
    counts = multiprocessing.RawArray("q", 2)
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        folder = Path(name)
        plant(folder / "agent", SUPPORT)
        with (folder / "in.jsonl").open("w") as inputs:
            for n in range(rows):
                task = f"I was charged twice for my order A-{n} last week. Please refund one."
                print(json.dumps({"id": n, "task": task}), file=inputs)
        model = multiprocessing.Process(target=_serve, args=(listener, counts, delay, limit))
        model.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            yield Bench(folder, rows, jobs, url, counts)
        finally:
            model.kill()
            model.join()


def rate(given: argparse.Namespace) -> None:
    before = ("-m", "cProfile", "-o", os.path.abspath(given.profile)) if given.profile else ()
    for rows in given.rows:
        with bench(rows, given.jobs) as it:
            seconds, peak = it.run(before=before)
            it.require_one_row_each()
            again, _ = it.run()
            require(it.counts[0] == TURNS * rows, f"{it.counts[0]} calls for {rows} jobs")
        print(
            f"rate: {rows:,} jobs in {seconds:.1f} s, {rows / seconds:.0f} a second, {peak:.0f} MB;"
            f" the same command again takes {again:.1f} s"
        )


def kill(given: argparse.Namespace, kills: int = 5) -> None:
    with bench(given.rows[0], given.jobs) as it:
        for number in range(1, kills + 1):
            with it.start() as process:
                while it.counts[0] < TURNS * it.rows * number / (kills + 1):
                    require(process.poll() is None, "the batch ended before it could be killed")
                    time.sleep(0.01)
                process.send_signal(signal.SIGKILL)
        it.run()
        it.require_one_row_each()
        repeated, most = it.counts[0] - TURNS * it.rows, kills * it.jobs
    require(repeated <= most, f"{repeated} calls were repeated")
    print(
        f"kill: after {kills} SIGKILLs, each of {it.rows:,} inputs has one row;"
        f" {repeated} calls were repeated, and at most {most} were in flight"
    )


def cap(given: argparse.Namespace) -> None:
    with bench(given.rows[0], given.jobs, delay=0.05) as it:
        usd = it.rows * CALL_USD
        it.run(7, usd=usd)
        calls = it.counts[0]
        it.run(7, usd=usd)
        require(it.counts[0] == calls, "a rerun under the same cap spent more")
        require(0 <= calls - it.rows <= it.jobs, f"{calls} calls under a cap of {it.rows}")
        it.run()
        it.require_one_row_each()
        require(it.counts[0] == TURNS * it.rows, "calls were repeated after the cap was raised")
    print(f"cap: ${usd:g} was overshot by {calls - it.rows} calls, with {it.jobs} runs at once")


def limit(given: argparse.Namespace, calls: int = 60) -> None:
    with bench(200, given.jobs, delay=0.05, limit=calls) as it:
        seconds, _ = it.run()
        it.require_one_row_each()
        replies, refusals = it.counts
    print(
        f"limit: under {calls} calls a second, {replies / seconds:.0f} a second got through,"
        f" {refusals} of {replies + refusals} met a 429, and no row failed"
    )


def main() -> None:
    parts = {part.__name__: part for part in (rate, kill, cap, limit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--jobs", type=int, default=16)
    parser.add_argument("--profile", help="write cProfile's data of `rate` to this file")
    given = parser.parse_args()
    for part in [parts[given.only]] if given.only else parts.values():
        part(given)


if __name__ == "__main__":
    main()
