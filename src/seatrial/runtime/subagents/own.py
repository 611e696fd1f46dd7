"""Subagents that belong to an agent folder: each gives a checked answer, which may be cached."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.findings import digest
from seatrial.core.messages import Json
from seatrial.core.version import VERSION
from seatrial.folder import format as fmt
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_subagent
from seatrial.folder.save import write_json
from seatrial.runtime.job import SUBAGENT, Job, folder_job
from seatrial.runtime.subagents.definitions import Subagent
from seatrial.store.answers import answers_folder
from seatrial.store.blobs import sha256
from seatrial.workspace import derived
from seatrial.workspace.requirements import require_modules
from seatrial.workspace.site import Site

_STEM = 60  # characters of a file's name


class OwnSubagent:
    def __init__(self, entry: fmt.Subagent, parent: Path) -> None:
        path = parent / entry.path
        folder = load_subagent(parent, entry)
        manifest = folder.manifest
        self._entry, self._digest = entry, folder_digest(folder, path)
        self.job: Job = replace(folder_job(folder, path), name=SUBAGENT + manifest.name)
        self.subagent = Subagent(
            name=manifest.name,
            description=manifest.purpose,
            instructions=folder.instructions,
            model=manifest.model,
            source=str(path),
        )

    async def require_ready(self, site: Site, *, sandboxed: bool) -> None:
        """Raises `SeatrialError` for what would otherwise be found after the parent was paid."""
        for path in self.files("answer", None):
            derived.require_place(site.stage, path)
        if sandboxed:
            await require_modules(site.shell, self.job.requires)

    def recall(self, task: str, model: str) -> dict[str, Json] | None:
        """The entry that `remember` left. No check has seen an edited one, so it is absent."""
        if not self._entry.cache:
            return None
        file = self._place(task, model)
        with suppress(OSError, ValueError, KeyError, TypeError):
            kept = strict_json.parse(file.read_text(encoding="utf-8"))
            if kept["seal"] == _seal(file, kept["output"]):
                with suppress(OSError):
                    os.utime(file)  # `runs prune` goes by the last use
                return dict(kept)
        return None

    def remember(self, task: str, model: str, output: Json) -> None:
        """Only for an answer that passed. A cache that cannot be written costs only money."""
        with suppress(OSError):
            if self._entry.cache:
                (file := self._place(task, model)).parent.mkdir(parents=True, exist_ok=True)
                write_json({"task": task, "output": output, "seal": _seal(file, output)}, file)

    def files(self, task: str, output: Json) -> dict[str, bytes]:
        """What the parent's stage gets."""
        if not self._entry.saves:
            return {}
        plain = _spaced(task).casefold()  # as some file systems would
        stem = re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:_STEM]
        if stem.replace("-", " ") != plain:  # or two tasks would share a file
            stem = f"{stem}-{digest(plain)[:8]}".lstrip("-")
        text = json.dumps({"task": task.strip(), "output": output}, indent=2, ensure_ascii=False)
        return {f"{self._entry.saves.rstrip('/')}/{stem}.json": f"{text}\n".encode()}

    def _place(self, task: str, model: str) -> Path:
        """Letter case counts, since 5 mW is not 5 MW. The built-in checks go by the version."""
        key = sha256(json.dumps([VERSION, self._digest, model, _spaced(task)]).encode())
        return answers_folder() / f"{key}.json"


def _spaced(task: str) -> str:
    return " ".join(task.split())


def _seal(file: Path, output: Json) -> str:
    return sha256(json.dumps([file.name, output]).encode())
