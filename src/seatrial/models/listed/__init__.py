"""Published prices and windows: from the shipped table, or from a newer genai-prices.

The package is optional, and slow to import. What a newer one says about a name, known or not, is
therefore kept in the cache, where it belongs to one installation of the package.
"""

import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from seatrial.models.listed.rows import Row
from seatrial.models.listed.table import shipped_table
from seatrial.models.memo import memo_file, recall, remember
from seatrial.store.home import cache_folder

_ROW_FORMAT = 2
_PACKAGE = "genai_prices"


def look_up(seller: str | None, url: str, name: str) -> Row:
    """Without a `seller`, it is the one that `url` belongs to, or else the model's maker."""
    # A port says nothing about the seller, and that of a local server may change at every start.
    url = url if url.startswith("https:") else ""
    if not (installation := _newer_installation()):
        return shipped_table().find(seller, url, name)
    file = memo_file(cache_folder() / "prices", _ROW_FORMAT, installation, seller or url, name)
    if (row := recall(file, Row)) is None:
        from seatrial.models.listed.package import derive

        row = derive(seller, url, name)
        remember(file, row)
    return row


@cache
def _newer_installation() -> tuple[object, ...]:
    """The package's version and files, or nothing. `importlib.metadata` is slow to import."""
    if not ((spec := find_spec(_PACKAGE)) and spec.origin):
        return ()
    folder = Path(spec.origin).parent
    names = (name for name in os.listdir(folder.parent) if name.startswith(f"{_PACKAGE}-"))
    release = max(map(_numbers, names), default=())
    if release <= _numbers(shipped_table().version):
        return ()
    stats = ((file.name, file.stat()) for file in sorted(folder.glob("*.py")))
    return (release, *((name, stat.st_size, int(stat.st_mtime)) for name, stat in stats))


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
