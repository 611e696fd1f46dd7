import pytest

from seatrial import Agent, SeatrialError
from seatrial.core import events as ev
from seatrial.runtime.past.reading import read_run
from seatrial.store.interface import BATCH_MARK
from seatrial.store.journal import Journal, decode_journal, read_journal
from seatrial.store.runs import create_run, find_run, new_run_id


@pytest.fixture
def run(server):
    return find_run(Agent("x", model=server.model).run_sync("go").run_id)


def test_a_torn_line_costs_only_itself(run):
    _, events, _ = read_journal(run.journal)
    run.journal.write_bytes(run.journal.read_bytes()[:-9])
    assert read_run(run).status == "crashed"
    with Journal(run.journal) as journal:
        assert read_run(run).status == "running"
        journal.append(ev.Reviewed(approved=True))
    assert read_journal(run.journal)[1] == [*events[:-1], ev.Reviewed(approved=True)]


def test_a_zeroed_block_costs_only_its_lines_wherever_it_ends(run):
    _, events, _ = read_journal(run.journal)
    first, second, third, *rest = run.journal.read_bytes().splitlines(keepends=True)
    for end in range(1, len(third)):
        lines = [first, bytes(len(second) + end) + third[end:-1], *map(bytes.rstrip, rest)]
        assert decode_journal(lines, "")[1:] == ([events[0], *events[3:]], [2]), third[end:]


def test_a_blob_that_lost_its_bytes_is_stored_again(run):
    digest = run.blobs.put(b"text")
    (run.path / "blobs" / digest).write_bytes(b"")
    assert run.blobs.get(run.blobs.put(b"text")) == b"text"


def test_a_batchs_run_is_listed_only_with_all(run, cli):
    marked = create_run(new_run_id() + BATCH_MARK)
    marked.journal.write_bytes(run.journal.read_bytes())
    assert [each["run_id"] for each in cli("runs", "list").data] == [run.id]
    assert [each["run_id"] for each in cli("runs", "list", "--all").data] == [marked.id, run.id]


def test_a_journal_has_one_writer(run):
    with Journal(run.journal), pytest.raises(SeatrialError, match="another process"):
        Journal(run.journal)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [('"format":1', '"format":2', "has format 2"), ('"prepared"', '"unheard_of"', "damaged")],
)
def test_a_journal_that_is_not_understood_is_refused(run, old, new, said):
    run.journal.write_text(run.journal.read_text().replace(old, new))
    with pytest.raises(SeatrialError, match=said):
        read_journal(run.journal)
