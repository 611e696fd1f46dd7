"""Choose skills from a source, and write their files where no run looks for skills."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import Malformed, OptionMissing, SeatrialError
from seatrial.core.text import names, nearest, printable, shorten
from seatrial.skills.acquisition.source import Source
from seatrial.skills.acquisition.trees import Entry, Tree
from seatrial.skills.pins import MAX_BYTES, MAX_FILES
from seatrial.skills.skill import FILE, MAX_NAME, has_frontmatter, read_skill

MAX_CANDIDATES, MAX_DEPTH = 2000, 20
_MAX_HOPS = 8  # from link to link


class Landed(Struct, frozen=True):
    """`folder` is in quarantine, and has the name to install. `origin` is its SKILL.md's path."""

    name: str
    description: str
    folder: Path
    origin: str


class Offer(Struct, frozen=True):
    """A source's skills: the path of each SKILL.md by name, and why others cannot be had.

    `published` is the folder `skills/`, if a SKILL.md without frontmatter only points there.
    """

    skills: dict[str, str]
    broken: tuple[str, ...]
    published: str = ""


async def offer_of(tree: Tree, source: Source, quarantine: Path) -> Offer:
    """Nothing inside a skill is another, unless that skill is the whole source."""
    files = [path for path in tree.entries if posixpath.basename(path).lower() == FILE.lower()]
    if len(files) > MAX_CANDIDATES or sum(tree.entries[f].size for f in files) > MAX_BYTES:
        limits = f"{MAX_CANDIDATES:,} skills, or {MAX_BYTES >> 20} MiB of them"
        raise SeatrialError("INVALID_ARGUMENT", f"`{source.label}` has more than {limits}")
    folders = tuple({f"{posixpath.dirname(f)}/" for f in files} - {f"{source.path}/"})
    files = [f for f in files if not posixpath.dirname(f).startswith(folders)]
    # A copy for some agent, in a hidden folder, gives way to the published one.
    files.sort(key=lambda path: (path.startswith("."), path.count("/"), path))
    skills: dict[str, str] = {}
    shelf, published = posixpath.join(source.path, "skills/"), ""
    broken = [f"`{printable(f)}` is not a plain file" for f in files if not _is_plain(tree, f)]
    files = [file for file in files if _is_plain(tree, file)]
    for path, data in zip(files, await tree.read([tree.entries[f] for f in files]), strict=True):
        own = posixpath.basename(posixpath.dirname(path) or source.label).removesuffix(".git")
        file = quarantine / "heads" / _folder_name(own, "skill") / FILE
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        at_top = posixpath.dirname(path) == source.path
        if at_top and any(f.startswith(shelf) for f in files) and not has_frontmatter(file):
            published = shelf
            continue
        try:
            name = read_skill(file, "project")[0].name
            if re.search(r"[/\\]|\.\.|\A[-.]", name) or not name.isprintable():
                raise Malformed(f"its name `{printable(shorten(name, 80))}` is not safe")
            if not _folder_name(name, ""):
                raise Malformed("its name has no letter or digit")
            skills.setdefault(name, path)
        except Malformed as error:
            broken.append(f"`{printable(path)}` cannot be installed: {error}")
    return Offer(skills, tuple(broken), published)


