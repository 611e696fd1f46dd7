"""Workers and batches as real processes, and a model that knows which worker called it."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter, namedtuple
from contextlib import closing, suppress

import pytest

from support.agent_folders import SUPPORT
from support.files import plant
from support.scripted_model import Reply, Scripted
from support.waiting import until

TURNS, CALL_USD = 3, 0.01
PRICE = ("--price", "100,0")  # a scripted call reads 100 tokens
Call = namedtuple("Call", "worker order turn")


def key_of(name):
    return f"secret-key-of-{name}"


class _Callers(list):
    """Each request has a thread of its own, which sees its headers before its body."""

    def __init__(self):
        self.local = threading.local()

    def append(self, headers):
        self.local.worker = headers.get("Authorization", "").rpartition("-")[2]


class Sorter(Scripted):
    """Sorts an email at the third try. The calls of workers in `holding` wait, in `held`."""

    def __init__(self, delay=0.0):
        super().__init__()
        self.headers, self.delay, self._lock = _Callers(), delay, threading.Lock()
        self.calls, self.counts, self.holding, self.held = [], Counter(), set(), []
        self.on_repeat = lambda call: None
        self.plays(self.sort)

    def sort(self, request):
        messages = request["messages"]
        order = re.search(r"order (A-\d+)", json.dumps(messages))[1]
        turn = sum(message["role"] == "assistant" for message in messages)
        call = Call(self.headers.local.worker, order, turn)
        with self._lock:
            self.calls.append(call)
            self.counts[order, turn] += 1
            is_repeat = self.counts[order, turn] > 1
        if is_repeat:
            self.on_repeat(call)
        if call.worker in self.holding:
            self.held.append(call)
            while call.worker in self.holding and not self.closed.wait(0.01):
                pass
        time.sleep(self.delay)
        answers = (
            {"label": "other"},
            {"label": "bug", "order": "Z-0"},
            {"label": "bug", "order": order},
        )
        return Reply(json.dumps(answers[min(turn, 2)]))


class Process:
    def __init__(self, log, arguments, folder, environment):
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "seatrial", *map(str, arguments), "--json"],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=environment,
            )

    @property
    def lines(self):
        """Every whole line of stderr, each of which must be JSON."""
        return [json.loads(line) for line in self._err.read_text().split("\n")[:-1]]

    def said(self, code):
        notes = (line["diagnostic"] for line in self.lines if "diagnostic" in line)
        return [note["message"] for note in notes if note["code"] == code]

    def until_said(self, code):
        until(lambda: self.said(code) or self.process.poll() is not None, code)
        assert self.said(code), self.lines
        return self

    def send(self, number):
        self.process.send_signal(number)
        return self

    def wait(self):
        return self.process.wait(300)

    @property
    def data(self):
        assert self.wait() == 0, self.lines[-3:]
        return json.loads(self._out.read_text())["data"]

    @property
    def error(self):
        status = self.wait()
        assert status != 0, self._out.read_text()
        error = self.lines[-1]["error"]
        assert error["exit_code"] == status and error["code"] != "INTERNAL_ERROR", error
        return error


class Fleet:
    """On a queue of its own. Each worker has its own home, folder and key; a client has no key."""

    def __init__(self, top, address, url, model):
        self.top, self.address, self.url, self.model = top, address, url, model
        self.queue, self.work, self._processes = uuid.uuid4().hex, top / "client", []
        self.variables = {"SEATRIAL_TEMPORAL": address, "SEATRIAL_DATABASE_URL": url}
        plant(self.work / "agent", SUPPORT)

    def close(self):
        for each in self._processes:
            with suppress(ProcessLookupError):
                each.send(signal.SIGKILL).wait()

    def start(self, *arguments, name="client", **variables):
        ours = ("SEATRIAL_", "OTEL_", "CLAUDE", "AI_AGENT")
        kept = {k: v for k, v in os.environ.items() if not (k.startswith(ours) or "API_KEY" in k)}
        (folder := self.top / name).mkdir(exist_ok=True)
        places = ("HOME", "SEATRIAL_HOME", "SEATRIAL_CACHE", "SEATRIAL_MANAGED_DIR", "TMPDIR")
        own = {place: self.top / f"{name}-{place.lower()}" for place in places}
        own["TMPDIR"].mkdir(exist_ok=True)
        environment = kept | {k: str(v) for k, v in (own | self.variables | variables).items()}
        (logs := self.top / "logs").mkdir(exist_ok=True)
        self._processes.append(
            Process(logs / f"{name}{len(self._processes)}", arguments, folder, environment)
        )
        return self._processes[-1]

    def worker(self, name, *options, wait=True, **variables):
        allowed = ("--allow-model", f"scripted@{self.model.url}")
        variables["SEATRIAL_API_KEY"] = key_of(name)
        worker = self.start(
            "worker", "--queue", self.queue, *allowed, *options, name=name, **variables
        )
        return worker.until_said("WORKER_STARTED") if wait else worker

    def inputs(self, tasks):
        """A number stands for that many emails."""
        if isinstance(tasks, int):
            tasks = [f"My order A-{number} arrived broken" for number in range(tasks)]
        lines = (json.dumps({"id": f"i{n}", "task": task}) + "\n" for n, task in enumerate(tasks))
        (self.work / "in.jsonl").write_text("".join(lines))

    def batch(self, *options, agent="agent", inputs="in.jsonl", **variables):
        where = ("--output", "out.jsonl", "--queue", self.queue)
        return self.start(
            "batch", agent, inputs, *where, *self.model.options, *PRICE, *options, **variables
        )

    @property
    def rows(self):
        return [json.loads(line) for line in (self.work / "out.jsonl").read_text().splitlines()]

    def sql(self, query, *values):
        """It waits for a database that is down."""
        import psycopg

        def ask():
            with suppress(psycopg.OperationalError), psycopg.connect(self.url) as connection:
                cursor = connection.execute(query, values or None)
                return [cursor.fetchall() if cursor.description else []]

        return until(ask, "the database")[0]


@pytest.fixture
def fleet(tmp_path, temporal_address, database_url):
    with (
        closing(Sorter()) as model,
        closing(Fleet(tmp_path, temporal_address, database_url, model)) as made,
    ):
        yield made
