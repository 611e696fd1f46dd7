"""What a check's command line runs: its programs, its scripts and its Python modules.

This only widens what is protected. It never decides what may run; the sandbox does.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|(ba|da|z)?sh|node|bun|tsx|ruby|perl|php|source|\.")
_PREFIXES = {"env", "time", "exec", "command", "nice", "timeout", "npx", "!", "{"}
_PREFIXES |= {"if", "then", "else", "do", "while", "until"}
_LAUNCHERS = {"uv", "poetry", "pipenv", "pdm", "hatch", "coverage"}  # each followed by `run`
_OPTIONS_WITH_VALUE = {"-W", "-X", "-o"}


class CommandLine(Struct):
    """Paths are as written, joined to the folder that a `cd` before them entered."""

    programs: set[str] = set()
    scripts: set[str] = set()
    modules: set[str] = set()
    folders: set[str] = set()


def read_command(command: str) -> CommandLine:
    line = CommandLine(folders={"."})
    _read_into(line, command, PurePosixPath())
    return line


def _read_into(line: CommandLine, command: str, folder: PurePosixPath) -> None:
    for words in _simple_commands(command):
        program, *rest = words
        name = PurePosixPath(program).name or program
        line.programs.add(name)
        if name == "cd" and rest:
            folder /= rest[0]
            line.folders.add(str(folder))
        elif _INTERPRETER.fullmatch(name):
            _read_interpreter(line, name, rest, folder)
        elif "/" in program:
            line.scripts.add(str(folder / program))


def _read_interpreter(line: CommandLine, name: str, rest: list[str], folder: PurePosixPath) -> None:
    words = iter(rest)
    for word in words:
        if word == "-m":
            line.modules.add(module := next(words, ""))
            line.programs.add(module)
            return
        if name.endswith("sh") and re.fullmatch(r"-[a-z]*c", word):
            _read_into(line, next(words, ""), folder)
            return
        if word in ("-c", "-", "--test") or (word in ("-e", "-p") and not name.endswith("sh")):
            return
        if word in _OPTIONS_WITH_VALUE or re.fullmatch(r"-[a-z]+o", word):
            next(words, None)
        elif not word.startswith("-"):
            line.scripts.add(str(folder / word))
            return


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = iter([*lexer, ";"])
    except ValueError:  # an open quote, which the shell will report
        return
    words: list[str] = []
    for token in tokens:
        if token and not token.strip(";&|()\n"):
            if words := _without_prefixes(words):
                yield words
            words = []
        elif token and not token.strip("<>&"):
            next(tokens, None)  # a redirection's target
        else:
            words.append(token)


def _without_prefixes(words: list[str]) -> list[str]:
    while words:
        if words[0] in _LAUNCHERS and words[1:2] == ["run"]:
            words = words[2:]
            if words and (words[0] == "-m" or words[0].endswith(".py")):
                words = ["python", *words]
        elif words[0] in _PREFIXES or re.fullmatch(r"\w+=.*|-.*|[\d.]+[smh]?(?<!\.)", words[0]):
            words = words[1:]
        else:
            break
    return words