def choose(offer: Offer, source: Source, wanted: Sequence[str], most: int) -> list[str]:
    """Without `wanted`, all that are published: or the one at the top, if the source is a skill."""
    if not offer.skills:
        if offer.broken:
            raise SeatrialError("INVALID_ARGUMENT", offer.broken[0])
        raise SeatrialError("NOT_FOUND", f"`{source.label}` holds no {FILE}")
    folders = {name: posixpath.dirname(path) for name, path in offer.skills.items()}
    known = {posixpath.basename(folder).casefold(): name for name, folder in folders.items()}
    known |= {_folder_name(name, ""): name for name in folders}
    known |= {name.casefold(): name for name in folders}
    listing = f"It has {names(folders, 50)}."
    for name in wanted:
        if not name or name.casefold() not in known:
            said = f"`{source.label}` has no skill `{printable(shorten(name, 80))}`"
            said += f"; the nearest is `{nearest(name, folders)}`"
            raise SeatrialError("NOT_FOUND", said, details="\n".join((listing, *offer.broken[:5])))
    top = [name for name, folder in folders.items() if folder == source.path]
    every = [name for name, path in offer.skills.items() if path.startswith(offer.published)]
    chosen = list(dict.fromkeys(known[name.casefold()] for name in wanted))
    chosen = chosen or top or every or list(folders)
    if len(chosen) > most:
        said = f"{len(chosen)} skills are more than the {most} that are added at once"
        details = f"Choose with `--skill`, or raise `--max-skills`. {listing}"
        words = "--max-skills", str(len(chosen))
        raise OptionMissing("INVALID_ARGUMENT", said, *words, rehearse=True, details=details)
    return chosen


async def land(tree: Tree, name: str, origin: str, quarantine: Path) -> Landed:
    """A link to one of the skill's own files becomes a copy of it."""
    prefix = origin.removesuffix(posixpath.basename(origin))
    entries = {p[len(prefix) :]: e for p, e in tree.entries.items() if p.startswith(prefix)}
    _require_size(name, list(entries.values()))
    folded: set[str] = set()
    for path, entry in entries.items():
        parts = path.split("/")
        odd = any(part.lower() in ("", ".", "..", ".git") for part in parts)
        if odd or "\\" in path or not path.isprintable() or len(parts) > MAX_DEPTH:
            raise _refused(name, path, "is not a safe path")
        if entry.kind == "other":
            raise _refused(name, path, "is a submodule, or no file that can be read")
        if (key := unicodedata.normalize("NFC", path).casefold()) in folded:
            raise _refused(name, path, "differs from another file only in case")
        folded.add(key)
    data = dict(zip(entries, await tree.read(list(entries.values())), strict=True))
    real = {path: _followed(name, path, entries, data) for path in entries}
    _require_size(name, [entries[path] for path in real.values()])
    folder = quarantine / "skills" / _folder_name(name, "")
    if folder.exists():
        raise SeatrialError("CONFLICT", f"two skills would have the folder `{folder.name}`")
    for path, target in real.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data[target])
        (folder / path).chmod(0o755 if entries[target].kind == "program" else 0o644)
    try:
        skill, _ = read_skill(folder / posixpath.basename(origin), "project")
    except Malformed as error:
        raise _refused(name, FILE, f"cannot be read: {error}") from None
    return Landed(name, skill.description, folder, origin)


def _followed(name: str, path: str, entries: dict[str, Entry], data: dict[str, bytes]) -> str:
    now = path
    for _ in range(_MAX_HOPS):
        if now not in entries:
            break
        if entries[now].kind != "link":
            return now
        target = data[now].decode(errors="replace")
        now = posixpath.normpath(posixpath.join(posixpath.dirname(now), target))
    raise _refused(name, path, "is a link, and not to a file of the skill")


def _require_size(name: str, entries: Sequence[Entry]) -> None:
    if len(entries) > MAX_FILES or sum(entry.size for entry in entries) > MAX_BYTES:
        said = f"the skill `{name}` has more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB"
        raise SeatrialError("INVALID_ARGUMENT", said)


def _is_plain(tree: Tree, path: str) -> bool:
    return tree.entries[path].kind in ("file", "program")


def _folder_name(name: str, otherwise: str) -> str:
    short = name.lower()[:MAX_NAME].encode(errors="replace")[:200].decode(errors="ignore")
    return re.sub(r"[^\w.]+", "-", short).strip(".-") or otherwise


def _refused(name: str, path: str, why: str) -> SeatrialError:
    said = f"the skill `{name}` is refused: `{printable(shorten(path, 200))}` {why}"
    return SeatrialError("INVALID_ARGUMENT", said)
