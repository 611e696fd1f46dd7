"""Fencing, and what a writer lives through."""

import contextvars
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from support.journals import DONE, beginning, recording, reply

from seatrial import SeatrialError
from seatrial.core.state import State
from seatrial.runtime.past.reading import read_run
from seatrial.store.interface import ClaimLost, StoreLost
from seatrial.store.runs import create_run, find_run, new_run_id, using

psycopg = pytest.importorskip("psycopg")
from seatrial.cluster.database import Database, DatabaseStore  # noqa: E402

pytestmark = pytest.mark.slow


def elsewhere(store, work):
    """As another worker would, which knows nothing of this one's claims."""

    def run():
        with using(store):
            return work()

    return contextvars.Context().run(run)


def take_over(store, run_id, *events):
    def work():
        with recording(find_run(run_id)) as record:
            for event in events:
                record(event)

    elsewhere(store, work)


def texts(run):
    return [event.message.text for event in run.read()[1] if hasattr(event, "message")]


def test_a_stale_writer_can_store_nothing(database_store, database):
    with recording(run := create_run()) as record:
        record(reply("old"))
        take_over(database_store, run.id, reply("new"))
        with pytest.raises(ClaimLost):
            record(reply("stale"))
        with pytest.raises(ClaimLost):
            run.save_plan("stale")
    assert texts(run) == ["old", "new"]
    assert database.query("SELECT epoch, events FROM seatrial.claims ORDER BY 1") == [
        (1, 0),
        (2, 2),
    ]


def test_a_claim_alone_fences_a_run_and_its_children(database_store):
    with recording(parent := create_run()), recording(child := create_run()) as record:
        take_over(database_store, parent.id)
        with pytest.raises(ClaimLost):
            record(reply("stale"))
    assert texts(child) == []


def test_a_stale_parent_cannot_take_its_child_back(database_store, database):
    with recording(parent := create_run()):
        with recording(child := create_run()):
            pass
        take_over(database_store, parent.id)
        with pytest.raises(ClaimLost), child.write():
            pass
    assert database.query("SELECT epoch FROM seatrial.runs WHERE id = %s", (child.id,)) == [(1,)]


def test_two_attempts_cannot_both_begin_a_run(database_store):
    first, second = create_run(run_id := new_run_id()), create_run(run_id)
    with recording(first):
        pass
    with pytest.raises(ClaimLost), second.write() as journal:
        journal.append(beginning(second), State())
    assert len(first.read()[1]) == 1


def test_a_lost_acknowledgement_stores_and_bills_once(database_store, database, monkeypatch):
    once, answered = database.once, set()

    def forgetful(sql, values=None, **options):
        rows = once(sql, values, **options)
        if "INSERT" in sql and repr(values) not in answered:
            answered.add(repr(values))
            raise psycopg.OperationalError("the answer was lost")
        return rows

    monkeypatch.setattr(database, "once", forgetful)
    with using(database_store.for_batch("b")), recording(run := create_run()) as record:
        record(reply("a", usd=0.25))
        with recording(create_run()) as record_child:
            record_child(reply("billed through its parent", usd=8))
        record(reply("b", usd=0.5))
    assert (texts(run), len(answered)) == (["a", "b"], 7)
    assert (database_store.spent("b"), database_store.spent("other")) == (0.75, 0)
    assert database.query("SELECT max(epoch) FROM seatrial.runs") == [(1,)]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["restart", "crash"])
def test_writers_ride_through_a_restart(database_store, postgres, how):
    store, enough, begun = database_store.for_batch("b"), threading.Event(), threading.Barrier(7)

    def write():
        with recording(run := create_run()) as record:
            begun.wait(30)
            count = 0
            while not enough.is_set():
                record(reply(str(count), usd=1))
                count += 1
            record(DONE)
        return run, count

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(elsewhere, store, write) for _ in range(6)]
        try:
            begun.wait(30)
            postgres.restart(how)
        finally:
            enough.set()
    written = [writer.result() for writer in writers]
    for run, count in written:
        assert (texts(run), read_run(run).status) == (list(map(str, range(count))), "completed")
    assert store.spent("b") == sum(count for _, count in written) > 0


