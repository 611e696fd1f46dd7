"""Write an agent folder. It appears whole or not at all, and never over an existing one."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
import tomli_w

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.folder import format as fmt
from seatrial.folder.atomic import replace_file


def write_folder(folder: fmt.Folder, path: Path) -> None:
    (path / fmt.CASES).mkdir(parents=True, exist_ok=True)
    table = _plain(folder.manifest)
    checks = table.pop("checks", [])
    # One table for each check reads better than the inline list that the writer would choose.
    parts = [tomli_w.dumps(table), *(f"[[checks]]\n{tomli_w.dumps(check)}" for check in checks)]
    (path / fmt.MANIFEST).write_text("\n".join(parts), encoding="utf-8")
    (path / fmt.INSTRUCTIONS).write_text(folder.instructions + "\n", encoding="utf-8")
    for name, case in folder.cases.items():
        write_json(case, path / fmt.CASES / f"{name}.json")


def write_json(record: object, file: Path) -> None:
    text = json.dumps(_plain(record), indent=2, ensure_ascii=False)
    replace_file(file, f"{text}\n".encode())


@contextmanager
def appearing(target: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, then give it the name `target`."""
    require_free(target)
    partial = _existing_parent(target) / f".{target.name[:80]}.{secrets.token_hex(4)}.part"
    partial.mkdir()
    try:
        yield partial
        require_free(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.rename(target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                require_free(target)
            raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def require_free(target: Path, retry: Callable[[Path], str] | None = None) -> None:
    """`retry` gives the command that makes the folder under another name."""
    if os.path.lexists(target):
        stem = target if target.name not in ("", "..") else target / "agent"
        names = (Path(f"{stem}-{number}") for number in count(2))
        hint = retry(next(name for name in names if not os.path.lexists(name))) if retry else None
        raise SeatrialError("CONFLICT", f"`{target}` already exists", hint=hint, path=str(target))
    parent = _existing_parent(target)
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise SeatrialError("PERMISSION_DENIED", f"no folder can be made in `{parent}`")


def _existing_parent(target: Path) -> Path:
    return next(parent for parent in target.absolute().parents if parent.exists())


def _plain(record: object) -> Json:
    return msgspec.json.decode(msgspec.json.encode(record))
