"""Model-written scripts on disk. Code names each file, and only the sandbox ever runs one."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def write_scripts(scripts: Mapping[str, str], folder: Path) -> None:
    for path, source in scripts.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(source.rstrip() + "\n", encoding="utf-8")


@contextmanager
def on_disk(scripts: Mapping[str, str]) -> Iterator[Path]:
    """A temporary agent folder that holds only these."""
    with tempfile.TemporaryDirectory(prefix="seatrial-") as name:
        write_scripts(scripts, folder := Path(name).resolve())
        yield folder
