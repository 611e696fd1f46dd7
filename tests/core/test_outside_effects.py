"""Tools that change something other than the stage, such as a database."""

import pytest
from support.journals import events_of
from support.scripted_model import call

from seatrial import Agent, read_only
from seatrial.core.replay import first_difference


def run(server, rows, check, *script):
    def insert() -> None:
        rows.append("row")

    @read_only
    def count() -> int:
        return len(rows)

    server.plays(*script)
    result = Agent("x", model=server.model, tools=[insert, count], checks=[check]).run_sync("go")
    assert first_difference(events_of(result.run_id)) is None
    return result


@pytest.mark.parametrize(
    ("tool", "wanted", "exit", "turns"),
    [("insert", 3, "completed", 6), ("insert", 9, "stalled", 6), ("count", 3, "stalled", 4)],
)
def test_the_same_failure_after_an_effect_gets_a_final_warning(server, tool, wanted, exit, turns):
    rows = []
    result = run(server, rows, lambda output: len(rows) == wanted, *[call(tool), "Done."] * 9)
    assert (result.exit, result.turns) == (exit, turns)


def test_a_check_that_passed_before_an_effect_is_run_again(server):
    rows = []
    result = run(server, rows, lambda workspace: not rows, call("insert"), "Done.", "Done.")
    assert result.exit == "stalled"
