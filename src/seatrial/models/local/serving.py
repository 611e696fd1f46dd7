"""From a model's name to a running server. What is slow to import is imported where it is used."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from seatrial.core.operator import Operator
from seatrial.models.local.errors import failure
from seatrial.models.local.extra import missing_modules, require_extra
from seatrial.models.local.shelf import Shelf

EMBEDDED = "local"
EMBEDDED_FOLDER = "smollm3-3b"
TEMPLATE = Path(__file__).with_name("smollm3.jinja")
# Neither half may start with a dot, so a repository's name is safe as a path in the cache.
REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class Served(Struct, frozen=True):
    """A server of the Chat Completions API. `base_url` ends in /v1; `window` counts tokens."""

    base_url: str
    api_key: str
    model: str
    window: int


class LocalStatus(Struct, frozen=True):
    """Whether the extra is installed, and whether the embedded model's file is at `path`."""

    installed: bool
    ready: bool
    path: str


def status(cache: Path) -> LocalStatus:
    """Describe the embedded model without using the network or writing anything."""
    shelf = Shelf(cache / EMBEDDED_FOLDER)
    model = shelf.model()
    return LocalStatus(not missing_modules(), model is not None, str(model or shelf.file(1, 1)))


def require_servable(name: str) -> Path | None:
    """Judge a name without the extra or the network. Gives the user's file, if it names one."""
    provider, _, rest = name.partition("/")
    if provider == EMBEDDED and rest.lower().endswith(".gguf"):
        return _gguf_file(Path(os.path.expanduser(rest)))
    if name == EMBEDDED or (provider == EMBEDDED and REPOSITORY.fullmatch(rest)):
        return None
    raise failure("INVALID_ARGUMENT", f"{name!r} is not local, local/PATH.gguf or local/OWNER/REPO")


@asynccontextmanager
async def serve(
    name: str, *, cache: Path, agreed: bool, operator: Operator
) -> AsyncIterator[Served]:
    """Serve `local`, `local/PATH.gguf` or `local/OWNER/REPO` until the block or the process ends.

    A model that `cache` lacks is downloaded first, if `agreed` or if the operator confirms.
    """
    from seatrial.models.local.server import run_server

    model = await _model_file(name, cache, agreed, operator)
    template = TEMPLATE.read_text(encoding="utf-8") if name == EMBEDDED else None
    async with run_server(model, alias=name, template=template) as server:
        yield Served(f"{server.address}/v1", server.key, name, server.window)


async def _model_file(name: str, cache: Path, agreed: bool, operator: Operator) -> Path:
    from seatrial.models.local.obtain import obtain
    from seatrial.models.local.recipes import Pinned, Repository

    own_file = require_servable(name)
    require_extra()
    if own_file:
        return own_file
    repository = name.partition("/")[2]
    source = Repository(repository) if repository else Pinned()
    folder = cache / "hub" / repository if repository else cache / EMBEDDED_FOLDER
    return await obtain(source, Shelf(folder), agreed=agreed, operator=operator)


def _gguf_file(path: Path) -> Path:
    if not os.path.isfile(path):
        raise failure("NOT_FOUND", f"there is no model file at {path}", path=path)
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise failure(
            "INVALID_ARGUMENT", f"cannot read {path}: {error.strerror}", path=path
        ) from error
    if magic != b"GGUF":
        raise failure("INVALID_ARGUMENT", f"{path} is not a GGUF file", path=path)
    return path
