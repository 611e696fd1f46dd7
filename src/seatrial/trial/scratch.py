"""Workspaces and stages that last for one case, and are gone afterwards."""

import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from seatrial.sandbox import Sandbox
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.changes import remove
from seatrial.workspace.site import Layout, Site


@contextmanager
def planted(files: Mapping[str, str]) -> Iterator[Path]:
    """A folder that holds only these."""
    with tempfile.TemporaryDirectory(prefix="seatrial-") as name:
        plant(folder := Path(name).resolve(), files)
        yield folder


@asynccontextmanager
async def temporary_site(layout: Layout, sandbox: Sandbox | None) -> AsyncIterator[Site]:
    with planted({}) as top:
        site = Site(layout, top / "work", FileBlobs(top / "blobs"), sandbox)
        try:
            await site.fill()
            yield site
        finally:
            site.close(keep=False)


def plant(folder: Path, files: Mapping[str, str | None]) -> None:
    """Lay the files over the folder. One that is `None` is deleted."""
    for path, content in files.items():
        if content is None:
            with suppress(NotADirectoryError):  # its folder has become a file
                remove(folder / path)
            continue
        for parent in Path(path).parents[:-1]:  # the work may have put a file where a folder was
            if (folder / parent).is_file():
                remove(folder / parent)
        remove(folder / path)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode(errors="surrogateescape"))
        if content.startswith("#!"):
            (folder / path).chmod(0o755)
