"""Translate between the workspace's paths, which the run uses, and the stage's, which hooks see."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from seatrial.core.messages import Json
from seatrial.paths import real_path

_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "cwd")
# A hook judges these as they were written, and a path in them leads no hook to a file.
_VERBATIM_FIELDS = {"content", "old_string", "new_string", "prompt"}
_VERBATIM_FIELDS |= {"transcript_path", "agent_transcript_path"}  # these are never staged


def mention(*folders: Path) -> re.Pattern[str]:
    """Matches one of `folders` in a text, but not as part of another folder's name."""
    names = "|".join(map(re.escape, sorted(map(str, folders), key=len, reverse=True)))
    return re.compile(rf"(?:(?<![\w./-])|(?<=file://))(?:{names})(?![\w-]|\.[\w.-])")


class Paths:
    def __init__(self, workspace: Path, stage: Path) -> None:
        self._workspace, self._stage = workspace, stage
        self._either = mention(workspace, stage)  # the stage may lie inside the workspace

    def inward(self, value: Json, field: str = "") -> Json:
        match value:
            case Mapping():
                return {key: self.inward(item, key) for key, item in value.items()}
            case list() | tuple():
                return [self.inward(item, field) for item in value]
            case str() if field in _PATH_FIELDS:
                return self._path(value)
            case str() if field not in _VERBATIM_FIELDS:
                return self._either.sub(lambda _: str(self._stage), value)
        return value

    def outward(self, value: Json) -> Json:
        match value:
            case dict():
                return {key: self.outward(item) for key, item in value.items()}
            case list() | tuple():
                return [self.outward(item) for item in value]
            case str():
                return value.replace(str(self._stage), str(self._workspace))
        return value

    def _path(self, text: str) -> str:
        """However the model spelt a file of the workspace, a hook must not reach the original."""
        if not text or "\0" in text:
            return text
        path = Path(os.path.normpath(self._workspace / text))
        if path.is_relative_to(self._stage):
            return str(path)
        for file in (path, real_path(path)):
            for root in (self._workspace, self._workspace.resolve()):
                if file.is_relative_to(root):
                    return str(self._stage / file.relative_to(root))
        return str(path)
