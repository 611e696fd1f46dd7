"""Read a server's list of models, and judge a name against it. No I/O."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from seatrial.core.messages import Json
from seatrial.core.text import nearest

# Each server has its own word. llama.cpp's `n_ctx_train` is left out on purpose: it is what the
# model could take, and not what the server was started with.
_SERVED_WINDOW = ("meta.n_ctx", "max_model_len")
_WINDOW = (
    *("max_input_tokens", "inputTokenLimit"),
    *("context_length", "context_window", "max_context_length"),
)
_OUTPUT = (
    *("outputTokenLimit", "max_output_tokens"),
    *("max_completion_tokens", "top_provider.max_completion_tokens"),
)
# OpenRouter takes these after any name, and lists none of them.
_ROUTING_VARIANTS = ("nitro", "floor", "exacto", "online")

Status = Literal["exact", "ambiguous", "missing", "unverified"]


class Entry(Struct, frozen=True):
    """`served` says that the window is a setting, which the server's next start may change.

    `llama_cpp` and `ollama` say which server this is. Both mostly run small models.
    """

    id: str
    aliases: tuple[str, ...] = ()
    window: int | None = None
    output_tokens: int | None = None
    served: bool = False
    llama_cpp: bool = False
    ollama: bool = False


class Page(Struct, frozen=True):
    """`following` is the query that asks for the next page."""

    entries: tuple[Entry, ...]
    following: str = ""


class Verdict(Struct, frozen=True):
    """`entry` goes with `exact`, `reason` with `unverified`, and `candidates` with the others."""

    status: Status
    entry: Entry | None = None
    candidates: tuple[str, ...] = ()
    reason: str = ""


def read_page(body: bytes) -> Page | None:
    """Goes by the shape and not by the API, since llama.cpp has one shape for all of its APIs."""
    document = _parse(body)
    if isinstance(document, list):
        document = {"data": document}
    if not isinstance(document, dict):
        return None
    items = document.get("data", document.get("models"))
    if not isinstance(items, list):
        return None
    entries = tuple(filter(None, map(_entry, items)))
    if token := document.get("nextPageToken"):
        return Page(entries, urlencode({"pageToken": token}))
    if document.get("has_more") is True and entries:
        return Page(entries, urlencode({"after_id": document.get("last_id") or entries[-1].id}))
    return Page(entries)


def read_entry(body: bytes) -> Entry | None:
    return _entry(_parse(body))


def judge(name: str, entries: Sequence[Entry], *, routed: bool = False) -> Verdict:
    """`routed` allows OpenRouter's variants."""
    if not entries:
        return Verdict("unverified", reason="the server lists no models")
    if routed and "@preset/" in name:
        return Verdict("unverified", reason="presets are not listed")
    name = name.removeprefix("models/")
    known = {alias: entry for entry in entries for alias in entry.aliases}
    known |= {entry.id: entry for entry in entries}
    spellings = [name, f"{name}:latest"]
    if routed:
        spellings.append(":".join(p for p in name.split(":") if p not in _ROUTING_VARIANTS))
    for spelling in spellings:
        if spelling in known:
            return Verdict("exact", known[spelling])
    if any("*" in pattern and fnmatchcase(name, pattern) for pattern in known):
        return Verdict("unverified", reason="the server lists only a pattern that it fits")
    starts = tuple(name + separator for separator in "-:.@/_")
    if family := sorted(each for each in known if each.startswith(starts)):
        return Verdict("ambiguous", candidates=tuple(family))
    return Verdict("missing", candidates=tuple(filter(None, [nearest(name, known)])))


def _entry(item: Json) -> Entry | None:
    if not isinstance(item, dict):
        return None
    name = item.get("id") or item.get("name")
    if not isinstance(name, str) or not name:
        return None
    listed = item.get("aliases")
    aliases = (*(listed if isinstance(listed, list) else ()), item.get("canonical_slug"))
    served = _count(item, _SERVED_WINDOW)
    # Only beside Anthropic's word for the window does `max_tokens` surely mean the output.
    output = (*_OUTPUT, "max_tokens") if "max_input_tokens" in item else _OUTPUT
    return Entry(
        name.removeprefix("models/"),
        tuple(alias for alias in aliases if isinstance(alias, str) and alias),
        served or _count(item, _WINDOW),
        _count(item, output),
        served is not None,
        item.get("owned_by") == "llamacpp",
        item.get("owned_by") == "library",
    )


def _count(item: Json, paths: Sequence[str]) -> int | None:
    for path in paths:
        value = item
        for field in path.split("."):
            value = value.get(field) if isinstance(value, dict) else None
        if type(value) is int and value > 0:
            return value
    return None


def _parse(body: bytes) -> Json:
    try:
        return msgspec.json.decode(body)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
