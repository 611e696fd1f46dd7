"""What every store does, on files and on PostgreSQL."""

import asyncio
from contextlib import closing

import pytest
from support.journals import DONE, recording, reply
from support.waiting import until

from seatrial import Agent, SeatrialError
from seatrial.core import events as ev
from seatrial.core.replay import first_difference
from seatrial.runtime.past.aftercare import cancel_run, delete_run
from seatrial.runtime.past.reading import read_run
from seatrial.store.blobs import sha256
from seatrial.store.files import FileStore
from seatrial.store.runs import all_runs, begun_run, create_run, find_run, using

CHOSEN = "20260105-093000-" + "ab" * 12


@pytest.fixture(autouse=True, params=["files", pytest.param("database", marks=pytest.mark.slow)])
def store(request):
    if request.param == "files":
        yield FileStore()
        return
    database = request.getfixturevalue("database")
    from seatrial.cluster.database import DatabaseStore

    with closing(DatabaseStore(database)) as store, using(store):
        yield store


def ended(run_id=None, **started):
    with recording(run := create_run(run_id), **started) as record:
        record(DONE)
    return run


def test_any_text_comes_back_as_it_was():
    text = "a\0b\n'; -- %s \\x00 \u2028 🚢"
    with recording(run := create_run(), task=text, agent=text, model=text) as record:
        record(reply(text))
    started, events, damaged = find_run(run.id).read()
    assert (started.task, events[1].message.text, damaged) == (text, text, [])


def test_a_journal_has_one_writer_and_the_next_goes_on():
    with recording(run := create_run()):
        assert read_run(find_run(run.id)).status == "running"
        with pytest.raises(SeatrialError, match="another process"), find_run(run.id).write():
            pass
        with pytest.raises(SeatrialError, match="another process"):
            delete_run(find_run(run.id))
    assert read_run(run).status == "crashed"
    with recording(find_run(run.id)) as record:
        record(DONE)
    assert (read_run(run).status, len(run.read()[1])) == ("completed", 2)


def test_a_chosen_id_is_free_until_its_first_event():
    with create_run(CHOSEN).write():
        pass
    assert begun_run(CHOSEN) is None
    ended(CHOSEN)
    assert begun_run(CHOSEN).read()[0].run_id == CHOSEN
    with pytest.raises(SeatrialError, match="begun already"):
        create_run(CHOSEN)


@pytest.mark.parametrize("run_id", ["", "../x", CHOSEN + "\n", "a\0"])
def test_a_malformed_id_names_nothing(run_id):
    with pytest.raises(SeatrialError, match="there is no run"):
        find_run(run_id)
    with pytest.raises(SeatrialError, match="hex digits"):
        create_run(run_id)


def test_blobs_belong_to_their_run():
    run, data = ended(), bytes(range(256)) * 8000
    digests = [run.blobs.put(each) for each in (data, data, b"")]
    assert digests == [sha256(data), sha256(data), sha256(b"")]
    blobs, others = find_run(run.id).blobs, ended().blobs
    assert digests[0] in blobs and digests[0] not in others
    assert (blobs.get(digests[0]), blobs.get(digests[2])) == (data, b"")
    assert run.size() > len(data)
    with pytest.raises(SeatrialError, match="missing or damaged"):
        others.get(digests[0])


def test_the_next_writer_finds_the_plan_and_the_transcript():
    with recording(run := create_run()):
        run.save_plan("first")
        run.save_plan("séc\0nd")
    with recording(again := find_run(run.id)) as record:
        transcript = again.transcript()
        record(DONE)
        assert again.plan_file().read_text() == "séc\0nd"
        assert len(transcript.read_bytes().splitlines()) == 2


def test_a_cancel_request_reaches_the_writer():
    with recording(run := create_run()):
        assert not run.must_stop()
        find_run(run.id).request_cancel()
        until(run.must_stop, "the request")
    assert asyncio.run(cancel_run(run)) and read_run(run).status == "aborted"


def test_runs_come_in_pages_and_can_be_deleted(store):
    ids = [ended(agent=name).id for name in ("a", "subagent/b", "c", "d")][::-1]

    def page(*bounds):
        runs, total = store.page(*bounds)
        return [run.id for run in runs], total

    assert page(1, 2) == (ids[1:3], 4)
    assert page(2, 5, ("subagent/",)) == (ids[3:], 3)
    assert page(10**30, 10**30) == ([], 4)
    assert ([run.id for run in store.idle(0, 3)], store.idle(3600, 0)) == (ids[3:], [])
    delete_run(find_run(ids[0]))
    assert [run.id for run in all_runs()] == ids[1:] and begun_run(ids[0]) is None


def test_an_agent_runs_on_it(server):
    result = Agent("x", model=server.plays("Hi.").model).run_sync("go")
    events = read_run(find_run(result.run_id)).events
    assert (result.output, first_difference(events)) == ("Hi.", None)
    assert isinstance(events[-1], ev.Ended)
