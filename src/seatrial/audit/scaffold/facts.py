"""What is known of a repository."""

from typing import Literal, get_args

from msgspec import Struct

Task = Literal["set_up", "build", "test", "lint", "format", "type_check", "check", "run"]
TASKS: tuple[Task, ...] = get_args(Task)
EXPECTED: tuple[Task, ...] = ("set_up", "test", "lint", "format", "type_check")

# What projects call the scripts and targets for each task, the likeliest first.
TASK_NAMES: dict[Task, tuple[str, ...]] = {
    "set_up": ("setup", "bootstrap", "init", "deps", "install-dev", "develop", "install"),
    "build": ("build", "compile"),
    "test": ("test", "tests", "test:unit", "test-unit", "unit"),
    "lint": ("lint", "lint:check", "check:lint", "test:lint", "clippy", "vet", "codestyle"),
    "format": ("format", "fmt", "format:fix", "format:write", "fix:format", "prettier", "reformat"),
    "type_check": (
        *("typecheck", "type-check", "check-types", "check:types", "check:type", "test:types"),
        *("typing", "mypy", "tsc"),
    ),
    "check": ("check", "ci", "verify", "validate"),
    "run": ("dev", "start", "serve", "run"),
}


class Recipe(Struct, frozen=True):
    """A command to run at the top of the repository, and the file that is the evidence for it.

    A document that has all the `marks` already tells of this command, whatever its options.
    """

    task: Task
    command: str
    evidence: str
    marks: tuple[str, ...]


class Entry(Struct, frozen=True):
    """A way in: a program that gets installed, or what a library's users import."""

    kind: Literal["program", "library"]
    name: str
    target: str


class Part(Struct, frozen=True, kw_only=True):
    """What one manifest describes. `members` are the patterns of a workspace's folders."""

    manifest: str
    manager: str
    name: str = ""
    purpose: str = ""
    requires: str = ""
    recipes: tuple[Recipe, ...] = ()
    entries: tuple[Entry, ...] = ()
    members: tuple[str, ...] = ()


class Place(Struct, frozen=True):
    path: str
    holds: str


class Pipeline(Struct, frozen=True):
    """A file of CI, and those of its commands that make sense on any machine."""

    path: str
    recipes: tuple[Recipe, ...]


class Survey(Struct, frozen=True, kw_only=True):
    """`gaps` are sentences in Markdown, on what could not be read or found."""

    name: str
    purpose: str
    languages: tuple[str, ...]
    parts: tuple[Part, ...]
    recipes: tuple[Recipe, ...]
    layout: tuple[Place, ...]
    pipelines: tuple[Pipeline, ...]
    guides: tuple[str, ...]
    missing: tuple[Task, ...]
    gaps: tuple[str, ...]
