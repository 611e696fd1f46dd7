"""Everything that the harness says to a model, as Markdown files with `$name` placeholders."""

from functools import cache
from pathlib import Path
from string import Template


def prompt(name: str, /, **values: object) -> str:
    """Values are inserted once, so a `$` in one stays text."""
    return _template(name).substitute(values).strip()


@cache
def _template(name: str) -> Template:
    return Template((Path(__file__).parent / f"{name}.md").read_text(encoding="utf-8"))
