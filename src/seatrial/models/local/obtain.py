"""Put a model on its shelf: state the cost, ask, download, convert, and clear up."""

import errno
import shutil
from pathlib import Path

from seatrial.core.operator import PAUSE, Operator
from seatrial.core.problem import SeatrialError
from seatrial.models.local.download import bytes_lacking, download
from seatrial.models.local.errors import failure
from seatrial.models.local.hub import Hub, open_hub
from seatrial.models.local.recipes import Pinned, Recipe, Repository
from seatrial.models.local.shelf import Shelf

# Of 16 bits a weight, most keep 4.5 and the embedding keeps 8.5: 30% for SmolLM3-3B.
CONVERTED_SHARE = 0.31
CONVERTING = "converted.part"


async def obtain(
    source: Pinned | Repository, shelf: Shelf, *, agreed: bool, operator: Operator
) -> Path:
    """Return the file to serve. A model that is on the shelf costs no request and no write."""

    def on_wait() -> None:
        operator.note("info", "MODEL_BUSY", f"waiting for another process to fetch {source.title}")

    if (model := shelf.model()) and not shelf.partial.exists():
        return model
    try:
        async with shelf.locked(on_wait):
            model = shelf.model() or await _make(source, shelf, agreed, operator)
            shutil.rmtree(shelf.partial, ignore_errors=True)
            return model
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"the disk filled up while fetching {source.title}; free some space to resume"
            raise failure("DISK_FULL", message, path=shelf.folder) from error
        message = f"cannot use the cache folder {shelf.folder}: {error.strerror}"
        raise failure("INVALID_ARGUMENT", message, path=shelf.folder) from error


async def _make(
    source: Pinned | Repository, shelf: Shelf, agreed: bool, operator: Operator
) -> Path:
    if recipe := source.downloaded(shelf.partial):
        _require_space(source.title, recipe, shelf)
    else:
        async with open_hub() as hub:
            recipe = await source.choose(hub, shelf.partial)
            _agree(source.title, recipe, shelf, agreed, operator)
            await _download(hub, recipe, shelf, f"Downloading {source.title}", operator)
    files = {file.name: shelf.partial / file.digest for file in recipe.files}
    if not recipe.converts:
        return shelf.publish(list(files.values()))

    from seatrial.models.local.convert import convert

    target = shelf.partial / CONVERTING
    await convert(
        files,
        target,
        origin=" ".join(file.digest for file in recipe.files),
        report=lambda done, total: operator.progress(f"Converting {source.title}", done, total),
    )
    return shelf.publish([target])


def _agree(title: str, recipe: Recipe, shelf: Shelf, agreed: bool, operator: Operator) -> None:
    space = _require_space(title, recipe, shelf)
    lacking = bytes_lacking(recipe.files, shelf.partial)
    if not lacking:
        return
    total = sum(file.size for file in recipe.files)
    size = _amount(total) if lacking == total else f"{_amount(lacking)} of {_amount(total)} left"
    kept = f", and keeps {_amount(total * CONVERTED_SHARE)}" if recipe.converts else ""
    operator.note(
        "ok",
        "MODEL_DOWNLOAD",
        f"{title}: {size} to download; it needs {_amount(space)} free in {shelf.folder}{kept}",
    )
    with PAUSE.get()():
        agreed = agreed or operator.confirm(f"Download {title} ({_amount(lacking)})?")
    if not agreed:
        raise SeatrialError(
            "CONSENT_REQUIRED", f"downloading {title} ({_amount(lacking)}) needs your consent"
        )


def _require_space(title: str, recipe: Recipe, shelf: Shelf) -> int:
    """Return the bytes still to be written, if the disk has room for them."""
    needed = bytes_lacking(recipe.files, shelf.partial)
    if recipe.converts:
        begun = shelf.partial / CONVERTING
        estimate = int(sum(file.size for file in recipe.files) * CONVERTED_SHARE)
        needed += max(0, estimate - (begun.stat().st_size if begun.exists() else 0))
    free = shutil.disk_usage(shelf.folder).free
    if needed > free:
        message = f"{title} needs {_amount(needed)} of disk space, and {_amount(free)} is free"
        raise failure("DISK_FULL", message, path=shelf.folder)
    return needed


async def _download(hub: Hub, recipe: Recipe, shelf: Shelf, label: str, operator: Operator) -> None:
    total = sum(file.size for file in recipe.files)
    finished = 0

    def report(held: int) -> None:
        # The total means that the job is over, which it is not before the last checksum.
        operator.progress(label, min(finished + held, total - 1), total)

    shelf.partial.mkdir(exist_ok=True)
    for file in recipe.files:
        url = hub.url(recipe.repo, recipe.revision, file.name)
        await download(hub, url, file, shelf.partial, report)
        finished += file.size
    operator.progress(label, total, total)


def _amount(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size / 1e3:.1f} kB"
