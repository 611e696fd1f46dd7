"""Finds the tool, and what it must be able to read in order to start in the sandbox."""

import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable
from seatrial.workspace.ignore import is_secret

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "package.json", "Gemfile", ".git")
_HEAD_BYTES = 1 << 16  # of a script or an import hook, whose paths come first
_QUOTED_PATH = re.compile(r"""["'](?:file://)?(/[^"'\n]+)["']""")


class Program(Struct, frozen=True, kw_only=True):
    """`typed` is the command as it was given, and `argv` the same with absolute paths.

    `files` are those that it names, the executable first.
    """

    typed: tuple[str, ...]
    argv: tuple[str, ...]
    files: tuple[Path, ...]
    path: tuple[str, ...]
    readable: tuple[Path, ...]
    env: dict[str, str]

    @property
    def line(self) -> str:
        return shlex.join(self.argv)

    def comes_from(self, folder: Path) -> bool:
        """Whether `folder` is the tool's own project, and not one that merely uses it."""
        for file in map(Path.resolve, self.files):
            installed = "node_modules" in file.parts or (file.parent.parent / "pyvenv.cfg").exists()
            if file.is_relative_to(folder) and not installed:
                return True
        if "-m" in self.typed[:-1]:
            top = self.typed[self.typed.index("-m") + 1].partition(".")[0]
            return any(os.path.exists(folder / each) for each in (top, f"{top}.py", f"src/{top}"))
        return self.files[0].name in _scripts(folder)

    def secrets(self, mounts: bool) -> Iterator[Path]:
        """Those at the top of the readable folders.

        Without mounts a folder with a hidden part cannot be listed, so Python could import nothing
        from it. Such a folder stays whole.
        """
        for folder in self.readable:
            with suppress(OSError):
                imported = any(folder.glob("*.py")) or any(folder.glob("*/__*__.py"))
                if mounts or not imported:
                    yield from (each for each in folder.iterdir() if is_secret(each.name))


def find_program(command: Sequence[str], also_readable: Sequence[Path] = ()) -> Program:
    if not (found := shutil.which(command[0])):
        name = printable(command[0])
        if os.path.isfile(command[0]) and os.sep in command[0]:
            raise SeatrialError("INVALID_ARGUMENT", f"`{name}` is not executable")
        raise SeatrialError("NOT_FOUND", f"there is no program `{name}`")
    executable = Path(os.path.abspath(found))
    argv, code = [str(executable)], [executable]
    imports = [Path(each).absolute() for each in _listed("PYTHONPATH")]
    for before, word in pairwise(command):
        top = word.partition(".")[0]
        if before == "-m" and (os.path.isdir(top) or os.path.isfile(f"{top}.py")):
            imports.insert(0, Path.cwd())
        elif os.path.isfile(word) or (os.sep in word and os.path.isdir(word)):
            word = os.path.abspath(word)
            code.append(Path(word))
        argv.append(word)
    programs = [executable, executable.resolve(), *_interpreter(executable)]
    homes = dict.fromkeys(each.parent.parent for each in programs)
    readable = [*code, *imports, *also_readable]
    readable += [folder for file in code for folder in _around(file.resolve())]
    readable += [folder for home in homes for folder in _editable(home)]
    # An environment's programs come first, as they would if it were activated.
    bins = [str(each.parent) for each in programs if (each.parent.parent / "pyvenv.cfg").is_file()]
    bins += [str(executable.parent)] * (executable.parent.name in ("bin", ".bin"))
    return Program(
        typed=tuple(command),
        argv=tuple(argv),
        files=tuple(code),
        path=tuple(dict.fromkeys((*bins, *os.get_exec_path()))),
        readable=tuple(dict.fromkeys(filter(_may_open, readable))),
        env={"PYTHONPATH": os.pathsep.join(map(str, imports))} if imports else {},
    )


def _scripts(project: Path) -> Iterator[str]:
    """The names of the commands that a project installs."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        yield from tomllib.loads(_head(project / "pyproject.toml"))["project"]["scripts"]
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        yield tomllib.loads(_head(project / "Cargo.toml"))["package"]["name"]
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        package = json.loads(_head(project / "package.json"))
        yield from package["bin"] if isinstance(package["bin"], dict) else [package["name"]]


def _listed(variable: str) -> list[str]:
    return list(filter(None, os.environ.get(variable, "").split(os.pathsep)))


def _head(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return os.fsdecode(opened.read(_HEAD_BYTES))
    return ""


def _interpreter(script: Path) -> list[Path]:
    line = _head(script).partition("\n")[0]
    with suppress(ValueError, IndexError):
        if line.startswith("#!"):
            words = shlex.split(line[2:])
            named = next(word for word in (*words[1:], "") if not word.startswith("-"))
            found = shutil.which(named) if os.path.basename(words[0]) == "env" else words[0]
            return [Path(found).absolute()] if found else []
    return []


def _around(file: Path) -> list[Path]:
    """The code that `file` may load: its packages, its project, or else its own folder."""
    if packages := [folder for folder in file.parents if folder.name == "node_modules"]:
        return packages[-1:]
    if file.parent.name == "bin" and (file.parent.parent / "pyvenv.cfg").is_file():
        return []  # the sandbox knows environments
    if file.is_file() and "\0" in _head(file):
        return [file]
    marked = (f for f in (file, *file.parents) if any((f / m).exists() for m in _PROJECT_MARKS))
    project = next(filter(_may_open, marked), file.parent)
    # Node also looks in the folders above, where a workspace keeps its shared packages.
    return [file, project, *(folder / "node_modules" for folder in project.parents)]


def _editable(environment: Path) -> Iterator[Path]:
    """The folders that an environment's editable installs point to."""
    for site in environment.glob("lib/python*/site-packages"):
        for file in site.glob("*.pth"):
            lines = _head(file).splitlines()
            yield from (Path(line.strip()) for line in lines if line.startswith("/"))
        for file in site.glob("*editable*.py"):
            yield from map(Path, _QUOTED_PATH.findall(_head(file)))
        for file in site.glob("*.dist-info/direct_url.json"):
            if re.search(r'"editable":\s*true', text := _head(file)):
                yield from (Path(unquote(path)) for path in _QUOTED_PATH.findall(text))


def _may_open(path: Path) -> bool:
    """Never the home folder, or one above it."""
    return os.path.exists(path) and not Path.home().resolve().is_relative_to(path.resolve())
