"""Put a survey into words. The templates hold the prose, and the survey gives the lists."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import Template

from msgspec import Struct

from seatrial.audit.scaffold.facts import Recipe, Survey, Task
from seatrial.audit.scaffold.markup import code, listed, plain
from seatrial.core.frontmatter import quoted
from seatrial.core.text import printable, shorten

TEMPLATES = Path(__file__).parent / "templates"
LABELS: dict[Task, str] = {
    "set_up": "Set up",
    "build": "Build",
    "test": "Test",
    "lint": "Lint",
    "format": "Format",
    "type_check": "Check types",
    "check": "Check",
    "run": "Run",
}
_CHECKS: tuple[Task, ...] = ("format", "lint", "type_check", "test", "check")
_MAX_ITEMS = 12  # of entry points, of CI's files, and of the commands in one
_MAX_WORD = 200


class Document(Struct, frozen=True):
    """`facts` are those of its lines that are worth adding to a file that lacks their marks."""

    text: str
    facts: dict[str, tuple[str, ...]]


def render(template: str, survey: Survey, agents: str, skill: str, skill_path: str) -> Document:
    """`agents` is the name that AGENTS.md has here. A section with nothing to say is left out."""
    recipes = survey.recipes
    checks = [recipe for task in _CHECKS for recipe in recipes if recipe.task == task]
    set_up = [recipe for recipe in recipes if recipe.task in ("set_up", "build")]
    lists: dict[str, dict[str, tuple[str, ...]]] = {
        "commands": _commands(recipes, cited=True),
        "set_up": _commands(set_up),
        "checks": _commands(checks),
        "steps": _commands(set_up + checks),
        "entries": _entries(survey),
        "layout": {f"- {code(p.path)}: {plain(p.holds)}": (p.path,) for p in survey.layout},
        "ci": _pipelines(survey),
    }
    values = {key: "\n".join(lines) for key, lines in lists.items()} | {
        "name": plain(survey.name),
        "purpose": plain(survey.purpose),
        "stack": _stack(survey),
        "guides": "\n".join(f"- [{plain(path)}]({path})" for path in survey.guides),
        "gaps": "\n".join(f"- {gap}" for gap in gaps(survey)),
        "agents": agents,
        "skill": quoted(skill),
        "skill_path": skill_path,
        "description": quoted(_description(survey)),
    }
    source = (TEMPLATES / "documents" / f"{template}.tmpl").read_text(encoding="utf-8")
    first, *sections = map(Template, re.split(r"(?m)^(?=## )", source))
    kept = [each for each in sections if values[each.get_identifiers()[-1]]]
    text = "".join(each.substitute(values) for each in (first, *kept))
    facts = {line: marks for lines in lists.values() for line, marks in lines.items() if marks}
    facts[f"@{agents}"] = (f"@{agents}",)
    return Document(re.sub(r"\n{3,}", "\n\n", text).rstrip() + "\n", facts)


def gaps(survey: Survey) -> list[str]:
    """Sentences on what was not found."""
    found = list(survey.gaps)
    if survey.missing:
        tasks = listed([LABELS[task].lower() for task in survey.missing], "or")
        found.append(f"No command was found to {tasks}.")
    if not survey.purpose:
        found.append("No manifest or README says what the project is for.")
    if not survey.pipelines:
        found.append("No continuous integration was found.")
    return found


def _commands(recipes: Iterable[Recipe], cited: bool = False) -> dict[str, tuple[str, ...]]:
    lines = {}
    for recipe in recipes:
        source = f" (from {code(recipe.evidence)})" if cited else ""
        lines[f"- {LABELS[recipe.task]}: {code(recipe.command)}{source}"] = recipe.marks
    return lines


def _entries(survey: Survey) -> dict[str, tuple[str, ...]]:
    lines: dict[str, tuple[str, ...]] = {}
    for entry in [entry for part in survey.parts for entry in part.entries][:_MAX_ITEMS]:
        name, target = (code(shorten(each, _MAX_WORD)) for each in (entry.name, entry.target))
        where = "starts at" if entry.kind == "program" else "is in"
        lines[f"- The {entry.kind} {name} {where} {target}."] = (name.strip("` "),)
    return lines


def _pipelines(survey: Survey) -> dict[str, tuple[str, ...]]:
    lines: dict[str, tuple[str, ...]] = {}
    for pipeline in sorted(survey.pipelines, key=lambda each: not each.recipes)[:_MAX_ITEMS]:
        commands = [code(recipe.command) for recipe in pipeline.recipes[:_MAX_ITEMS]]
        runs = f", whose steps include {listed(commands)}" if commands else ""
        lines[f"- {code(pipeline.path)}{runs}"] = (pipeline.path,) if commands else ()
    return lines


def _stack(survey: Survey) -> str:
    managers = [code(name) for name in dict.fromkeys(part.manager for part in survey.parts)]
    needs = dict.fromkeys(shorten(part.requires, 60) for part in survey.parts if part.requires)
    versions = [f"{name} {code(rest)}" for name, _, rest in (n.partition(" ") for n in needs)]
    sentences = (
        ("It is written in {}.", list(survey.languages)),
        ("It needs {}.", versions),
        ("Its dependencies are installed with {}.", managers),
    )
    return " ".join(form.format(listed(items)) for form, items in sentences if items)


def _description(survey: Survey) -> str:
    """Some tools end the frontmatter at any `---`, and some refuse angle brackets."""
    about = f" ({survey.purpose.rstrip('.')})" if survey.purpose else ""
    text = f"How to work on {survey.name}{about}. Use when changing, testing or reviewing its code."
    text = re.sub(r"-{3,}", "--", re.sub(r"[<>`]", "", text))
    return shorten(printable(text), 1000)
