"""Make and compare folders."""

import os
from pathlib import Path

BUGGY = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
FIXED = "def add(a, b):\n    return a + b\n"
PYTEST = "python -m pytest -q --disable-plugin-autoload"


def plant(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def snapshot(folder):
    """Every path with its mode and bytes, or a link's target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            content = (
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            )
            found[str(path.relative_to(folder))] = path.lstat().st_mode, content
    return found
