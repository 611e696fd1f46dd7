"""Python: pyproject.toml, setup.cfg, setup.py, Pipfile and requirements files."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator

from msgspec import Struct

from seatrial.audit.scaffold.facts import Entry, Part, Recipe, Task
from seatrial.audit.scaffold.markup import code, listed
from seatrial.audit.scaffold.readers import runners
from seatrial.audit.scaffold.readers.python_packages import Packages, Source
from seatrial.audit.scaffold.tree import Folder, Node, argument

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt")

_TEST_FILE = r"(?:.*/)?(?:test[^/]*|[^/]*_test)\.py"
_NOT_SHIPPED = {"tests", "test", "testing", "docs", "examples", "benchmarks", "scripts", "extras"}
_SAMPLED_TESTS = 20
_IMPORTING = ("pytest", "mypy", "pylint", "import-linter")  # work only in the project's environment


class _Tool(Struct, frozen=True):
    """`table` is its name under `[tool]` and in setup.cfg. `{code}` stands for the packages."""

    task: Task
    package: str
    command: str
    table: str
    files: tuple[str, ...] = ()


_TOOLS = (
    _Tool("test", "pytest", "pytest", "pytest", ("pytest.ini", "conftest.py", "tests/conftest.py")),
    _Tool("lint", "ruff", "ruff check .", "ruff", ("ruff.toml", ".ruff.toml")),
    _Tool("lint", "flake8", "flake8 {code}", "flake8", (".flake8",)),
    _Tool("lint", "pylint", "pylint {code}", "pylint", (".pylintrc", "pylintrc")),
    _Tool("lint", "import-linter", "lint-imports", "importlinter", (".importlinter",)),
    _Tool("format", "ruff", "ruff format .", "ruff.format"),
    _Tool("format", "black", "black .", "black"),
    _Tool("format", "isort", "isort .", "isort", (".isort.cfg",)),
    _Tool("type_check", "mypy", "mypy {code}", "mypy", ("mypy.ini", ".mypy.ini")),
    _Tool("type_check", "pyright", "pyright", "pyright", ("pyrightconfig.json",)),
    _Tool("type_check", "ty", "ty check", "ty", ("ty.toml",)),
    _Tool("check", "tox", "tox", "tox", ("tox.toml",)),
    _Tool("check", "nox", "nox", "nox", ("noxfile.py",)),
)


def read(folder: Folder, manifest: str) -> Part | None:
    if not folder.matching(r".*\.pyi?") and not folder.data("pyproject.toml")["project"]:
        return None
    toml, setup, call = folder.data("pyproject.toml"), folder.data("setup.cfg"), _setup(folder)
    about = (toml["project"], toml["tool.poetry"], setup["metadata"], setup["options"], call)

    def said(*keys: str) -> str:
        return next((each[key].text for each in about for key in keys if each[key].text), "")

    packages = Packages(folder, said("name"))
    recipes, chosen = _recipes(folder, packages, manifest)
    installable = bool(said("name") or folder.first("setup.py"))
    command, mark = packages.set_up(chosen, installable)
    if command:
        recipes.insert(0, folder.recipe("set_up", command, packages.evidence or manifest, mark))
    version = said("requires-python", "python_requires", "dependencies.python")
    return Part(
        manifest=folder.full(manifest),
        manager=packages.manager,
        name=said("name"),
        purpose=said("description"),
        requires=version and f"Python {version}",
        recipes=tuple(recipes),
        entries=tuple(_entries(folder, toml, setup, call, installable)),
        members=tuple(toml["tool.uv.workspace.members"].texts),
    )


def _recipes(
    folder: Folder, packages: Packages, manifest: str
) -> tuple[list[Recipe], list[Source]]:
    """The commands, and the lists of dependencies that bring their programs."""
    recipes, chosen, absent = list[Recipe](), list[Source](), list[str]()
    hooked = {name.partition("-")[0] for name in runners.hook_ids(folder)}
    # A table often outlives its tool, so one that is not installed yields to one that is.
    for tool in sorted(_TOOLS, key=lambda tool: packages.source_of(tool.package) is None):
        source = packages.source_of(tool.package, chosen)
        if not (evidence := _evidence(folder, tool, source, manifest)):
            continue
        if source:
            chosen.append(source)
        elif tool.package in hooked:
            continue  # pre-commit installs it, and has a recipe of its own
        elif any(r.task == tool.task for r in recipes) and not folder.automates(tool.package):
            continue
        else:
            absent.append(tool.package)
        command = tool.command.format(code=_targets(folder, tool)).strip()
        mark = tool.command.removesuffix(" .").removesuffix(" {code}")
        prefix = packages.prefix if source or tool.package in _IMPORTING else ""
        recipes.append(folder.recipe(tool.task, prefix + command, evidence, mark))
    if not any(recipe.task == "test" for recipe in recipes):
        recipes += _without_pytest(folder, f"{packages.prefix}python")
    if absent and not folder.manager:
        which = listed([code(name) for name in dict.fromkeys(absent)])
        said = (
            f"{which}: in use, but in no list of dependencies beside {code(folder.full(manifest))}"
        )
        folder.tree.gaps.append(f"{said}, so the set-up may not be enough.")
    return recipes, chosen


def _evidence(folder: Folder, tool: _Tool, source: Source | None, manifest: str) -> str:
    """The file that configures the tool, else the one that installs it for developers."""
    toml = folder.data("pyproject.toml")
    if toml[f"tool.{tool.table}"]:
        return "pyproject.toml"
    if found := folder.first(*tool.files):
        return found
    for file in ("setup.cfg", "tox.ini"):
        if {tool.table, f"tool:{tool.table}"} & folder.data(file).table.keys():
            return file
    if tool.table == "ruff.format":  # many who lint with ruff format with something else
        file = folder.first("ruff.toml", ".ruff.toml")
        if file and folder.data(file)["format"]:
            return file
        return manifest if source and folder.automates(r"ruff[ -]format") else ""
    if tool.task == "test" and not folder.matching(_TEST_FILE):
        return ""
    if source is None or (source.kind == "file" and _is_indirect(folder, source.name, tool)):
        return ""
    return source.name if source.kind == "file" else manifest


def _is_indirect(folder: Folder, file: str, tool: _Tool) -> bool:
    """A compiled list says `# via other` below what only another package needs."""
    pattern = rf"(?im)^{tool.package}==.*\n(?: +--hash.*\n)* +# via [a-z]"
    return re.search(pattern, folder.text(file)) is not None


def _without_pytest(folder: Folder, python: str) -> Iterator[Recipe]:
    tests = folder.matching(_TEST_FILE)[:_SAMPLED_TESTS]
    if tests and "django" in folder.text("manage.py"):
        yield folder.recipe("test", f"{python} manage.py test", "manage.py", "manage.py test")
    elif found := [file for file in tests if "unittest.TestCase" in folder.text(file)]:
        top = posixpath.dirname(min(found, key=lambda file: file.count("/")))
        start = "" if not top or folder.first(f"{top}/__init__.py") else f" -s {argument(top)}"
        yield folder.recipe("test", f"{python} -m unittest discover{start}", found[0], "unittest")


def _targets(folder: Folder, tool: _Tool) -> str:
    if tool.package == "mypy":
        settings = [folder.data("pyproject.toml")["tool.mypy"]]
        settings += [folder.data(file)["mypy"] for file in (*tool.files, "setup.cfg")]
        if any(each[key] for each in settings for key in ("files", "packages", "modules")):
            return ""
    return " ".join(map(argument, _packages(folder))) or "."


def _packages(folder: Folder) -> list[str]:
    found = map(posixpath.dirname, folder.matching(r"(?:src/|lib/)?\w+/__init__\.py"))
    return [each for each in found if posixpath.basename(each) not in _NOT_SHIPPED]


def _entries(
    folder: Folder, toml: Node, setup: Node, call: Node, installable: bool
) -> Iterator[Entry]:
    scripts = toml["project.scripts"].table | toml["tool.poetry.scripts"].table
    programs = {name: target.text for name, target in scripts.items()}
    for points in (setup.table.get("options.entry_points", Node()), call["entry_points"]):
        for line in points["console_scripts"].texts:
            name, _, target = line.partition("=")
            programs[name.strip()] = target.strip()
    yield from (Entry("program", name, target) for name, target in programs.items() if target)
    for package in _packages(folder):
        name = posixpath.basename(package)
        if not programs and (main := folder.first(f"{package}/__main__.py")):
            yield Entry("program", f"python -m {name}", folder.full(main))
        if installable:
            yield Entry("library", name, folder.full(f"{package}/"))


def _setup(folder: Folder) -> Node:
    """The literal arguments of `setup(...)`, read from the syntax tree."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(folder.text("setup.py"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        folder.tree.gaps.append(f"{code(folder.full('setup.py'))} could not be read as Python 3.")
        return Node()
    values = {}
    for node in ast.walk(module):
        match node:
            case ast.Call(func=ast.Name(id="setup") | ast.Attribute(attr="setup")):
                for keyword in node.keywords:
                    try:
                        values[keyword.arg] = ast.literal_eval(keyword.value)
                    except (ValueError, TypeError):
                        continue  # only running it would tell
    return Node(values)
