"""Python looks for a script's imports in its own folder first, so those are part of the script."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)[\w.]*[\s\\]+import\b|import[ \t]+([\w., \t]+))",
    re.MULTILINE,
)


def importable_beside(scripts: Iterable[Path]) -> list[Path]:
    """The modules that `scripts` would load from beside them, whether or not they exist yet."""
    todo = [(script.parent, script) for script in scripts if script.suffix == ".py"]
    found: dict[Path, None] = {}

    def add(folder: Path, names: Iterable[str]) -> None:
        for name in sorted(names):
            package = folder / name
            # A folder without `__init__.py` is a package too, but yields to the standard library.
            loads = name not in sys.stdlib_module_names or os.path.isfile(package / "__init__.py")
            own = sorted(package.rglob("*.py")) if loads and os.path.isdir(package) else []
            for file in (folder / f"{name}.py", package / "__init__.py", *own):
                if file not in found:
                    found[file] = None
                    todo.append((folder, file))

    for folder in {folder for folder, _ in todo}:
        add(folder, sys.stdlib_module_names)  # one such module imports many others
    while todo:
        folder, file = todo.pop()
        with suppress(OSError):
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            listed = (a or b for a, b in _IMPORT.findall(text))
            parts = (part.split() for names in listed for part in names.split(","))
            add(folder, {words[0].partition(".")[0] for words in parts if words} - {""})
    return sorted(found)
