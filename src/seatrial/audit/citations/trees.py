"""The files of a source: a folder as it stands, or one revision of it in git."""

import os
import re
import subprocess
from pathlib import Path

from seatrial.audit.citations.passage import collapsed_lines
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, printable
from seatrial.folder.text import decode_text
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles, git_program, is_secret

MAX_BYTES = 8 << 20  # of a document or a cited file; nobody reads a larger one by its lines
# What these hold was copied or made, and often has the names of the project's own files.
SECOND_HAND = frozenset({
    "vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules",
    "site-packages", ".venv", "venv", ".tox", ".nox", "build", "_build", "dist", "target",
    "out",
})  # fmt: skip
_ABSENT_BLOB = re.compile(rb"(?:^|\0)\d+ blob \w+ +BAD\t")


class Tree:
    """In a folder that git tracks, `version` is a revision. In any other, it is only a label."""

    def __init__(self, name: str, root: Path, version: str | None = None) -> None:
        if not os.path.isdir(root):
            raise SeatrialError(
                "NOT_FOUND",
                f"the source `{name}` is absent: `{root}` is not a folder",
                details=f"`--source {name}=DIR` says where it is on this machine.",
            )
        self.name, self.root, self.version = name, root, version
        self._blobs = self._revision(version) if version and self._is_tracked() else None
        self.files = list(self._blobs) if self._blobs is not None else files_in(root)
        self._lines: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        """With whitespace collapsed. Raises `ValueError` for a file that cannot be cited."""
        if file not in self._lines:
            text = decode_text(self._read(file), "replace")
            if "\0" in text:
                raise ValueError("it is not text")
            self._lines[file] = collapsed_lines(text)
        return self._lines[file]

    def _read(self, file: str) -> bytes:
        if self._blobs is None:
            return read_bounded(self.root / file)
        key, size = self._blobs[file]
        _require_small(size)
        if (done := self._git("cat-file", "blob", key)).returncode:
            raise ValueError("git cannot read it")
        return done.stdout

    def _is_tracked(self) -> bool:
        """A repository that git refuses must not pass for a plain folder, with a label."""
        listed = self._git("ls-files")
        if listed.returncode and b"not a git repository (or any" not in listed.stderr:
            said = f"git cannot read the source `{self.name}` in `{self.root}`"
            raise SeatrialError("TOOL_UNAVAILABLE", said, details=_complaint(listed))
        # A clone without a checkout has no index.
        return bool(listed.stdout or self._git("ls-tree", "HEAD").stdout)

    def _revision(self, version: str) -> dict[str, tuple[str, int]]:
        done = self._git("ls-tree", "-rlz", "--end-of-options", version.replace("\0", "?"))
        if done.returncode or not done.stdout or _ABSENT_BLOB.search(done.stdout):
            said = f"git has no version `{version}` of the source `{self.name}` in `{self.root}`"
            advice = "A shallow or partial clone may have to fetch it."
            raise SeatrialError("NOT_FOUND", said, details=advice)
        blobs = {}
        for entry in done.stdout.split(b"\0")[:-1]:
            about, _, path = entry.decode(errors="replace").partition("\t")
            mode, _, key, size = about.split()
            is_plain = mode.startswith("100")  # neither a link nor a submodule
            if is_plain and not any(map(is_secret, path.split("/"))):
                blobs[path] = key, int(size)
        return blobs

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        if (git := git_program(self.root)) is None:
            raise SeatrialError("TOOL_UNAVAILABLE", "a source with a version needs `git`")
        # A commit hook is given these, and they name its repository whatever the folder.
        own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        env = {name: value for name, value in os.environ.items() if name not in own}
        return subprocess.run(
            [git, "-c", "core.fsmonitor=false", *arguments],
            cwd=self.root,
            # With no protocol allowed, a partial clone cannot fetch what it lacks.
            env=env | {"GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return "\n".join(map(printable, done.stderr.decode(errors="replace").expandtabs().splitlines()))


def files_in(root: Path) -> list[str]:
    """What a clone would have, less links and secrets, which must not reach a committed lock."""
    roles = Roles(root, (), (), (), Guard(root, None))
    found, pending = list[str](), [""]
    while pending:
        roles.enter(folder := pending.pop())
        with os.scandir(root / folder) as entries:
            for entry in entries:
                path, is_folder = f"{folder}/{entry.name}".lstrip("/"), entry.is_dir()
                if entry.is_symlink() or encodable(path) != path:
                    continue
                if roles.of(path, is_folder) is Role.TRACKED and (is_folder or entry.is_file()):
                    (pending if is_folder else found).append(path)
    return sorted(found)


def read_bounded(file: Path) -> bytes:
    _require_small(file.stat().st_size)
    return file.read_bytes()


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
