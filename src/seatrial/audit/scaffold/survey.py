"""Gather what the readers find into one account of the repository."""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from seatrial.audit.scaffold import layout
from seatrial.audit.scaffold.facts import EXPECTED, TASKS, Part, Pipeline, Recipe, Survey
from seatrial.audit.scaffold.markup import code
from seatrial.audit.scaffold.readers import ci, go, node, python, runners, rust
from seatrial.audit.scaffold.tree import Folder, Tree
from seatrial.core.text import shorten

_READERS: tuple[tuple[tuple[str, ...], Callable[[Folder, str], Part | None]], ...] = (
    (python.MANIFESTS, python.read),
    (rust.MANIFESTS, rust.read),
    (go.MANIFESTS, go.read),
    (node.MANIFESTS, node.read),
)
_UNKNOWN = r"pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|Gemfile|composer\.json|mix\.exs"
_UNKNOWN += r"|[^/]+\.(sln|csproj)|Package\.swift|meson\.build|deno\.jsonc?|Taskfile\.ya?ml"
_GUIDES = (
    r"(?i)(docs?/)?(readme|architecture|design|development|hacking|code[_-]of[_-]conduct|security"
    r"|changelog|changes|history)(\.md|\.rst|\.txt)?"
)
_MAX_DEPTH = 2  # of a manifest's folder, as in `services/api`
_MAX_PARTS = 8  # more would bury the commands that matter
_MAX_MANIFESTS = 200
MAX_PURPOSE = 300
MAX_NAME = 100


def survey(tree: Tree) -> Survey:
    scripts = (*ci.files(tree), *runners.MAKEFILES, *runners.JUSTFILES, runners.HOOKS, "tox.ini")
    top = Folder(tree, "", automation := "\n".join(map(tree.text, scripts)))
    found = list(_parts(tree, automation))
    parts = [part for part, is_member in found if not is_member]
    if left := parts[_MAX_PARTS:]:
        tree.gaps.append(
            f"{len(left)} more projects, from {code(left[0].manifest)} on, are left out."
        )
    parts = parts[:_MAX_PARTS]
    tree.gaps += [f"{code(file)} is of a kind that is not read." for file in top.matching(_UNKNOWN)]
    pipelines = tuple(ci.read(tree))
    recipes = _recipes(top, parts, pipelines, [part for part, is_member in found if is_member])
    own = [part for part in parts if "/" not in part.manifest]
    purpose = next((part.purpose for part in own if part.purpose), "") or layout.readme_purpose(top)
    purposes = {
        posixpath.dirname(p.manifest): shorten(p.purpose, 100) for p, _ in found if p.purpose
    }
    return Survey(
        name=shorten(next((p.name for p in own if p.name), tree.root.name or "project"), MAX_NAME),
        purpose=_sentences(purpose),
        languages=tuple(layout.languages(tree.files)),
        parts=tuple(parts),
        recipes=tuple(sorted(recipes, key=lambda recipe: TASKS.index(recipe.task))),
        layout=tuple(layout.places(tree, purposes)),
        pipelines=pipelines,
        guides=tuple(top.matching(_GUIDES)),
        missing=tuple(task for task in EXPECTED if all(r.task != task for r in recipes)),
        gaps=tuple(dict.fromkeys(tree.gaps)),
    )


def _parts(tree: Tree, automation: str) -> Iterator[tuple[Part, bool]]:
    """From the top down, each with whether a workspace above it already speaks for it."""
    names = {name for manifests, _ in _READERS for name in manifests}
    paths = {posixpath.dirname(file) for file in tree.files if posixpath.basename(file) in names}
    members: dict[tuple[str, ...], dict[str, str]] = {manifests: {} for manifests, _ in _READERS}
    for path in sorted(filter(_may_be_part, paths), key=lambda p: (p.count("/"), p))[
        :_MAX_MANIFESTS
    ]:
        for manifests, read in _READERS:
            managers = (
                m for pattern, m in members[manifests].items() if fnmatchcase(path, pattern)
            )
            folder = Folder(tree, path, automation, next(managers, ""))
            if (manifest := folder.first(*manifests)) and (part := read(folder, manifest)):
                for pattern in part.members:
                    members[manifests][posixpath.normpath(folder.full(pattern))] = part.manager
                yield part, bool(folder.manager)


def _may_be_part(path: str) -> bool:
    folders = path.split("/")
    return len(folders) <= _MAX_DEPTH and not any(
        f in layout.ASIDE or f[:1] == "." for f in folders
    )


def _recipes(
    top: Folder, parts: list[Part], pipelines: tuple[Pipeline, ...], members: list[Part]
) -> list[Recipe]:
    """A target stands in for the commands that it runs. The other sources only fill gaps."""
    targets = list(runners.targets(top))
    recipes = [recipe for recipe, _ in targets]
    for recipe in (recipe for part in parts for recipe in part.recipes):
        steps = "\n".join(text for target, text in targets if target.task == recipe.task)
        if not is_told(recipe.marks, steps):
            recipes.append(recipe)
    in_ci = [recipe for pipeline in pipelines for recipe in pipeline.recipes]
    in_members = [r for part in members[:_MAX_PARTS] for r in part.recipes if r.task != "set_up"]
    for task in TASKS:
        hooked = [recipe for recipe in runners.hooks(top) if recipe.task == task]
        if not any(recipe.task == task for recipe in recipes):
            recipes += hooked or [recipe for recipe in in_ci if recipe.task == task][:1]
        elif task == "lint":
            recipes += hooked
        if task in EXPECTED and not any(recipe.task == task for recipe in recipes):
            recipes += [recipe for recipe in in_members if recipe.task == task]
    for script in top.matching(r"\.?ci/(run|check)(\.sh)?"):
        recipes += [top.recipe("check", script, script)] if top.text(script)[:2] == "#!" else []
    return recipes


def is_told(marks: tuple[str, ...], text: str) -> bool:
    """Whether `text` has each mark, as whole words."""
    return all(re.search(rf"(?<![\w-]){re.escape(m)}(?:(?<=/)|(?![\w:-]))", text) for m in marks)


def _sentences(text: str) -> str:
    """As many whole ones as fit."""
    short = shorten(text, MAX_PURPOSE)
    return short[: short.rfind(". ") + 1] or short if short.endswith("…") else short