def test_a_connection_that_hangs_is_replaced(database_url, monkeypatch):
    monkeypatch.setattr("seatrial.cluster.database.connection._SILENCE_S", 2)
    with Database(database_url, size=1) as database:
        ((backend,),) = database.query("SELECT pg_backend_pid()")
        os.kill(backend, signal.SIGSTOP)
        try:
            assert database.query("SELECT pg_backend_pid()") != [(backend,)]
        finally:
            os.kill(backend, signal.SIGCONT)


def test_a_database_that_stays_away_is_not_an_ending(database_url, postgres):
    with ExitStack() as stack:
        database = stack.enter_context(Database(database_url, patience=0.5))
        stack.enter_context(using(stack.enter_context(closing(DatabaseStore(database)))))
        with pytest.raises(StoreLost, match="out of reach"), recording(run := create_run()) as put:
            postgres.stop()
            try:
                put(reply("lost"))
            finally:
                postgres.start()
                put(DONE)
    assert (
        postgres.sql("SELECT id, events, exit FROM seatrial.runs", database_url) == f"{run.id}|1|"
    )


FLOOD = """
import sys
from support.journals import recording, reply
from seatrial.cluster.database import Database, DatabaseStore
from seatrial.store.interface import ClaimLost
from seatrial.store.runs import find_run, using

with Database(sys.argv[1]) as database, using(DatabaseStore(database, take_over=True)):
    for run_id in sys.stdin:
        try:
            with recording(find_run(run_id.strip())) as record:
                print("writing", flush=True)
                while True:
                    record(reply("x" * 20_000))
        except ClaimLost:
            print("fenced", flush=True)
"""


def test_a_frozen_writer_blocks_nobody(database_store, database_url, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FLOOD, database_url], **pipes) as writer:
        try:
            for attempt in range(8):
                with using(database_store.for_batch("b")), recording(run := create_run()):
                    pass
                print(run.id, file=writer.stdin, flush=True)
                assert writer.stdout.readline() == "writing\n"
                time.sleep(0.007 * attempt)
                writer.send_signal(signal.SIGSTOP)
                take_over(database_store, run.id, reply("last"))
                writer.send_signal(signal.SIGCONT)
                assert writer.stdout.readline() == "fenced\n"
                assert texts(run)[-1] == "last"
        finally:
            writer.kill()


def test_a_writer_that_died_shows_as_crashed_once_its_lease_is_over(database_store, database):
    with recording(run := create_run()):
        database_store.close()
        assert database_store.page(0, 1)[0][0].summary().exit == "running"
        database.query("UPDATE seatrial.runs SET lease = now()")
        assert database_store.page(0, 1)[0][0].summary().exit == read_run(run).status == "crashed"


def test_a_damaged_blob_is_refused(database_store, database):
    with recording(run := create_run()):
        digest = run.blobs.put(b"right")
    database.query("UPDATE seatrial.blobs SET body = 'wrong'")
    with pytest.raises(SeatrialError, match="missing or damaged"):
        find_run(run.id).blobs.get(digest)


def test_many_processes_make_the_tables_at_once_and_a_newer_version_is_refused(database_url):
    together = threading.Barrier(6)

    def connect(steps):
        together.wait(30)
        with Database(database_url) as database:
            database.migrate("more", steps)

    steps = ["CREATE TABLE seatrial.more (n int)", "INSERT INTO seatrial.more VALUES (7 % 4)"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(connect, [steps] * 6))
    with Database(database_url) as database:
        assert database.query("TABLE seatrial.more") == [(3,)]
        with pytest.raises(SeatrialError, match="have version 2; this Seatrial knows version 1"):
            database.migrate("more", steps[:1])
