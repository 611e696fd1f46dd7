"""The files of a repository, read without running anything."""

import configparser
import os
import posixpath
import re
import shlex
import tomllib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import yaml

from seatrial.audit.citations.trees import SECOND_HAND
from seatrial.audit.scaffold.facts import Recipe, Task
from seatrial.audit.scaffold.markup import code, plain
from seatrial.core import strict_json
from seatrial.core.text import shorten
from seatrial.folder.text import read_text
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles

MAX_FILES = 50_000  # the nearest to the top, which is where manifests are
_MAX_NESTING = 200  # of brackets in YAML, whose parser is quadratic in them


class Node:
    """A value from a manifest. What is absent, or of another type than was asked for, is empty."""

    def __init__(self, value: object = None) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, dotted: str) -> "Node":
        value = self.value
        for key in dotted.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return Node(value)

    @property
    def text(self) -> str:
        return self.value.strip() if isinstance(self.value, str) else ""

    @property
    def table(self) -> dict[str, "Node"]:
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return {key: Node(value) for key, value in pairs if isinstance(key, str)}

    @property
    def items(self) -> list["Node"]:
        return list(map(Node, self.value)) if isinstance(self.value, list) else []

    @property
    def texts(self) -> list[str]:
        """Those of a list, or the lines of a string."""
        found = [item.text for item in self.items] or self.text.split("\n")
        return [each.strip() for each in found if each.strip()]


class Tree:
    """What a clone would have, less links, secrets and vendored code, and with `pending` files."""

    def __init__(self, root: Path, pending: Mapping[str, str]) -> None:
        self.root, self._texts = root, dict(pending)
        self.gaps: list[str] = []
        self._parsed: dict[str, Node] = {}
        found = list(islice(self._walk(), MAX_FILES + 1)) if root.is_dir() else []
        if len(found) > MAX_FILES:
            self.gaps.append(f"Only the {MAX_FILES:,} files nearest to the top were looked at.")
        self.files = dict.fromkeys(sorted({*found[:MAX_FILES], *pending}))

    def text(self, path: str) -> str:
        if path in self.files and path not in self._texts:
            try:
                self._texts[path] = read_text(self.root / path, "replace")
            except (OSError, ValueError) as error:
                self._texts[path] = ""
                self._give_up(path, error)
        return self._texts.get(path, "")

    def data(self, path: str) -> Node:
        """Parsed as its name suggests. A broken file is empty, and is named among the gaps."""
        if path not in self._parsed:
            self._parsed[path] = self._parse(path)
        return self._parsed[path]

    def _parse(self, path: str) -> Node:
        if not (text := self.text(path)):
            return Node()
        try:
            value = _PARSERS.get(posixpath.splitext(path)[1], tomllib.loads)(text)
            if value is not None and not isinstance(value, dict):
                raise ValueError("it does not map keys to values")
        except (ValueError, RecursionError, yaml.YAMLError, configparser.Error) as error:
            self._give_up(path, error)
            return Node()
        return Node(value)

    def _give_up(self, path: str, error: Exception) -> None:
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            why = f"{error.problem} at line {error.problem_mark.line + 1}"
        elif isinstance(error, RecursionError):
            why = "it is nested too deeply"
        else:
            why = getattr(error, "strerror", None) or str(error)
        self.gaps.append(f"{code(path)} could not be read: {plain(shorten(why, 120))}.")

    def _walk(self) -> Iterator[str]:
        roles = Roles(self.root, (), (), (), Guard(self.root, None), ask_git=False)
        folders = deque([""])
        while folders:
            folder = folders.popleft()
            if os.path.isfile(self.root / folder / ".gitignore"):
                roles.enter(folder)
            try:
                entries = sorted(os.scandir(self.root / folder), key=lambda entry: entry.name)
            except OSError as error:
                self._give_up(f"{folder or '.'}/", error)
                continue
            for entry in entries:
                path = posixpath.join(folder, entry.name)
                if entry.is_symlink() or not entry.name.isprintable():
                    continue
                if entry.is_file() and roles.of(path, False) is Role.TRACKED:
                    yield path
                elif entry.is_dir() and _is_own(path) and roles.of(path, True) is Role.TRACKED:
                    folders.append(path)


class Folder:
    """One folder of a tree, for a reader.

    `automation` is the text of the scripts and of CI. `manager` is that of the workspace, for a
    folder that is a member of one.
    """

    def __init__(self, tree: Tree, path: str, automation: str, manager: str = "") -> None:
        self.tree, self.path, self._automation, self.manager = tree, path, automation, manager
        self._prefix = f"{path}/" if path else ""
        self.files = [
            f.removeprefix(self._prefix) for f in tree.files if f.startswith(self._prefix)
        ]

    def full(self, name: str) -> str:
        return self._prefix + name

    def first(self, *names: str) -> str:
        """The first of these files that is here, or nothing."""
        return next((name for name in names if self.full(name) in self.tree.files), "")

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, self.files))

    def text(self, name: str) -> str:
        return self.tree.text(self.full(name))

    def data(self, name: str) -> Node:
        return self.tree.data(self.full(name))

    def automates(self, pattern: str) -> bool:
        return re.search(pattern, self._automation) is not None

    def recipe(self, task: Task, command: str, evidence: str, mark: str = "") -> Recipe:
        marks = tuple(filter(None, (mark or command, self.path)))
        return Recipe(task, within(self.path, command), self.full(evidence), marks)


def within(folder: str, command: str) -> str:
    return f"(cd {argument(folder)} && {command})" if folder else command


def argument(path: str) -> str:
    """A path as one word of a command, which no program takes for an option."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _is_own(folder: str) -> bool:
    return posixpath.basename(folder) not in SECOND_HAND and not folder.endswith(".egg-info")


def _ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except AttributeError:  # how it fails on a line that continues a key without a value
        raise ValueError("an indented line follows a key that has no value") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _yaml(text: str) -> object:
    depth = 0
    for bracket in re.findall(r"[\[\]{}]", text):
        if (depth := max(0, depth + (1 if bracket in "[{" else -1))) > _MAX_NESTING:
            raise RecursionError
    return yaml.load(text, yaml.BaseLoader)  # only strings, lists and maps, whatever the tags


_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": strict_json.parse,
    ".cfg": _ini,
    ".ini": _ini,
    ".yml": _yaml,
    ".yaml": _yaml,
}
