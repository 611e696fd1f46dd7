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


CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
MEMBERS = [*"az0-][!^:/&é", "\\]", "\\-", "a-f", "z-a", "+-9", "[:digit:]", "[:upper:]", "[:no:]"]


def is_ignored(roles, path):
    parts = path.split("/")
    steps = (("/".join(parts[:n]), n < len(parts)) for n in range(1, len(parts) + 1))
    return any(roles.of(*step) is not Role.TRACKED for step in steps)


def unlike_git(work, cases):
    """Each case is the text of a `.gitignore`, and paths below it."""
    subprocess.run(["git", "init", "-q"], cwd=work, check=True)
    roles, texts = Roles(work, (), (), (), Guard(work, None), ask_git=False), {}
    for top, (text, paths) in enumerate(cases):
        (work / str(top)).mkdir()
        (work / str(top) / ".gitignore").write_bytes(text.encode())
        roles.enter(str(top))
        texts |= {f"{top}/{path}": text for path in paths}
    asked = ["git", "check-ignore", "--stdin", "-z"]
    said = subprocess.run(asked, cwd=work, input="\0".join(texts).encode(), capture_output=True)
    assert said.returncode == 0, "git ignores none of them"
    ignored = set(said.stdout.decode().split("\0"))
    return {
        path: text for path, text in texts.items() if is_ignored(roles, path) != (path in ignored)
    }


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_rules_hold_as_in_git(work, end):
    chance, cases = random.Random(end), []
    for _ in range(60):
        rules = chance.choices(RULES, k=chance.randint(1, 4))
        text = "".join(rule + ("\r\n" if "\r" in rule else end) for rule in rules)
        paths = ["/".join(chance.choices(NAMES, k=chance.randint(1, 3))) for _ in range(30)]
        cases.append((text, paths))
    assert not unlike_git(work, cases)


def test_a_space_before_the_last_slash_is_part_of_the_name(work):
    paths = ["a/x", "a /x", "a  /x", "a "]
    assert not unlike_git(work, [(rule, paths) for rule in ("a /", "a  /", "a\\ /", "a\\\\ /")])


def test_named_classes_hold_as_in_git(work):
    paths = [f"x{char}y" for char in (*map(chr, range(1, 128)), "é")]
    cases = [(f"x[{no}[:{name}:]]y", paths) for name in CLASSES.split() for no in ("", "!")]
    assert not unlike_git(work, cases)


def test_any_brackets_hold_as_in_git(work):
    chance, paths = random.Random(0), [*(f"x{c}y" for c in "abzZ05-][!^:/\\&é"), "d/xay", "xa]y"]
    inner = ("".join(chance.choices(MEMBERS, k=chance.randint(0, 4))) for _ in range(150))
    rules = ("x?y", "x??y", "x\\[y", "x*\n!x[^/]y", *(f"x[{members}]y" for members in inner))
    assert not unlike_git(work, [(rule, paths) for rule in rules])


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


def test_a_glob_takes_named_classes():
    assert list(globs(["[[:digit:]]*.sql"]).match_files(["a/1.sql", "d].sql"])) == ["a/1.sql"]


@pytest.mark.parametrize("glob", ["[z-a]", "[[:digits:]]"])
def test_a_glob_with_a_backward_range_or_an_unknown_class_is_refused(glob):
    with pytest.raises(SeatrialError, match="a glob is not valid"):
        globs([glob])
