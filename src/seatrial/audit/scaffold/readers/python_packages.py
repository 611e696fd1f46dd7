"""How a Python project's packages get installed, and how their programs are then run."""

import re
import shlex
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from seatrial.audit.scaffold.tree import Folder, Node, argument

_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?")
_FILES = r"(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt"
_USUAL = re.compile(r"(?<![a-z])(dev|develop|tests?|testing)(?![a-z])")


class Source(Struct, frozen=True):
    """A list of dependencies. `main` is installed without being asked for."""

    kind: Literal["main", "extra", "group", "file"]
    name: str


class Packages:
    def __init__(self, folder: Folder, project: str) -> None:
        self._folder, self._project = folder, _normal(project)
        self._toml = folder.data("pyproject.toml")
        self.manager, self.evidence = self._manager()
        self.prefix = ".venv/bin/" if self.manager == "pip" else f"{self.manager} run "
        self._lists = self._read()

    def source_of(self, package: str, chosen: Iterable[Source] = ()) -> Source | None:
        """The list that brings `package`: one that is installed anyway, else a developer's."""
        holders = [source for source in self._lists if package in self._names(source)]
        taken = list(chosen)
        return min(
            holders,
            key=lambda s: (s.kind != "main", s not in taken, not _USUAL.search(s.name)),
            default=None,
        )

    def set_up(self, chosen: list[Source], installable: bool) -> tuple[str, str]:
        """The command that installs the project with `chosen`, and its mark."""
        extras, groups, files = (
            [s.name for s in dict.fromkeys(chosen) if s.kind == kind]
            for kind in ("extra", "group", "file")
        )
        match self.manager:
            case "uv":
                return f"uv sync{_each('--extra', extras)}{_each('--group', groups)}", "uv sync"
            case "poetry":
                more = _each("--extras", extras) + _each("--with", groups)
                return f"poetry install{more}", "poetry install"
            case "pdm":
                return f"pdm install{_each('-G', extras + groups)}", "pdm install"
            case "pipenv":
                return "pipenv install --dev", "pipenv install"
        files = list(dict.fromkeys(filter(None, (self._folder.first("requirements.txt"), *files))))
        own = shlex.quote(f".[{','.join(extras)}]" if extras else ".")
        what = _each("-c", filter(None, [self._folder.first("constraints.txt")]))
        wanted = f" -e {own}" * installable + _each("--group", groups) + _each("-r", files)
        venv = "python3 -m venv" + " --upgrade-deps" * bool(groups)  # `--group` came in pip 25.1
        command = f"{venv} .venv && .venv/bin/pip install{what}{wanted}"
        return command if wanted else "", "pip install"

    def _manager(self) -> tuple[str, str]:
        locks = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
        if lock := self._folder.first(*locks):
            return locks[lock], lock
        for table in ("poetry", "uv", "pdm.dev-dependencies", "pdm.scripts"):
            if self._toml[f"tool.{table}"]:
                return table.partition(".")[0], "pyproject.toml"
        return self._folder.manager or "pip", ""

    def _read(self) -> dict[Source, list[str]]:
        toml, folder = self._toml, self._folder
        setup, pipfile = folder.data("setup.cfg").table, folder.data("Pipfile")
        main = toml["project.dependencies"].texts
        main += setup.get("options", Node())["install_requires"].texts
        main += [*pipfile["packages"].table, *pipfile["dev-packages"].table]
        for table in ("poetry.dependencies", "poetry.dev-dependencies"):
            main += toml[f"tool.{table}"].table
        main += toml["tool.uv.dev-dependencies"].texts
        for group in toml["tool.pdm.dev-dependencies"].table.values():
            main += group.texts
        lists = {Source("main", ""): main}
        extras = setup.get("options.extras_require", Node()).table
        for name, extra in (extras | toml["project.optional-dependencies"].table).items():
            lists[Source("extra", name)] = extra.texts
        default = toml["tool.uv.default-groups"].texts or ["dev"]
        for name, group in toml["dependency-groups"].table.items():
            included = [f":{each['include-group'].text}" for each in group.items if each.table]
            lists[Source("group", name)] = group.texts + included
            if self.manager == "pdm" or (self.manager == "uv" and {name, "all"} & {*default}):
                main.append(f":{name}")
        for name, group in toml["tool.poetry.group"].table.items():
            source = Source("group", name) if group["optional"].value else Source("main", "")
            lists.setdefault(source, []).extend(group["dependencies"].table)
        for file in folder.matching(_FILES) if self.manager == "pip" else ():
            lists[Source("file", file)] = Node(folder.text(file)).texts
        return lists

    def _names(self, start: Source) -> set[str]:
        """With those of the groups (`:name`) and of the project's own extras that it includes."""
        names, pending = set[str](), [start]
        for source in pending:
            for line in self._lists.get(source, ()):
                more = [Source("group", line[1:])] if line.startswith(":") else []
                if found := _NAME.match(line):
                    names.add(name := _normal(found[1]))
                    if name == self._project:
                        more = [Source("extra", e.strip()) for e in (found[2] or "").split(",")]
                pending += [each for each in more if each not in pending]
        return names


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _each(flag: str, values: Iterable[str]) -> str:
    return "".join(f" {flag} {argument(value)}" for value in values)
