"""The paths that a call is seen to read and write."""

import posixpath
import re
from collections.abc import Iterable

from msgspec import Struct

from seatrial.core.permissions.paths import normal
from seatrial.core.permissions.policy import Act, Policy, Target
from seatrial.core.permissions.script import Part, Script, read_script
from seatrial.core.permissions.syntax import Word

_WRITERS = ("touch", "mkdir", "rm", "rmdir", "unlink", "mv", "tee", "truncate", "chmod", "shred")
_COPIERS = ("cp", "ln", "install")
_READERS = (
    *("cat", "head", "tail", "less", "more", "nl", "tac", "od", "xxd", "strings", "base64"),
    *("wc", "sort", "uniq", "cut", "diff", "cmp", "source", "."),
)
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "sed", "awk", "jq")  # a pattern comes first
_MAX_FOLDERS = 64  # each `cd` may or may not have happened, which doubles them


class Footprint(Struct, frozen=True):
    """`redirected` are the writes that the shell itself makes. If `vague`, there are others."""

    reads: tuple[Target, ...]
    writes: tuple[Target, ...]
    redirected: tuple[Target, ...] = ()
    vague: bool = False


def footprint(act: Act, policy: Policy) -> Footprint:
    """A command's paths are those that it spells out, with no link followed."""
    reads, writes = _normal(act.reads), _normal(act.writes)
    if act.command is None:
        return Footprint(reads, writes)
    script = read_script(act.command)
    folders, lost = _folders(script, act, policy)
    read, written = list(script.reads), list(script.writes)
    for part in script.every_part():
        read += _read_by(part)
        written += _written_by(part)

    def targets(words: Iterable[Word]) -> tuple[Target, ...]:
        paths = (_path(word, folder, policy) for word in words for folder in folders)
        return tuple(Target(path, path) for path in dict.fromkeys(paths))

    vague = any(lost or not _is_fixed(word) for word in script.writes)
    return Footprint(
        reads + targets(read), writes + targets(written), targets(script.writes), vague
    )


def operand_paths(part: Part, script: Script, act: Act, policy: Policy) -> list[str] | None:
    """Every path that the part's operands could be, or `None` if that cannot be told."""
    folders, lost = _folders(script, act, policy)
    if lost or not all(map(_is_fixed, part.words)):
        return None
    return [_path(word, folder, policy) for word in _operands(part) for folder in folders]


def _normal(targets: Iterable[Target]) -> tuple[Target, ...]:
    found = tuple(targets)
    if not all(each.given[:1] == each.resolved[:1] == "/" for each in found):
        raise ValueError("a path of the call is not absolute")
    return tuple(Target(normal(each.given), normal(each.resolved)) for each in found)


def _folders(script: Script, act: Act, policy: Policy) -> tuple[list[str], bool]:
    """The folders that a relative path may start from, and whether there could be others."""
    folders, lost = [normal(posixpath.join(policy.workspace, act.cwd))], False
    for part in script.every_part():
        if part.program in ("cd", "pushd"):
            to = _operands(part)
            if len(to) != 1 or not _is_fixed(to[0]) or len(folders) > _MAX_FOLDERS:
                lost = True
            else:
                folders += [_path(to[0], folder, policy) for folder in folders]
    return folders, lost


def _is_fixed(word: Word) -> bool:
    return word.stem is None and not re.match(r"~[^/]", word.source)


def _path(word: Word, folder: str, policy: Policy) -> str:
    text = word.text
    if word.source.startswith("~") or word.stem == "":
        text = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|\Z)", lambda _: policy.home, text)
    return normal(posixpath.join(folder, text))


def _operands(part: Part) -> list[Word]:
    words = [word for word in part.words[1:] if word.text]
    end = next((index for index, word in enumerate(words) if word.text == "--"), len(words))
    return [word for word in words[:end] if word.text[0] != "-"] + words[end + 1 :]


def _read_by(part: Part) -> list[Word]:
    if part.program in _SEARCHERS:
        return _operands(part)[1:]
    if part.program in _COPIERS:
        return _operands(part)[:-1]
    return _operands(part) if part.program in _READERS else []


def _written_by(part: Part) -> list[Word]:
    if part.program == "sed":
        in_place = any(re.match(r"-[a-zA-Z]*i|--i", word.text) for word in part.words)
        return _operands(part)[1:] if in_place else []
    if part.program in _COPIERS:
        return _operands(part)[-1:]
    return _operands(part) if part.program in _WRITERS else []
