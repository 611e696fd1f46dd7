"""`skill search`: ask the registry."""

from msgspec import Struct

from seatrial.commands.context import Context
from seatrial.commands.skills import parameters
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names
from seatrial.skills.acquisition import registry
from seatrial.skills.acquisition.registry import MAX_QUERIES, MAX_QUERY, Hit


class SkillsFound(Struct, frozen=True):
    skills: tuple[Hit, ...]


async def search(given: parameters.SkillSearch, context: Context) -> SkillsFound:
    queries = list(dict.fromkeys(" ".join(query.lower().split()) for query in given.query))
    if len(queries) > MAX_QUERIES or not all(0 < len(query) <= MAX_QUERY for query in queries):
        said = f"a search takes up to {MAX_QUERIES} queries of 1 to {MAX_QUERY} characters"
        raise SeatrialError("INVALID_ARGUMENT", said)
    if (url := registry.address(given.registry)) is None:
        hint = context.again("--registry", registry.DEFAULT_URL)
        raise SeatrialError("INVALID_ARGUMENT", "the registry is turned off", hint=hint)
    results, note = await registry.search(url, queries, given.owner), context.operator.note
    if results.failed:
        note("warn", "REGISTRY_PARTIAL", f"the registry did not answer {names(results.failed)}")
    if results.dropped:
        note("warn", "REGISTRY_ROWS", f"{results.dropped} of the registry's rows are not valid")
    return SkillsFound(results.hits)
