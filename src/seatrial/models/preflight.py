"""Ask a server whether it has a model, while that still costs nothing."""

import asyncio
import os
import re
import time
from pathlib import Path
from urllib.parse import quote
from weakref import WeakValueDictionary

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.models.address import host_of
from seatrial.models.catalogue import Entry, Verdict, judge, read_entry, read_page
from seatrial.models.codecs.errors import fault_in
from seatrial.models.failure import doctor_command
from seatrial.models.memo import forget, memo_file, recall, remember
from seatrial.models.model import Model, split_name
from seatrial.models.providers import CUSTOM
from seatrial.models.transport import Transport
from seatrial.models.wire import Fault
from seatrial.store.home import state_folder

PATIENCE_S = 5.0  # for every page together: the run can do without the answer
REMEMBERED_S = 24 * 3600
MAX_PAGES = 50

_SWITCH = "SEATRIAL_PREFLIGHT"
_LARGEST_PAGE = {"anthropic": "limit=1000", "gemini": "pageSize=1000"}
# OpenAI answers 401 also to a good key that is restricted, and Gemini 400 to a bad one.
_RESTRICTED = re.compile(rb"scope|permission", re.IGNORECASE)
_BAD_KEY = re.compile(rb"API_KEY_INVALID")


class _Remembered(Struct, frozen=True):
    at: float
    entry: Entry


class _Flight:
    """One question to a server, shared by all who ask it at the same time."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.answer: Verdict | Fault | None = None


_flights: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, Path], _Flight]
_flights = WeakValueDictionary()


class Preflight:
    """`transport` is open. Only a digest of `key` is kept, as accounts differ in their models."""

    def __init__(self, model: Model, api: str, transport: Transport, key: str | None) -> None:
        self._provider, self._name = split_name(model)
        self._api, self._transport = api, transport
        self._host = host_of(transport.base_url)
        self._routed = self._provider.name == "openrouter" or self._host == "openrouter.ai"
        # Any other server may keep its list from a key that is good for calls.
        self._vouches_for_key = bool(key) and self._provider.needs_key
        question = (self._provider.name, api, transport.base_url, self._name, key)
        self._file = memo_file(state_folder() / "catalogue", *question)

    async def verdict(self, *, fresh: bool) -> Verdict:
        """Raises `Fault` only if the provider refuses the key."""
        known = None if fresh else recall(self._file, _Remembered)
        if known and 0 <= time.time() - known.at < REMEMBERED_S:
            return Verdict("exact", known.entry)
        flight = _flights.setdefault((asyncio.get_running_loop(), self._file), _Flight())
        async with flight.turn:
            if flight.answer is None:
                flight.answer = await self._answer()
        if isinstance(flight.answer, Fault):
            raise Fault(flight.answer.kind, str(flight.answer))
        return flight.answer

    async def _answer(self) -> Verdict | Fault:
        try:
            async with asyncio.timeout(PATIENCE_S):
                answer = await self._ask()
        except TimeoutError:
            return _unverified(f"no list of models came within {PATIENCE_S:g} s")
        except Fault as fault:
            return _unverified(str(fault))
        if isinstance(answer, Verdict) and answer.entry and not answer.entry.served:
            remember(self._file, _Remembered(time.time(), answer.entry))
        else:
            forget(self._file)
        return answer

    async def _ask(self) -> Verdict | Fault:
        # OpenRouter shows its list to anyone, so the key is tried on a page of its own.
        asks_apart = self._routed and self._vouches_for_key
        if asks_apart and (refusal := self._refusal(*await self._transport.get("/key"))):
            return refusal
        entries: list[Entry] = []
        following = ""
        for _ in range(MAX_PAGES):
            query = "&".join(filter(None, (_LARGEST_PAGE.get(self._api), following)))
            status, body = await self._transport.get(f"/models?{query}")
            if status != 200:
                reason = f"the server answers HTTP {status} when asked for its models"
                return self._refusal(status, body) or _unverified(reason)
            if (page := read_page(body)) is None:
                return _unverified("the server's list of models cannot be read")
            entries += page.entries
            verdict = judge(self._name, entries, routed=self._routed)
            if verdict.status == "exact":
                return verdict
            if not page.following:
                return await self._unlisted(verdict)
            if page.following == following:
                break
            following = page.following
        return _unverified("the server's list of models has no end")

    async def _unlisted(self, verdict: Verdict) -> Verdict:
        """Some servers take names that they do not list."""
        if self._host.endswith(".azure.com"):
            return _unverified("Azure lists models, and is called by the names of deployments")
        if self._api == "anthropic" and verdict.status != "unverified":
            status, body = await self._transport.get(f"/models/{quote(self._name, safe='')}")
            if status == 200 and (entry := read_entry(body)):
                return Verdict("exact", entry)
            if status == 429 or status >= 500:
                return _unverified(f"the server answers HTTP {status} when asked about an alias")
        return verdict

    def _refusal(self, status: int, body: bytes) -> Fault | None:
        refused = not _RESTRICTED.search(body) if status == 401 else _BAD_KEY.search(body)
        if not (refused and self._vouches_for_key):
            return None
        return Fault("authorless", str(fault_in(status, body)))


def consults_catalogue() -> bool:
    """Some gateways take names that they do not list."""
    return os.environ.get(_SWITCH, "").strip().lower() not in ("off", "0", "false", "no")


def require_usable(model: Model, verdict: Verdict) -> None:
    """Suggests another name, and never takes it."""
    if verdict.status in ("exact", "unverified"):
        return
    provider, name = split_name(model)
    prefix = "" if provider == CUSTOM and name == model.name else f"{provider.name}/"
    candidates = [prefix + shorten(each, 200) for each in verdict.candidates]
    if verdict.status == "ambiguous":
        code, said = "AMBIGUOUS_MODEL", f"names a family of models; choose from {names(candidates)}"
    else:
        code, said = "MODEL_NOT_FOUND", "is not among the server's models"
        said += f"; the nearest is {names(candidates)}" if candidates else ""
    details = f"If the server takes names that it does not list, set {_SWITCH}=off."
    hint = doctor_command(model, next(iter(candidates), None))
    raise SeatrialError(code, f"`{model.name}` {said}", hint=hint, details=details)


def unverified_warning(model: Model, verdict: Verdict) -> str | None:
    return f"`{model.name}` could not be verified: {verdict.reason}" if verdict.reason else None


def _unverified(reason: str) -> Verdict:
    return Verdict("unverified", reason=reason)
