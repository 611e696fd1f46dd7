"""Find the scripts that a hook's command names, and make it run their originals."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from seatrial.hooks.hook import Command, Hook
from seatrial.hooks.paths import mention
from seatrial.paths import real_path
from seatrial.workspace.commandline import read_command

_HOOKS_FOLDER = ".claude/hooks"
# Stands for the project while a command is read. Unlike its real path, it needs no quoting.
_ROOT = "/@project"
_PROJECT = r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR(?::?[-?](?:[^{}]|\{\w+\})*)?\}"
_TOP = r"\$\(git rev-parse --show-toplevel[^()]*\)"
_ROOTS = re.compile(rf"{_PROJECT}|{_TOP}")
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")
_PART = r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|\$\([^()]*\)|[^\s;&|()<>'"\\])"""
_WORD = re.compile(rf"(?:{_PART})+", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+""", re.DOTALL)
_SUBSTITUTION = re.compile(r"(?<=\$\()[^()]+(?=\))")
_SHELL_OPTION = re.compile(r"\b(?:ba|da|z)?sh\s+(?:-\w+\s+)*-[a-z]*c\s+\Z")
# Ways to name a script that a check's command line has no need to know.
_RUNS_NEXT = re.compile(
    r"\b(?:(?:jq|[gm]?awk|sed)\b[^;&|]*?\s-[a-z]*f|(?:deno|bun)\s+run(?:\s+-\S+)*|ts-node)\s+"
    r"([^\s;&|]+\.\w+['\"]?)"
)
_WRAPPER = re.compile(r"(?<![\w./-])(?:xargs(?:\s+-[InPLd]\s+\S+|\s+-\S+)*|nohup|setsid)\s")
# The alternatives of a `case` or a `[[ ]]` look like a pipeline of programs.
_PATTERNS = re.compile(r"\[\[.*?\]\]|(?:\bin|;;)\s+[^\s()|]+(?:\s*\|\s*[^\s()|]+)*\)")
# Any other missing file is a subcommand, inline code, or a program that the hook builds first.
_SCRIPT_NAME = re.compile(r"\.claude/[\w./-]+|[\w./-]+\.(?:py|(?:ba|z)?sh|[cm]?[jt]s|rb|pl|php)")


def scripts_of(hooks: Iterable[Hook], workspace: Path) -> tuple[Path, ...]:
    """The workspace's files that `hooks` run, and all of `.claude/hooks`. Absolute and sorted.

    A file that a command only reads or writes is left out, since the model may change it.
    """
    workspace = Path(os.path.abspath(workspace))
    handlers = [hook.handler for hook in hooks if isinstance(hook.handler, Command)]
    found = set(_hook_files(workspace)) if handlers else set()
    return tuple(sorted(filter(os.path.isfile, found.union(scripts_run_by(handlers, workspace)))))


def scripts_run_by(handlers: Iterable[Command], workspace: Path) -> tuple[Path, ...]:
    """Those of the files in `workspace`, which is absolute, that the commands name."""
    found: set[Path] = set()
    for handler in handlers:
        command = _portable(_as_line(handler), workspace)
        found.update(workspace / script for script in _scripts(command, workspace))
        for module in read_command(_plain(command)).modules - {""}:
            stem = module.replace(".", "/").lstrip("/")
            found.update(workspace / f"{stem}{end}.py" for end in ("", "/__init__", "/__main__"))
    return tuple(sorted(filter(os.path.isfile, found)))


def command_line(handler: Command, workspace: Path, stage: Path | None) -> list[str]:
    """What to execute in the stage, or in the workspace if there is none."""
    if handler.args is None:
        shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
        if stage is None:
            return [shell, "-c", handler.command]
        return [shell, "-c", _anchored(_portable(handler.command, workspace), workspace)]
    words = [handler.command, *handler.args]
    if stage:
        words = [mention(workspace).sub("${CLAUDE_PROJECT_DIR}", word) for word in words]
    scripts = _scripts(shlex.join(words), workspace) if stage else set()
    argv: list[str] = []
    for word in words:
        if stage and _SHELL_OPTION.search(" ".join([*argv, ""])):
            argv.append(_anchored(word, workspace))
        elif (script := _relative(".", _plain(word))) and script in scripts:
            argv.append(str(workspace / script))
        else:
            argv.append(re.sub(_PROJECT, lambda _: str(stage or workspace), word))
    return argv


def _as_line(handler: Command) -> str:
    return handler.command if handler.args is None else shlex.join([handler.command, *handler.args])


def _portable(command: str, workspace: Path) -> str:
    """`command` with `$CLAUDE_PROJECT_DIR` wherever it spells out the workspace."""

    def respell(part: re.Match[str]) -> str:
        variable = "${CLAUDE_PROJECT_DIR}"
        quoted = {"'": f"'\"{variable}\"'", '"': variable}.get(part[0][0], f'"{variable}"')
        return mention(workspace).sub(quoted, part[0])

    return _QUOTED.sub(respell, command)


def _plain(text: str) -> str:
    return _HERE.sub(".", _ROOTS.sub(_ROOT, text))


def _scripts(command: str, workspace: Path) -> set[str]:
    """Relative to the project. A missing script counts too, or the model could supply it."""
    plain = _PATTERNS.sub(";", _WRAPPER.sub(" ", _plain(command)))
    named = {_unquoted(word) for word in _RUNS_NEXT.findall(plain)}
    for text in (plain, *_SUBSTITUTION.findall(_plain(command))):
        named |= read_command(text).scripts
    inside = filter(None, (_relative(".", name) for name in named))
    return {s for s in inside if os.path.isfile(workspace / s) or _SCRIPT_NAME.fullmatch(s)}


def _anchored(command: str, workspace: Path) -> str:
    """`command` with each script replaced by the path of its original."""
    scripts = _scripts(command, workspace)
    folders = sorted(read_command(_plain(command)).folders, key=len, reverse=True)

    def anchor(found: re.Match[str]) -> str:
        word = found[0]
        if _SHELL_OPTION.search(found.string[: found.start()]) and word[0] == word[-1] in "'\"":
            inner = _unquoted(word)
            changed = _anchored(inner, workspace)
            return word if changed == inner else shlex.quote(changed)
        name = _unquoted(_plain(word))
        for folder in folders:
            if (script := _relative(folder, name)) and script in scripts:
                return shlex.quote(str(workspace / script))
        return _SUBSTITUTION.sub(lambda body: _WORD.sub(anchor, body[0]), word)

    return _WORD.sub(anchor, command)


def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:  # an open quote, which the shell will report
        return word


def _relative(folder: str, name: str) -> str | None:
    path = os.path.normpath(os.path.join(_ROOT, folder, name))
    return path.removeprefix(f"{_ROOT}/") if path.startswith(f"{_ROOT}/") else None


def _hook_files(workspace: Path) -> Iterator[Path]:
    """Without what running the hooks leaves there, which would void the trust in them.

    A linked folder counts if it lies in the workspace, where a pull or a run could change it.
    """
    top, tops = os.path.realpath(workspace), [workspace / _HOOKS_FOLDER]
    for parent, folders, files in chain.from_iterable(map(os.walk, tops)):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        yield from (Path(parent, name) for name in files if not name.endswith((".log", ".jsonl")))
        for link in filter(os.path.islink, (Path(parent, name) for name in folders)):
            real = real_path(link)
            if real.is_relative_to(top) and (own := workspace / real.relative_to(top)) not in tops:
                tops.append(own)
