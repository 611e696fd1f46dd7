"""Search a registry that speaks the API of skills.sh, and judge a skill's publisher."""

import asyncio
import os
import re
from collections.abc import Sequence
from typing import Literal

import httpx2
import msgspec
from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.models.address import join, url_objection
from seatrial.models.network import client_for

VARIABLE, DEFAULT_URL, OFF = "SEATRIAL_SKILLS_URL", "https://skills.sh", "off"
MAX_QUERIES, MAX_QUERY, ROWS = 8, 200, 10
PATIENCE_S = 10.0
TRUSTED_OWNERS = ("anthropics", "google", "huggingface", "microsoft", "openai", "vercel-labs")
FEW_INSTALLS, MANY_INSTALLS = 100, 1000
REPOSITORY = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,38}/(?!\.+\Z)[A-Za-z0-9_.][\w.-]{0,99}", re.A)

Verdict = Literal["OK", "REVIEW", "REFUSE"]
VERDICTS: tuple[Verdict, ...] = ("OK", "REVIEW", "REFUSE")

_NAME = re.compile(r"(?!.*\.\.)[A-Za-z0-9][\w .:-]{0,63}", re.A)
_MAX_REPLY_BYTES = 1 << 20


class Hit(Struct, frozen=True):
    """`queries` counts those that found it. Without a `description`, its relevance is unknown."""

    name: str
    source: str
    installs: int
    publisher: Verdict
    queries: int
    description: str | None = None


class Results(Struct, frozen=True):
    """`dropped` counts rows that were not valid, and `failed` has the queries without an answer."""

    hits: tuple[Hit, ...]
    dropped: int
    failed: tuple[str, ...]


class _Row(Struct, frozen=True):
    name: str
    source: str
    installs: int = 0
    description: str | None = None


class _Reply(Struct, frozen=True):
    skills: list[msgspec.Raw]


def chosen_address(given: str | None = None) -> str:
    """Empty unless the user has named one, or `off`."""
    return (given or os.environ.get(VARIABLE, "")).strip()


def address(given: str | None = None) -> str | None:
    """`None` if searching is turned off."""
    url = chosen_address(given) or DEFAULT_URL
    if url.lower() == OFF:
        return None
    if url_objection(url):
        said = f"the registry's address must be `{OFF}`, or like `{DEFAULT_URL}` with no secret"
        raise SeatrialError("INVALID_ARGUMENT", said, hint=None if given else f"unset {VARIABLE}")
    return url


def verdict(source: str, installs: int) -> Verdict:
    listed = os.environ.get("SEATRIAL_TRUSTED_OWNERS", "").lower().replace(",", " ").split()
    if source.partition("/")[0].lower() in (listed or TRUSTED_OWNERS):
        return "OK" if installs >= FEW_INSTALLS else "REVIEW"
    if installs < FEW_INSTALLS:
        return "REFUSE"
    return "OK" if installs >= MANY_INSTALLS else "REVIEW"


async def search(
    url: str, queries: Sequence[str], owner: str | None = None, patience: float = PATIENCE_S
) -> Results:
    """The best first. Raises `SeatrialError` if no query is answered."""
    async with client_for(url) as client:
        replies = await asyncio.gather(*(_ask(client, url, q, owner, patience) for q in queries))
    failures = {q: r for q, r in zip(queries, replies, strict=True) if isinstance(r, SeatrialError)}
    if failures and len(failures) == len(queries):
        raise next(iter(failures.values()))
    rows: dict[tuple[str, str], _Row] = {}
    places: dict[tuple[str, str], dict[int, int]] = {}
    dropped = 0
    for number, reply in enumerate(replies):
        for place, row in enumerate(reply if isinstance(reply, list) else ()):
            if row is None:
                dropped += 1
            else:
                rows.setdefault(key := (row.source.lower(), row.name.lower()), row)
                places.setdefault(key, {}).setdefault(number, place)
    hits = {key: _hit(row, len(places[key])) for key, row in rows.items()}

    # Installs are easy to inflate, so they decide nothing here beyond the verdict.
    def rank(key: tuple[str, str]) -> tuple[int, int, int]:
        return VERDICTS.index(hits[key].publisher), -hits[key].queries, min(places[key].values())

    return Results(tuple(hits[key] for key in sorted(hits, key=rank)), dropped, tuple(failures))


def _hit(row: _Row, queries: int) -> Hit:
    about = shorten(encodable(row.description or ""), 250) or None
    judged = verdict(row.source, row.installs)
    return Hit(row.name, row.source, row.installs, judged, queries, about)


async def _ask(
    client: httpx2.AsyncClient, url: str, query: str, owner: str | None, patience: float
) -> list[_Row | None] | SeatrialError:
    asked = httpx2.QueryParams(
        {"q": query, "limit": str(ROWS)} | ({"owner": owner} if owner else {})
    )
    base, mark, own = url.partition("?")
    target, body = join(base.rstrip("/") + mark + own, f"/api/search?{asked}"), b""
    code = "NETWORK_ERROR"
    try:
        async with asyncio.timeout(patience), client.stream("GET", target) as response:
            if response.status_code != 200:
                code = "RATE_LIMITED" if response.status_code == 429 else code
                raise ValueError(f"answered with status {response.status_code}")
            async for chunk in response.aiter_bytes():
                if len(body := body + chunk) > _MAX_REPLY_BYTES:
                    raise ValueError(f"sent more than {_MAX_REPLY_BYTES >> 20} MiB")
        return [_row(raw) for raw in msgspec.json.decode(body, type=_Reply).skills[:ROWS]]
    except TimeoutError:
        code, why = "TIMEOUT", f"did not answer in {patience:g} s"
    except (httpx2.HTTPError, OSError) as error:
        why = f"cannot be reached: {shorten(str(error), 100) or type(error).__name__}"
    except (msgspec.DecodeError, RecursionError):
        why = "did not answer with a list of skills"
    except ValueError as error:
        why = str(error)
    return SeatrialError(code, f"the registry at `{url}` {why}")


def _row(raw: msgspec.Raw) -> _Row | None:
    """A name and a source become arguments of a command."""
    try:
        row = msgspec.json.decode(raw, type=_Row)
    except (msgspec.DecodeError, ValueError):
        return None
    named = _NAME.fullmatch(row.name) and REPOSITORY.fullmatch(row.source)
    return row if named and 0 <= row.installs < 1 << 53 else None
