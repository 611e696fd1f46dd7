"""What a check's command line runs: its programs, its scripts and its Python modules.

This only widens what is protected. It never decides what may run; the sandbox does.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

from msgspec import Struct

_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|(ba|da|k|z)?sh|node|bun|tsx|ts-node|ruby|perl|php|lua|julia|Rscript"
    r"|source|\."
)
_PREFIXES = {"env", "time", "exec", "command", "nice", "timeout", "npx", "!", "{"}
_PREFIXES |= {"nohup", "stdbuf", "setsid", "xvfb-run"}
_PREFIXES |= {"if", "then", "elif", "else", "do", "while", "until"}
_LAUNCHERS = {"uv", "poetry", "pipenv", "pdm", "hatch", "coverage"}  # each followed by `run`
_OPTIONS_WITH_VALUE = {"-W", "-X", "-o"}
_OWN_OPTIONS_WITH_VALUE = {
    **dict.fromkeys(("node", "bun", "tsx", "ts-node"), ("-r", "--require", "--import", "--loader")),
    "ruby": ("-I", "-r"),
    "perl": ("-I",),
    "php": ("-d",),
}
_MODULE = re.compile(r"-[bBdEiIOPqsSuv]*m(.*)")  # Python's, alone or after other flags
_TEST_RUNNERS = {"pytest", "unittest", "jest", "vitest", "mocha", "bats", "rspec"}
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")
# Comments and line continuations. The group keeps quoted and escaped text, which holds neither.
_UNREAD = re.compile(r"""('[^']*'|"(?:[^"\\]|\\.)*"|\\[^\n])|\\\n|(?<![^\s;&|(])#[^\n]*""", re.S)
_EXPANDED = set("$*?`~")  # a word with one of these is not a path until the shell has run


class CommandLine(Struct):
    """Paths are as written, joined to the folder that a `cd` before them entered.

    `tests` are a test runner's arguments, only some of which are files.
    """

    programs: set[str] = set()
    scripts: set[str] = set()
    tests: set[str] = set()
    modules: set[str] = set()
    folders: set[str] = set()


def read_command(command: str) -> CommandLine:
    line = CommandLine(folders={"."})
    _read_into(line, _HERE.sub(".", command), PurePosixPath())
    line.scripts = {script for script in line.scripts if _EXPANDED.isdisjoint(script)}
    return line


def _read_into(line: CommandLine, command: str, folder: PurePosixPath) -> None:
    outer: list[PurePosixPath] = []  # a subshell's `cd` ends with it
    for words in _simple_commands(command):
        program, *rest = words
        name = PurePosixPath(program).name or program
        if program == "(":
            outer.append(folder)
        elif program == ")":
            folder = outer.pop() if outer else folder
        elif name == "cd" and rest:
            folder /= rest[-1] if rest[0].startswith("-") else rest[0]
            line.folders.add(str(folder))
        elif _INTERPRETER.fullmatch(name):
            _read_interpreter(line, name, rest, folder)
        elif "/" in program:
            line.scripts.add(str(folder / program))
        line.programs.add(name)
        runs_tests = "--test" in rest or (name, *rest[:1]) == ("go", "run")
        if runs_tests or not _TEST_RUNNERS.isdisjoint((name, *rest[:2])):
            line.tests.update(_test_files(rest, folder))


def _test_files(arguments: list[str], folder: PurePosixPath) -> Iterator[str]:
    """With doctests, the files that a runner is given are the code under test."""
    for before, word in pairwise(["", *arguments]):
        if before != "--cov" and "--doctest-modules" not in arguments:
            yield str(folder / word.partition("::")[0])
        if "unittest" in arguments:  # it takes `module.Class.test`
            parts = word.split(".")
            yield from (f"{folder}/{'/'.join(parts[: n + 1])}.py" for n in range(len(parts)))


def _read_interpreter(line: CommandLine, name: str, rest: list[str], folder: PurePosixPath) -> None:
    words = iter(rest)
    for word in words:
        if name.startswith("py") and (flag := _MODULE.fullmatch(word)):
            line.modules.add(module := flag[1] or next(words, ""))
            line.programs.add(module)
            return
        if name.endswith("sh") and re.fullmatch(r"-[a-z]*c", word):
            _read_into(line, next(words, ""), folder)
            return
        if word in ("-c", "-", "--test") or (word in ("-e", "-p") and not name.endswith("sh")):
            return
        valued = (*_OPTIONS_WITH_VALUE, *_OWN_OPTIONS_WITH_VALUE.get(name, ()))
        if word in valued or re.fullmatch(r"-[a-z]+o", word):
            next(words, None)
        elif not word.startswith("-"):
            line.scripts.add(str(folder / word))
            return


def _tokens(command: str) -> Iterator[str]:
    """Those before a quote that stays open, which in a here-document is no mistake."""
    read = _UNREAD.sub(lambda found: found[1] or "", command)
    lexer = shlex.shlex(read, posix=True, punctuation_chars=";&|()<>\n")
    # Its own comments would start inside a word, and take the line's end with them.
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    with suppress(ValueError):
        yield from lexer
    yield ";"


def _simple_commands(command: str) -> Iterator[list[str]]:
    tokens = _tokens(command)
    words: list[str] = []
    for token in tokens:
        if token and not token.strip(";&|()\n"):
            if words := _without_prefixes(words):
                yield words
            yield from ([bracket] for bracket in token if bracket in "()")
            words = []
        elif token == "<":
            continue  # what an interpreter reads on stdin is its script
        elif token and not token.strip("<>&"):
            next(tokens, None)  # a redirection's target
        else:
            words.append(token)


def _without_prefixes(words: list[str]) -> list[str]:
    """The command that `env`, `timeout`, `uv run` and their kin would start."""
    while words and re.fullmatch(r"\w+=.*", words[0], re.DOTALL):
        words = words[1:]
    # A relative path is a script of the workspace's, whatever it is called.
    first = re.sub(r"^/.*/", "", words[0]) if words else ""
    launched = first in _LAUNCHERS and words[1:2] == ["run"]
    if not launched and first not in _PREFIXES:
        return words
    rest = words[2:] if launched else words[1:]
    # Their options take values that look like commands, so a command that we know goes first.
    for index, word in enumerate(rest):
        if launched and (word == "-m" or word.endswith(".py")):
            return ["python", *rest[index:]]
        known = _INTERPRETER.fullmatch(word) or word in _TEST_RUNNERS or word.startswith("./")
        if known and word != "." and rest[index - 1 : index] != ["--with"]:
            return rest[index:]
        if word[:1].isalpha() and "=" not in word and not (index and rest[index - 1][:1] == "-"):
            return _without_prefixes(rest[index:])
    return [word for word in rest if word[:1] != "-" and not word[:1].isdigit()]
