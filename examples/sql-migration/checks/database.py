"""Copy the project's database into memory, and run SQL on it that can reach nothing else."""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

MAX_BYTES = 64 << 20  # each row is held in memory, several times over
# Steps of SQLite's machine, so that a busy computer gives the same verdict as an idle one.
STEPS, STEPS_PER_PAGE, _STRIDE = 20_000_000, 500_000, 10_000
_HEAP_BYTES = 1 << 30
_HEADER = b"SQLite format 3\0"
_FOLDERS = (".", "db", "data", "instance", "storage")
# The first three are a migration's to set. The others only read, and SQLite itself uses some.
_PRAGMAS = re.compile(
    r"foreign_keys|defer_foreign_keys|legacy_alter_table|\w+_check|\w+_x?info|\w+_list|data_version"
)
_STATEMENT_END = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/|\"[^\"]*\"|(;)", re.DOTALL)


class Unfit(Exception):
    """The project has no database to check against, which no migration can mend."""


class Failed(Exception):
    """A script did not run to its end."""


def load() -> sqlite3.Connection:
    folders = [Path(name) for name in _FOLDERS if Path(name).is_dir()]
    found = [file for folder in folders for file in sorted(folder.iterdir()) if _is_database(file)]
    if len(found) > 1:
        raise Unfit(f"there are several databases, {', '.join(map(str, found))}; keep one here")
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute(f"PRAGMA hard_heap_limit = {_HEAP_BYTES}")
    folder = next((each for each in folders if (each / "schema.sql").is_file()), None)
    try:
        if found:
            _restore(found[0], db)
        elif folder:
            for file in filter(Path.is_file, (folder / "schema.sql", folder / "seed.sql")):
                run(db, file, trusted=True)
        else:
            raise Unfit(f"there is no SQLite file and no schema.sql in {', '.join(_FOLDERS)}")
    except (Failed, sqlite3.Error) as error:
        raise Unfit(f"the database cannot be loaded: {error}") from None
    return db


def copy(db: sqlite3.Connection, foreign_keys: bool = False) -> sqlite3.Connection:
    twin = sqlite3.connect(":memory:", isolation_level=None)
    db.backup(twin)
    twin.text_factory = lambda data: data.decode(errors="surrogateescape")
    twin.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")
    return twin


def run(db: sqlite3.Connection, file: Path, trusted: bool = False) -> None:
    """A `trusted` file is the project's own, and may set any pragma."""
    refused = []
    pages = db.execute("PRAGMA page_count").fetchone()[0] + trusted * file.stat().st_size // 100
    strides = iter(range((STEPS + STEPS_PER_PAGE * pages) // _STRIDE, 0, -1))

    def authorize(action: int, name: str, *_: object) -> int:
        if action == sqlite3.SQLITE_ATTACH and name != "":  # a plain VACUUM attaches ""
            refused.append("ATTACH and VACUUM INTO reach other files; remove the statement")
        if action == sqlite3.SQLITE_PRAGMA and not (trusted or _PRAGMAS.fullmatch(name.lower())):
            refused.append(f"PRAGMA {name} is not allowed; remove the statement")
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    db.set_authorizer(authorize)
    db.set_progress_handler(lambda: not next(strides, 0), _STRIDE)
    try:
        for line, statement in _statements(_text(file)):
            try:
                for _ in db.execute(statement):
                    pass
            except (sqlite3.Error, sqlite3.Warning, ValueError, MemoryError) as error:
                why = refused[0] if refused else _explained(str(error) or "out of memory")
                shown = " ".join(statement.split())[:200]
                raise Failed(f"{file}, line {line}: {why}\n  in: {shown}") from None
    finally:
        db.set_authorizer(lambda *_: sqlite3.SQLITE_OK)
        db.set_progress_handler(None, 0)
    if db.in_transaction:
        raise Failed(f"{file} leaves a transaction open; end it with COMMIT;")


def _explained(error: str) -> str:
    if error == "interrupted":
        return "it does not finish; bound its recursion, or index what it looks up"
    return error


def _statements(text: str) -> Iterator[tuple[int, str]]:
    start, line = 0, 1
    ends = (found.end() for found in _STATEMENT_END.finditer(text) if found[1])
    for end in (*ends, None):
        part = text[start:end]
        if end is None or "\0" in part or sqlite3.complete_statement(part):
            lead = re.match(r"(?:\s|--[^\n]*)*", part)[0]
            yield line + lead.count("\n"), part[len(lead) :]
            start, line = end, line + part.count("\n")


def _text(file: Path) -> str:
    if file.stat().st_size > MAX_BYTES:
        raise Failed(f"{file} is larger than {MAX_BYTES >> 20} MiB")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Failed(f"{file} is not UTF-8") from None


def _is_database(file: Path) -> bool:
    if file.suffix not in (".db", ".sqlite", ".sqlite3") or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(_HEADER)) == _HEADER


def _restore(file: Path, db: sqlite3.Connection) -> None:
    """Even reading a database may write beside it, so SQLite opens only a copy, with its log."""
    parts = [part for end in ("", "-wal", "-journal") if (part := Path(f"{file}{end}")).exists()]
    if sum(part.stat().st_size for part in parts) > MAX_BYTES:
        raise Unfit(f"{file} is larger than {MAX_BYTES >> 20} MiB; work on a sample of it")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts:
            shutil.copyfile(part, Path(scratch, part.name))
        with closing(sqlite3.connect(Path(scratch, file.name))) as source:
            source.backup(db)
