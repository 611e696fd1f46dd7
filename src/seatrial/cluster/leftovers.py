"""Delete what is left of batches once their runs have been pruned.

A client has all of it, and uploads it again if the batch goes on.
"""

from collections.abc import Iterator

from seatrial.cluster.batches import Batches
from seatrial.cluster.database import Database, Trees
from seatrial.cluster.database.trees import UNUSED_S

_CHUNK = 1000  # rows of one statement, which must end within its time limit
_HAS_RUN = "EXISTS (SELECT FROM seatrial.runs WHERE id = i.run)"
_ABANDONED = f"""
    SELECT id FROM seatrial.batches b WHERE opened < now() - make_interval(secs => %(age)s)
    AND NOT EXISTS (
        SELECT FROM seatrial.inputs i WHERE batch = b.id AND (state = 'running' OR {_HAS_RUN}))"""
_DONE_WITH = f"""(state = 'settled' AND delivered AND NOT {_HAS_RUN}) OR batch IN ({_ABANDONED})"""
_INPUTS = f"""
    DELETE FROM seatrial.inputs i WHERE ({_DONE_WITH}) AND run = ANY (ARRAY (
        SELECT run FROM seatrial.inputs i WHERE {_DONE_WITH} LIMIT {_CHUNK}
    )) RETURNING octet_length(task)"""
_BATCHES = f"""
    WITH gone AS (DELETE FROM seatrial.batches WHERE id IN ({_ABANDONED}) RETURNING id)
    DELETE FROM seatrial.spending WHERE batch IN (TABLE gone)"""
_CENTURY_S = 100 * 365 * 86400  # a timestamp cannot go back without end


def prune_leftovers(database: Database, age: float) -> int:
    """Gives the bytes of tasks and files. A batch goes once no command has opened it for `age`."""
    if database.query("SELECT to_regclass('seatrial.batches')") == [(None,)]:
        return 0
    Batches(database)  # refuses tables of a newer version
    values, freed = {"age": min(max(age, UNUSED_S), _CENTURY_S)}, 0
    while sizes := database.query(_INPUTS, values):
        freed += sum(size for (size,) in sizes)
    database.query(_BATCHES, values)
    return freed + Trees(database).prune(_needed_trees(database))


def _needed_trees(database: Database) -> Iterator[str]:
    sql = """SELECT agent FROM seatrial.inputs
        UNION SELECT workspace FROM seatrial.inputs WHERE workspace IS NOT NULL"""
    return (digest for (digest,) in database.query(sql))
