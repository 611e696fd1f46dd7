"""The commands and files that a caller names, as the calls of tools that rules are written for."""

import os
import shlex
from collections.abc import Iterator

from seatrial.commands.options import Parameters
from seatrial.commands.table import Command
from seatrial.core.permissions import Act
from seatrial.core.permissions.policy import Target

_RUN = ("check", "advise")
_AUDITED = ("data", "write", "destructive", "takes_path")
_READ = ("image", "examples", "script", "seed")
_WRITTEN = ("dir", "output", "junit", "report")


def acts_of(command: Command, given: Parameters) -> Iterator[tuple[str, Act]]:
    """Each with its deed in words. All are `contained`, so only a restriction stops one."""
    lines = _values(given, _RUN)
    if program := shlex.join(getattr(given, "command", ())):
        lines.append(program)
        for line in _values(given, _AUDITED):  # which may or may not repeat the program
            lines += (f"{program} {line}", line)
    for line in lines:
        yield f"run `{line}`", Act("Bash", {"command": line}, command=line, contained=True)
    for path in (each for named in _values(given, _READ) for each in _within(named)):
        act = Act("Read", {"file_path": path}, reads=_at(path), read_only=True, contained=True)
        yield f"read `{path}`", act
    for path in _values(given, _WRITTEN if command.writes else ()):
        yield f"write `{path}`", Act("Write", {"file_path": path}, writes=_at(path), contained=True)


def _values(given: Parameters, keys: tuple[str, ...]) -> list[str]:
    found = filter(None, (getattr(given, key, None) for key in keys))
    return [each for value in found for each in ((value,) if isinstance(value, str) else value)]


def _within(path: str) -> Iterator[str]:
    yield path
    for folder, _, files in os.walk(path):
        yield from (os.path.join(folder, name) for name in files)


def _at(path: str) -> tuple[Target, ...]:
    return (Target(os.path.abspath(path), os.path.realpath(path)),)
