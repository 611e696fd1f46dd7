"""Subagents that belong to an agent folder: each gives a checked answer, which may be cached."""

import json
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.findings import digest
from seatrial.core.messages import Json
from seatrial.folder import format as fmt
from seatrial.folder.load import load_subagent
from seatrial.folder.save import folder_digest, write_json
from seatrial.runtime.job import SUBAGENT, Job, folder_job
from seatrial.runtime.subagents import Subagent
from seatrial.store.blobs import sha256
from seatrial.store.home import state_folder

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

    def recall(self, task: str, model: str) -> dict[str, Json] | None:
        """The entry that `remember` left. One that is damaged counts as absent."""
        validator = self.job.checker.validator
        with suppress(OSError, ValueError, KeyError, TypeError):
            if self._entry.cache and validator:
                kept = strict_json.parse(self._place(task, model).read_text(encoding="utf-8"))
                return dict(kept) if validator.is_valid(kept["output"]) else None
        return None

    def remember(self, task: str, model: str, output: Json) -> None:
        """Only for an answer that passed. A cache that cannot be written costs only money."""
        with suppress(OSError):
            if self._entry.cache:
                (file := self._place(task, model)).parent.mkdir(parents=True, exist_ok=True)
                write_json({"task": _plain(task), "output": output}, file)

    def files(self, task: str, output: Json) -> dict[str, bytes]:
        """What the parent's stage gets."""
        if not self._entry.saves:
            return {}
        plain = _plain(task)
        stem = re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:_STEM]
        if stem != plain.replace(" ", "-"):  # or two tasks would share a file
            stem = f"{stem}-{digest(plain)[:8]}".lstrip("-")
        text = json.dumps({"task": task.strip(), "output": output}, indent=2, ensure_ascii=False)
        return {f"{self._entry.saves.rstrip('/')}/{stem}.json": f"{text}\n".encode()}

    def _place(self, task: str, model: str) -> Path:
        key = sha256(json.dumps([self._digest, model, _plain(task)]).encode())
        return state_folder() / "answers" / f"{key}.json"


def _plain(task: str) -> str:
    return " ".join(task.casefold().split())
