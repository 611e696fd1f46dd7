"""Continuous integration: where it is defined, and which checks it runs."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from seatrial.audit.scaffold.facts import TASK_NAMES, Pipeline, Recipe, Task
from seatrial.audit.scaffold.tree import Node, Tree, within

_ACTIONS = re.compile(r"\.(?:github|forgejo|gitea)/workflows/[^/]+\.ya?ml")
_OTHERS = re.compile(
    r"\.gitlab-ci\.yml|\.circleci/config\.yml|\.travis\.yml|azure-pipelines\.yml|Jenkinsfile"
    r"|\.buildkite/pipeline\.yml|bitbucket-pipelines\.yml|\.?ci/(?:run|test|check)(?:\.sh)?"
)
_MAX_STEPS = 2000  # aliases can make a small file hold millions
_MAX_COMMAND = 160
# A line with a variable, a pipe or a redirection does not stand alone.
_SIMPLE = re.compile(r"""(?:[\w ./:=,@+\[\]-]|"[\w ./:=,*-]*"|'[\w ./:=,*-]*')+""", re.ASCII)
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run(?: --\S+)* |npx |uvx |python3? -m |bundle exec )*"
)
_SCRIPT = re.compile(r"(?:make|just|(?:npm|pnpm|yarn|bun)(?: run)?) (\S+)")
_PROGRAMS: dict[Task, str] = {
    "test": r"pytest|unittest|(?:cargo|go|dotnet|swift|mix|deno) test|cargo nextest|jest|vitest"
    r"|rspec|rake test|ctest|(?:\./)?(?:mvnw?|gradlew?)(?: -\S+)* (?:test|verify|check)",
    "lint": r"ruff check|flake8|pylint|eslint|cargo clippy|golangci-lint run|go vet|rubocop"
    r"|shellcheck|pre-commit run",
    "format": r"ruff format|black|prettier|cargo fmt|gofmt",
    "type_check": r"mypy|pyright|tsc|cargo check",
    "check": r"tox|nox",
}


def files(tree: Tree) -> list[str]:
    return [path for path in tree.files if _ACTIONS.fullmatch(path) or _OTHERS.fullmatch(path)]


def read(tree: Tree) -> Iterator[Pipeline]:
    """Workflows that neither a push nor a pull request starts are left out."""
    for path in files(tree):
        if _ACTIONS.fullmatch(path):
            on = (workflow := tree.data(path))["on"]
            if not {"push", "pull_request", "workflow_call"} & {*on.table, *on.texts}:
                continue
            steps = _action_steps(workflow)
        elif path in (".gitlab-ci.yml", ".travis.yml"):
            jobs = (tree.data(path), *tree.data(path).table.values())
            steps = (("", line) for job in jobs for line in job["script"].texts)
        else:
            steps = iter(())
        found = (r for step in islice(steps, _MAX_STEPS) for r in _recipes(path, *step))
        yield Pipeline(path, tuple(dict.fromkeys(found)))


def _action_steps(workflow: Node) -> Iterator[tuple[str, str]]:
    usual = "defaults.run.working-directory"
    for job in workflow["jobs"].table.values():
        for step in job["steps"].items:
            folder = step["working-directory"].text or job[usual].text or workflow[usual].text
            yield folder, step["run"].text


def _recipes(path: str, folder: str, script: str) -> Iterator[Recipe]:
    if (folder := posixpath.normpath(folder)).startswith(("/", "..")) or "$" in folder:
        return
    for line in script.replace("\\\n", " ").split("\n"):
        line = " ".join(line.split())
        if re.search(r"(?:^|[ ;(])(?:cd|pushd) |<<", line):
            return  # what follows runs elsewhere, or is no command
        if len(line) <= _MAX_COMMAND and _SIMPLE.fullmatch(line) and (found := _task(line)):
            yield Recipe(found[0], within("" if folder == "." else folder, line), path, found[1:])


def _task(line: str) -> tuple[Task, str] | None:
    """What the line does, and its mark."""
    bare = _LAUNCHER.sub("", line, count=1)
    if script := _SCRIPT.match(bare):
        tasks = (task for task, names in TASK_NAMES.items() if script[1] in names)
        task = next(tasks, None) if script[1] != "ci" else None
        return (task, script[0]) if task and task not in ("set_up", "run") else None
    for task, pattern in _PROGRAMS.items():
        if found := re.match(f"(?:{pattern})(?= |$)", bare):
            return task, found[0]
    return None
