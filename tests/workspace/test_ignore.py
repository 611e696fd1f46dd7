"""What the stage takes as ignored is what git does."""

import random
import subprocess

import pytest
from support.files import plant

from seatrial import SeatrialError
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Role, Roles
from seatrial.workspace.patterns import globs

NAMES = ["a", "b", "Icon", "a.py", ".k"]
RULES = [
    *("*", "!*/", "*/", "!*.py", "a", "a/", "/a", "a/*", "a/**", "!a/b", "!a/b/", "!a", "**/b"),
    *("b/", "!b/", "/*", "!/a", "!.k", "a/*/", "!a/**/", "a/**/*", "!a/**/*.py", "**/", "/", "!"),
    *("Icon\r", "Icon[\r]", "*.py ", "b/ ", " a", "[z-a]", "*.[Pp][Yy]", "a\\", "#a", ""),
]


def is_ignored(roles, path):
    parts = path.split("/")
    steps = (("/".join(parts[:n]), n < len(parts)) for n in range(1, len(parts) + 1))
    return any(roles.of(*step) is not Role.TRACKED for step in steps)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_rules_hold_as_in_git(work, end):
    subprocess.run(["git", "init", "-q"], cwd=work, check=True)
    chance = random.Random(end)
    expected = {}
    for top in map(str, range(60)):
        (work / top).mkdir()
        rules = chance.choices(RULES, k=chance.randint(1, 4))
        text = "".join(rule + ("\r\n" if "\r" in rule else end) for rule in rules)
        (work / top / ".gitignore").write_bytes(text.encode())
        for _ in range(30):
            expected["/".join([top, *chance.choices(NAMES, k=chance.randint(1, 3))])] = rules
    asked = ["git", "check-ignore", "--stdin"]
    said = subprocess.run(
        asked, cwd=work, input="\n".join(expected), text=True, capture_output=True
    )
    ignored = set(said.stdout.split())
    roles = Roles(work, (), (), (), Guard(work, None), ask_git=False)
    for top in range(60):
        roles.enter(str(top))
    assert ignored
    assert not {p: rules for p, rules in expected.items() if is_ignored(roles, p) != (p in ignored)}


@pytest.mark.parametrize("rules", [".gitignore", "app/.gitignore"])
def test_a_wanted_file_does_not_bring_its_ignored_folder_along(work, rules):
    plant(work, {".git/HEAD": "", "app/a": "", rules: "build/\n!*.txt\n"})
    roles = Roles(work / "app", ["build/x/out"], (), (), Guard(work / "app", None), ask_git=False)
    roles.enter("")
    assert not is_ignored(roles, "build/x/out")
    assert is_ignored(roles, "build/x/other.txt")


def test_a_repository_that_ignores_the_whole_workspace_has_no_say_in_it(work):
    plant(work, {".git/HEAD": "", "tmp/app/a": "", ".gitignore": "/tmp\n*.txt\n"})
    top = work / "tmp/app"
    assert not is_ignored(Roles(top, (), (), (), Guard(top, None), ask_git=False), "a.txt")


def test_a_glob_with_a_backward_range_is_refused():
    with pytest.raises(SeatrialError, match="a glob is not valid"):
        globs(["[z-a]"])
