"""What a person means by the source of a skill."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.models.address import is_loopback
from seatrial.skills.acquisition.registry import REPOSITORY

GITHUB = "https://github.com"

_SCP = re.compile(r"\w[\w.-]*@\w[\w.-]*:(?!-)[\w./~-]+", re.A)
_TREE = re.compile(r"(\w+://[^/]*/[^/]+/.+?)(?:/-)?/(?:tree|blob)/([^/]+)(?:/(.*))?")
_SHORT = re.compile(r"([^/@]+/[^/@]+)(?:/([^@]*))?(?:@(.+))?")
_REF = re.compile(r"(?!.*\.\.)\w[\w./@-]{0,199}", re.A)


class Source(Struct, frozen=True, kw_only=True):
    """`label` is `owner/repo`, a URL or an absolute path. Only `path` within it is searched."""

    kind: Literal["github", "git", "local"]
    label: str
    url: str
    ref: str | None = None
    path: str = ""
    skill: str | None = None


def parse_source(text: str, git_base: str | None = None) -> Source:
    if not text.strip() or text.startswith("-") or not text.isprintable():
        raise _invalid(text, "is no source")
    folder = os.path.expanduser(text)
    if os.path.isfile(folder) and Path(folder).name.lower() == "skill.md":
        folder = os.path.dirname(folder) or "."
    if os.path.isdir(folder):
        real = os.path.realpath(folder)
        return Source(kind="local", label=real, url=real)
    if text.startswith((".", "/", "~")):
        raise SeatrialError("NOT_FOUND", f"there is no folder `{shorten(text, 200)}`")
    rest, _, ref = text.partition("#")
    if "://" in rest or _SCP.fullmatch(rest):
        url, path = rest.rstrip("/"), ""
        if tree := _TREE.fullmatch(url):
            url, ref, path = tree[1], unquote(tree[2]), unquote(tree[3] or "")
        _require_url(url)
        return Source(kind="git", label=url, url=url, ref=_ref(ref), path=_path(path))
    short = _SHORT.fullmatch(rest)
    if not (short and REPOSITORY.fullmatch(name := short[1].removesuffix(".git"))):
        raise _invalid(text, "is neither `owner/repo`, a git URL nor a folder")
    base = (git_base or os.environ.get("SEATRIAL_GIT_BASE", "")).strip() or GITHUB
    base = Path(base).as_uri() if os.path.isabs(base) else base
    _require_url(url := base + ("" if base.endswith(("/", ":")) else "/") + name)
    path = _path(short[2] or "")
    return Source(kind="github", label=name, url=url, ref=_ref(ref), path=path, skill=short[3])


def _require_url(url: str) -> None:
    """No message repeats a URL that may hold a secret."""
    if _SCP.fullmatch(url):
        return
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise SeatrialError("INVALID_ARGUMENT", "the git URL is not valid") from None
    if parts.password or parts.query or (parts.username and parts.scheme != "ssh"):
        said = "the git URL has a login or a query, which would be written to the lock file"
        raise SeatrialError("INVALID_ARGUMENT", said, hint="git help credentials")
    remote = parts.scheme in ("https", "ssh") and host and not parts.netloc.startswith("-")
    if not (remote or parts.scheme == "file" or (parts.scheme == "http" and is_loopback(host))):
        raise _invalid(url, "is not an `https`, `ssh` or `file` URL")


def _ref(ref: str) -> str | None:
    if ref and not _REF.fullmatch(ref):
        raise _invalid(ref, "is no branch, tag or commit")
    return ref or None


def _path(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts or not path.isprintable():
        raise _invalid(path, "is no path inside a repository")
    return "/".join(parts[:-1] if parts[-1:] == ["SKILL.md"] else parts)


def _invalid(text: str, why: str) -> SeatrialError:
    return SeatrialError("INVALID_ARGUMENT", f"`{printable(shorten(text, 200))}` {why}")
