"""The files of a new command-line program."""

import keyword
import re
import sys

from seatrial.audit.scaffold.documents import TEMPLATES

MAX_NAME = 30  # the templates' lines fit the formatter's width with a name up to this long

_PROGRAM = TEMPLATES / "program"
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
# A shell would run its own command instead, or the package would hide one that its tools need.
_RESERVED = frozenset({
    "alias", "bg", "bind", "case", "cd", "command", "declare", "do", "done", "echo", "esac", "eval",
    "exec", "exit", "export", "false", "fc", "fg", "fi", "function", "hash", "help", "history",
    "jobs", "kill", "let", "local", "printf", "read", "set", "shift", "source", "test", "then",
    "trap", "true", "type", "ulimit", "umask", "unset", "until", "wait",
    "activate", "attr", "attrs", "build", "conftest", "dist", "hatchling", "iniconfig",
    "jsonschema", "mypy", "packaging", "pathspec", "pip", "pluggy", "py", "pygments", "pytest",
    "python", "python3", "referencing", "ruff", "setuptools", "src", "tests",
})  # fmt: skip


def name_fault(name: str) -> str | None:
    """Why this cannot name at once a command, a distribution, a package and a skill."""
    if len(name) > MAX_NAME:
        return f"has {len(name):,} characters, and {MAX_NAME} is the most"
    if not _NAME.fullmatch(name):
        return "is not lower-case ASCII letters, digits and single hyphens, with a letter first"
    if keyword.iskeyword(name) or _package(name) in sys.stdlib_module_names:
        return "is taken by Python itself"
    return "is taken by the shell or by a development tool" if name in _RESERVED else None


def name_like(text: str) -> str:
    """A name without a fault."""
    name = "-".join(re.findall("[a-z0-9]+", text[:MAX_NAME].lower()))
    return next(each for each in (name, f"{name}-cli", "my-cli") if not name_fault(each))


def files(name: str) -> dict[str, str]:
    """By path. `name` must have no fault, so that it needs no quoting anywhere."""
    values = {"name": name, "package": _package(name), "variable": _package(name).upper()}
    found = {}
    for file in sorted(_PROGRAM.rglob("*.tmpl")):
        path = file.relative_to(_PROGRAM).as_posix().removesuffix(".tmpl")
        path = path.replace("dot-", ".").replace("src/package/", f"src/{values['package']}/")
        found[path] = re.sub(r"\{\{(\w+)\}\}", lambda m: values[m[1]], file.read_text("utf-8"))
    return found


def _package(name: str) -> str:
    return name.replace("-", "_")
