"""Make, just and pre-commit, which run the tools of any language."""

import re
from collections.abc import Iterator

from seatrial.audit.scaffold.facts import TASK_NAMES, Recipe
from seatrial.audit.scaffold.tree import Folder

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
HOOKS = ".pre-commit-config.yaml"

_MAX_HOOKS = 200  # aliases can make a small file hold millions
_BODY = r"(?P<needs>.*)(?P<body>(?:\n(?:[ \t].*|(?=\n)))*)"
_TARGET = re.compile(r"^(?P<names>\w[\w ./-]*)::?(?![:=])(?![^\n#;]*=)" + _BODY, re.MULTILINE)
# One that needs an argument cannot be stated as a command.
_RECIPE = re.compile(
    r"""^@?(?P<names>\w[\w-]*)(?: +(?:\*\$?[\w-]+|[+*$]*[\w-]+=(?:"[^"\n]*"|'[^'\n]*'|\w+)))* *"""
    r":(?!=)" + _BODY,
    re.MULTILINE,
)
_DEFINE = re.compile(r"^define .*\n(?:(?!endef|define ).*\n)*endef", re.MULTILINE)
# `make install` mostly installs the product on the machine, which is no set-up.
_FETCHES = re.compile(
    r"\b(?:(?:pip3?|poetry|pdm|pipenv|npm|pnpm|yarn|bun|bundle) (?:install|ci)|uv sync|venv|go mod)"
)


def targets(folder: Folder) -> Iterator[tuple[Recipe, str]]:
    """Each with the text of its steps, and of the targets that it needs."""
    for program, files, pattern in (("just", JUSTFILES, _RECIPE), ("make", MAKEFILES, _TARGET)):
        if not (file := folder.first(*files)):
            continue
        rules = pattern.finditer(_DEFINE.sub("", folder.text(file)))
        found = {name: rule for rule in rules for name in rule["names"].split()}
        for task, names in TASK_NAMES.items():
            for name in (name for name in names if name in found):
                needed = [found[each] for each in found[name]["needs"].split() if each in found]
                steps = "\n".join(rule["body"] for rule in (found[name], *needed))
                if name != "install" or _FETCHES.search(steps):
                    yield folder.recipe(task, f"{program} {name}", file), steps
                    break


def hook_ids(folder: Folder) -> list[str]:
    repos = folder.data(HOOKS)["repos"].items[:_MAX_HOOKS]
    hooks = (hook for repo in repos for hook in repo["hooks"].items[:_MAX_HOOKS])
    return list(dict.fromkeys(hook["id"].text for hook in hooks))


def hooks(folder: Folder) -> Iterator[Recipe]:
    if ids := hook_ids(folder):
        yield folder.recipe("lint", "pre-commit run --all-files", HOOKS, "pre-commit")
    for name in ids:
        command = f"pre-commit run {name} --all-files"
        if name in ("ruff-format", "black", "prettier", "fmt", "go-fmt", "clang-format"):
            yield folder.recipe("format", command, HOOKS, "pre-commit")
        elif name in ("mypy", "pyright"):
            yield folder.recipe("type_check", command, HOOKS, "pre-commit")
