"""`memory list`, `memory show` and `memory forget`."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from seatrial.commands.context import TOOL, Context, DryRun
from seatrial.commands.memory import parameters
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, nearest, shorten
from seatrial.folder.load import load_folder
from seatrial.memory.entry import NAME_RULE, SCOPES, Entry, Kind, Scope, age, is_name
from seatrial.memory.store import Store
from seatrial.workspace.survey import require_workspace


class MemoryRecord(Struct, frozen=True):
    name: str
    scope: Scope
    type: Kind
    description: str
    saved: str
    age: str
    path: str


class MemoryDetails(MemoryRecord, frozen=True):
    content: str


class Memories(list[MemoryRecord]):
    """A screen can tell what this lists, even when it is empty."""


class Forgotten(Struct, frozen=True):
    """`deleted` is false for an entry that was not there, which has no scope and no path."""

    name: str
    deleted: bool
    scope: Scope | None = None
    path: str | None = None


async def list_entries(given: parameters.MemoryList, context: Context) -> list[MemoryRecord]:
    store, scopes = _store(given, context), _scopes(given)
    records = (_record(entry, store) for entry in store.entries() if entry.scope in scopes)
    return Memories(records)


async def show(given: parameters.MemoryShow, context: Context) -> MemoryDetails:
    store = _store(given, context)
    scope, name = _locate(given, store, context)
    if (entry := store.find(scope, name)) is None:
        path = str(store.path(scope, name))
        hint = shlex.join(("cat", path))
        raise SeatrialError("INVALID_ARGUMENT", f"`{path}` is no valid entry", hint=hint, path=path)
    return MemoryDetails(**asdict(_record(entry, store)), content=entry.body)


async def forget(given: parameters.MemoryForget, context: Context) -> Forgotten | DryRun:
    store = _store(given, context)
    try:
        scope, name = _locate(given, store, context)
    except SeatrialError as error:
        if error.problem.code != "NOT_FOUND":
            raise
        context.operator.note("warn", "NOTHING_TO_FORGET", error.problem.message)
        if given.dry_run:
            return DryRun((), "nothing would be deleted")
        return Forgotten(given.name.rpartition("/")[2], deleted=False)
    path, summary = store.path(scope, name), f"`{scope}/{name}` would be deleted for good"
    if given.dry_run:
        return DryRun((f"delete {path}",), summary)
    if not (given.yes or context.operator.confirm(f"{summary}. Go on?")):
        raise SeatrialError("MISSING_ARGUMENT", summary, hint=context.again("--yes"))
    path.unlink(missing_ok=True)
    return Forgotten(name, True, scope, str(path))


def _agent(given: parameters.MemoryList) -> str:
    """A folder stands for the agent in it, as it does for `run`."""
    folder = Path(given.agent)
    is_folder = (folder / "agent.toml").is_file()
    return load_folder(folder).manifest.name if is_folder else encodable(given.agent)


def _store(given: parameters.MemoryList, context: Context) -> Store:
    return Store(require_workspace(Path(given.workspace)), _agent(given), context.operator)


def _scopes(given: parameters.MemoryList) -> list[Scope]:
    return [scope for scope in SCOPES if given.scope in (None, scope)]


def _locate(given: parameters.MemoryShow, store: Store, context: Context) -> tuple[Scope, str]:
    """A name may come with its scope, as a run reports it: `team/release-day`."""
    prefix, slash, name = given.name.rpartition("/")
    listing = shlex.join(
        (TOOL, "memory", "list", "--agent", given.agent, "--workspace", given.workspace)
    )
    if not is_name(name) or (slash and prefix not in SCOPES):
        message = f"`{shorten(given.name, 80)}` is no name: {NAME_RULE}"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=listing)
    found = [each for each in _scopes(given) if prefix in ("", each) and store.has(each, name)]
    if not found:
        closest = nearest(given.name, (entry.key for entry in store.entries()))
        advice = f"; the nearest is `{closest}`" if closest else ""
        raise SeatrialError("NOT_FOUND", f"there is no memory `{given.name}`{advice}", hint=listing)
    if len(found) > 1:
        message = f"`{name}` is both a private and a team entry"
        again = context.rehearsal if isinstance(given, parameters.MemoryForget) else context.again
        raise SeatrialError("MISSING_ARGUMENT", message, hint=again("--scope", "private"))
    return found[0], name


def _record(entry: Entry, store: Store) -> MemoryRecord:
    return MemoryRecord(
        name=entry.name,
        scope=entry.scope,
        type=entry.type,
        description=entry.description,
        saved=entry.saved.isoformat(timespec="seconds").replace("+00:00", "Z"),
        age=age(entry.saved, datetime.now(UTC)),
        path=str(store.path(entry.scope, entry.name)),
    )
