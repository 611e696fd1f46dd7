"""The files behind a check, which the model may read but not change."""

import configparser
import json
import os
import re
import sys
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from seatrial.workspace.commandline import read_command
from seatrial.workspace.patterns import Patterns, globs

# Protected where they exist at the start. The model may add tests of its own.
_TESTS = (
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "test.py", "tests.py"),
    *("test/", "tests/", "__tests__/", "spec/", "testdata/", "__snapshots__/"),
)
# Protected whether or not they exist: a test runner would read them unasked.
_RUNNER_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("sitecustomize.*", "usercustomize.*", "*.dist-info/", "*.egg-info/", "noxfile.py"),
    *("jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*", ".npmrc"),
    *(".cargo/config*", ".rspec", "phpunit.xml*"),
)
_FILES_OF_PROGRAM = {
    "make": ("Makefile", "makefile", "GNUmakefile", "*.mk"),
    "just": ("justfile", "Justfile", ".justfile"),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "flake8": (".flake8",),
    "eslint": ("eslint.config.*", ".eslintrc*", ".eslintignore"),
    "tsc": ("tsconfig*.json",),
}
# `python -m` looks in the current folder first, so a new module there can stand in for these.
_RUNNER_MODULES = frozenset(
    {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "xdist"}
    | sys.stdlib_module_names
)
# Files that hold a runner's settings among other things. Only those settings are protected.
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "package.json")
_NPM_KEYS = ("scripts", "jest", "mocha", "ava")
_ASKS_FOR_A_FILE = re.compile(r"\b(?:write|create|add|implement|generate|build)\b", re.IGNORECASE)


class Judge:
    """Which changes would let the model pass by editing what judges it.

    `commands` is `None` when no check runs code; then only `protect` applies. A script or module
    that the task asks to be written is the work itself, so it is not protected. `made` are the
    files that the run itself has put into the workspace, before it was resumed.
    """

    def __init__(
        self,
        workspace: Path,
        commands: Iterable[str] | None = None,
        protect: Iterable[str] = (),
        unprotect: Iterable[str] = (),
        task: str = "",
        made: Collection[str] = (),
    ) -> None:
        lines = [read_command(command) for command in commands or ()]
        self._workspace, self._made = workspace, made
        self._active = commands is not None
        self._programs = {"pytest"}.union(*(line.programs for line in lines))
        self._folders = {"."} | self._inside(folder for line in lines for folder in line.folders)
        self._modules = {
            module
            for line in lines
            for module in line.modules
            if module in _RUNNER_MODULES or not self._is_the_work(f"{module}.py", task)
        }
        self._lifted = self._globs(unprotect)
        self._existing = globs(_TESTS * self._active)
        defaults = [name for p in self._programs for name in _FILES_OF_PROGRAM.get(p, ())]
        self._defaults = globs((*_RUNNER_FILES, *defaults) * self._active)
        self._asked = self._globs(protect)
        self.scripts = {
            script
            for script in self._inside(script for line in lines for script in line.scripts)
            if not (self._lifted.match_file(script) or self._is_the_work(script, task))
        }
        tests = self._inside(test for line in lines for test in line.tests)
        self._named = {path for path in tests - set(made) if os.path.isfile(workspace / path)} | {
            os.path.normpath(f"{folder}/{module.replace('.', '/')}{ending}")
            for folder in self._folders
            for module in self._modules
            for ending in (".py", "/__main__.py")
        }
        self._named |= self.scripts
        self._named |= self._inside([os.path.realpath(workspace / path) for path in self._named])

    def follow(self, link: str) -> None:
        """If a link of the workspace is protected, so is what it leads to."""
        if self.forbids(link, b"", None) or self.forbids(f"{link}/x", b"", None):
            self._named |= self._inside([os.path.realpath(self._workspace / link)])

    def unmatched(self, patterns: Iterable[str], paths: list[str]) -> list[str]:
        """An exception, which starts with `!`, may well name a file that is yet to be written."""
        protecting = (pattern for pattern in patterns if not pattern.startswith("!"))
        return [p for p in protecting if not any(self._globs([p]).match_files(paths))]

    def forbids(self, path: str, before: bytes | None, after: bytes | None) -> bool:
        """`before` and `after` are the file's content, or `None` where there is no file."""
        if self._asked.match_file(path):
            return True
        if self._lifted.match_file(path):
            return False
        if not self._named.isdisjoint(map(str, (path, *PurePosixPath(path).parents[:-1]))):
            return True
        if not self._active:
            return False
        if self._defaults.match_file(path):
            return True
        if before is None and self._shadows_runner(path):
            return True
        if before is not None and self._existing.match_file(path):
            return True
        name = PurePosixPath(path).name
        return name in _SHARED_FILES and self._settings(name, before) != self._settings(name, after)

    def _is_the_work(self, path: str, task: str) -> bool:
        named = re.search(rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![\w/-])", task)
        was_there = (self._workspace / path).exists() and path not in self._made
        return bool(named and _ASKS_FOR_A_FILE.search(task)) and not was_there

    def _globs(self, patterns: Iterable[str]) -> Patterns:
        """A pattern may also be an absolute path into the workspace."""
        full = ((p, os.path.realpath(p) if p.startswith("/") else "") for p in patterns)
        top = f"{self._workspace}/"
        return globs(real[len(top) - 1 :] if real.startswith(top) else p for p, real in full)

    def _shadows_runner(self, path: str) -> bool:
        runners = _RUNNER_MODULES | {module.partition(".")[0] for module in self._modules}
        file = PurePosixPath(path)
        module = file.parent if file.name.startswith("__init__.") else file
        if module is file and file.suffix not in (".py", ".pyc", ".so", ""):  # "" may be a link
            return False
        return str(module.parent) in self._folders and module.name.split(".")[0] in runners

    def _settings(self, name: str, content: bytes | None) -> object:
        """The part of a shared file that steers a runner."""
        try:
            text = (content or b"").decode("utf-8-sig")
            if name == "pyproject.toml":
                tools = tomllib.loads(text).get("tool", {})
                return {key: tools[key] for key in self._programs if key in tools}
            if name == "package.json":
                package = json.loads(text or "{}")
                return {key: package[key] for key in _NPM_KEYS if key in package}
            parser = configparser.RawConfigParser()
            parser.read_string(text)
            sections = (s for s in parser.sections() if s.removeprefix("tool:") in self._programs)
            return {section: dict(parser[section]) for section in sections}
        except (ValueError, TypeError, RecursionError, configparser.Error):
            return content  # unreadable, so any change counts

    def _inside(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that lie in the workspace, relative to it."""
        full = (Path(os.path.normpath(self._workspace / path)) for path in paths)
        return {
            str(p.relative_to(self._workspace)) for p in full if p.is_relative_to(self._workspace)
        }
