"""One model, ready to be called. The embedded one starts at the first call."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from msgspec.structs import replace

from seatrial.core.budget import Cost
from seatrial.core.events import Replied
from seatrial.core.messages import Request
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.models import address, keys, ollama, room
from seatrial.models.admission import require_admitted
from seatrial.models.catalogue import Verdict
from seatrial.models.channel import Channel, Preview
from seatrial.models.codecs import codec_for
from seatrial.models.failure import ModelFailure, failure_of
from seatrial.models.listening import LISTENER
from seatrial.models.model import ADAPTED, Model, split_name
from seatrial.models.negotiation import Negotiator, Notices, Waste
from seatrial.models.preflight import (
    Preflight,
    consults_catalogue,
    require_usable,
    unverified_warning,
)
from seatrial.models.prices import Tariff
from seatrial.models.providers import EMBEDDED, LOCAL
from seatrial.models.sight import Sight
from seatrial.models.transport import Transport
from seatrial.models.untagged import announced_tool, with_untagged_call
from seatrial.models.wire import Fault, Target
from seatrial.store.home import models_folder

__all__ = ["Connection", "ModelFailure", "Preview"]

_EMBEDDED_URL = "http://127.0.0.1:PORT/v1"  # the port is chosen when the server starts


class Connection:
    """`folders` may hold a `.env`. `agreed` allows the embedded model's download.

    `author` tells this model's messages from those of any other API, server or model.
    """

    def __init__(
        self, model: Model, folders: Sequence[Path], operator: Operator, agreed: bool
    ) -> None:
        self.model = model
        self.provider, self._name = split_name(model)
        self.api = model.api or self.provider.api
        self.url = address.base_url(self.provider, self.api, model.base_url)
        self.author = " ".join((self.api, self._server(), self._name))
        self.tariff = Tariff(model, self.url)
        self.fallback: Connection | None = None
        if isinstance(model.fallback, Model):
            self.fallback = Connection(model.fallback, folders, operator, agreed)
        self.folders, self._operator, self.agreed = folders, operator, agreed
        self._embedded = self.provider == EMBEDDED
        self._reads_untagged = self.provider.untagged_calls
        self._is_ollama = self.provider.name == address.OLLAMA
        self._room = room.Room(
            stated=model.window,
            published=self._published_window,
            usual_cap=self.provider.output_tokens or _required_cap(self.api),
            long_cap=room.EMBEDDED_LONG_OUTPUT if self._embedded else room.LONG_OUTPUT,
        )
        target = Target(
            provider=self.provider, model=self._name, stream=model.stream, reasoning=model.reasoning
        )
        self._notices = Notices(operator, self._redact)
        self._negotiator = Negotiator(target, self._room, self._notices)
        self._sight = Sight(self.provider.takes_images, self._notices)
        self._cut_guard = ollama.CutGuard(self._name, self._room)
        self._key: keys.Key | None = None
        self._prepared = self._is_open = False
        self._opening = asyncio.Lock()
        self._cleanup = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        self._is_open = False
        try:
            await self._cleanup.aclose()
        finally:
            if self.fallback:
                await self.fallback.__aexit__(*details)

    @property
    def window(self) -> int | None:
        """In tokens, where known. Needs neither a key nor the network."""
        return self._room.window

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every key within reach, longest first. Never raises."""
        found = keys.every_key(self.folders, of_sdks=self.provider == ADAPTED)
        found += [(self.model.api_key or "").strip(), self._key.value if self._key else ""]
        found += self.fallback.secrets if self.fallback else ()
        return tuple(sorted(set(found) - {""}, key=lambda key: (-len(key), key)))

    def require_key(self) -> str | None:
        """The key, if this model has one."""
        require_admitted(self.model)
        if self._embedded:
            return None
        key = self._key = self._find_key()
        if key and not (key.value.isascii() and key.value.isprintable() and " " not in key.value):
            message = f"the key in `{key.source}` holds a space or a character that no key has"
        elif not key and self._needs_key():
            variables = " or ".join(f"`{name}`" for name in keys.key_variables(self.provider))
            message = f"`{self.model.name}` needs {variables}, in the environment or in `.env`"
        else:
            return key.value if key else None
        raise SeatrialError("MISSING_KEY", message, hint="seatrial doctor")

    async def prepare(self) -> None:
        """Check all that is free to check, cheapest first. Raises `SeatrialError`."""
        if self._prepared:
            return
        both = [self, self.fallback] if self.fallback else [self]
        for each in both:
            each.require_key()
        for each in both:
            each._require_installed()
        for each in both:
            if consults_catalogue() and (verdict := await each.look_up()):
                require_usable(each.model, verdict)
                if said := unverified_warning(each.model, verdict):
                    each._notices.warn("MODEL_UNVERIFIED", said)
        self._prepared = True

    async def look_up(self, *, fresh: bool = False) -> Verdict | None:
        """What the server's catalogue says, if one is consulted. Raises `SeatrialError`."""
        if self._embedded:
            return None
        channel = await self._open()
        if not isinstance(channel, Transport):
            return None
        preflight = Preflight(self.model, self.api, channel, self.require_key())
        try:
            verdict = await preflight.verdict(fresh=fresh)
        except Fault as fault:
            problem = self._failure(fault).problem
            raise SeatrialError(problem.code, problem.message, hint=problem.hint) from None
        if verdict.entry:
            self._room.take_listing(verdict.entry.window, verdict.entry.output_tokens)
            self._reads_untagged |= verdict.entry.llama_cpp
            self._is_ollama |= verdict.entry.ollama
        return replace(verdict, reason=self._redact(verdict.reason)) if verdict.reason else verdict

    def preview(self, request: Request) -> Preview:
        """What `complete` would send first. Needs no key, no network and no server."""
        encoded = self._negotiator.opening(self._channel, request)
        key = None if self._embedded else self._find_key()
        placeholder = "<key>" if self._embedded else None
        if key or self._needs_key():
            placeholder = f"<{key.source if key else self.provider.key_variable}>"
        return self._channel.preview(encoded, placeholder)

    async def complete(self, request: Request, *, brief: bool = False) -> Replied:
        """Raises `ModelFailure` for a failed call, `SeatrialError` if none could be made.

        `brief` allows only the smallest reply. The cost includes that of failed attempts.
        """
        channel = await self._open()
        wasted: Waste = []
        if self.provider.untagged_calls:  # such a model lists one call until it is cut off
            request = replace(request, stop_at_repeat=True)
        try:
            send = partial(self._negotiator.send, channel, wasted=wasted, brief=brief)
            reply, could_grow = await self._sight.send(request, send)
            usage = room.usage_of(request, reply)
            if self._is_ollama and isinstance(channel, Transport):
                await self._cut_guard.require_read_whole(channel, request, usage, wasted)
        except Fault as fault:
            failure = self._failure(fault)
            failure.cost = self._cost(wasted)
            raise failure from None
        bill = self.tariff.bill(usage, datetime.now(UTC))
        guessed = usage != reply.usage and bill.cost.usd > 0
        if self._reads_untagged or self._is_ollama:
            reply = with_untagged_call(reply, request.tools, f"call_{len(request.messages)}")
        meant = announced_tool(reply.message, request.tools) if request.stop_at_repeat else None
        if meant and not request.must_call:
            if listener := LISTENER.get():
                listener.take_back()
            forced = await self.complete(replace(request, must_call=(meant,)))
            return replace(forced, usage=forced.usage + usage, cost=forced.cost + bill.cost)
        return Replied(
            message=replace(reply.message, author=self.author),
            cut_off=reply.cut_off,
            usage=usage,
            cost=bill.cost + self._cost(wasted) + Cost(estimated=guessed),
            model=reply.model or self._name,
            price=bill.price,
            id=reply.id,
            finish=reply.finish,
            could_grow=could_grow and reply.cut_off,
        )

    @cached_property
    def _channel(self) -> Channel:
        if self.provider == ADAPTED:
            from seatrial.models.adapter import Adapter

            warn = partial(self._notices.warn, "LIBRARY_WARNING")
            return Adapter(self._name, self.model.base_url, self.folders, warn)
        return Transport(codec_for(self.api), self.url or _EMBEDDED_URL)

    async def _open(self) -> Channel:
        async with self._opening:
            if not self._is_open:
                key = await self._start_embedded() if self._embedded else self.require_key()
                await self._channel.open(key)
                self._cleanup.push_async_callback(self._channel.aclose)
                self._is_open = True
        return self._channel

    async def _start_embedded(self) -> str:
        from seatrial.models.local import serve

        require_admitted(self.model)
        served = await self._cleanup.enter_async_context(
            serve(self._name, cache=models_folder(), agreed=self.agreed, operator=self._operator)
        )
        self._channel = Transport(codec_for(self.api), served.base_url)
        self._key = keys.Key("", served.api_key)
        self._room.take_window(served.window)
        return served.api_key

    def _require_installed(self) -> None:
        if self._embedded:
            from seatrial.models.local import require_servable
            from seatrial.models.local.extra import require_extra

            require_servable(self._name)
            require_extra()
        elif self.provider == ADAPTED:
            from seatrial.models.adapter import require_library

            require_library(self._name)

    def _published_window(self) -> int | None:
        if self._embedded:
            from seatrial.models.local.child import WINDOW

            return WINDOW if self._name == LOCAL else None  # another model may take less
        return self.tariff.window

    def _find_key(self) -> keys.Key | None:
        if given := (self.model.api_key or "").strip():
            return keys.Key("api_key", given)
        if self.provider == ADAPTED and not self.model.base_url:  # each SDK has its own variable
            return None
        return keys.provider_key(self.provider, self.folders)

    def _needs_key(self) -> bool:
        return self.provider.needs_key and not self.model.base_url

    def _server(self) -> str:
        if not self.model.base_url or self.url == self.provider.base_url:
            return self.provider.name
        parts = urlsplit(self.url)
        return parts.netloc + parts.path

    def _cost(self, wasted: Waste) -> Cost:
        now, total = datetime.now(UTC), Cost()
        for usage, guessed in wasted:
            cost = self.tariff.bill(usage, now).cost
            total += cost + Cost(estimated=guessed and cost.usd > 0)
        return total

    def _failure(self, fault: Fault) -> ModelFailure:
        fault.args = (self._redact(str(fault)),)
        by_sdk = self.provider == ADAPTED and not self.model.base_url
        unset = "" if by_sdk or self._embedded else self.provider.key_variable
        source = self._key.source if self._key else unset
        return failure_of(fault, self.model, urlsplit(self.url).netloc, source)

    def _redact(self, text: str) -> str:
        return keys.redact(text, self.secrets)


def _required_cap(api: str) -> int | None:
    """Anthropic's API takes no request without a cap."""
    if api != "anthropic":
        return None
    from seatrial.models.codecs.anthropic import DEFAULT_OUTPUT_TOKENS

    return DEFAULT_OUTPUT_TOKENS
