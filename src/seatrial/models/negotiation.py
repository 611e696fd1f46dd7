"""Give way on the output cap, the schema and sampling, until a provider takes a request."""

from collections.abc import Callable

from msgspec.structs import replace

from seatrial.core.budget import Usage
from seatrial.core.messages import Request, Sampling
from seatrial.core.operator import Operator
from seatrial.models.channel import Channel
from seatrial.models.codecs.sampling import not_sent, without_blamed
from seatrial.models.retries import with_retries
from seatrial.models.room import SMALLEST_REPLY, Room, usage_of, waste_of
from seatrial.models.wire import Encoded, Fault, Reply, Target

Waste = list[tuple[Usage, bool]]
"""What each failed attempt used, and whether that is an estimate."""


class Notices:
    """What a connection tells the operator: never a key, and each warning once."""

    def __init__(self, operator: Operator, redact: Callable[[str], str]) -> None:
        self._operator, self._redact = operator, redact
        self._warned: set[str] = set()

    def retry(self, message: str) -> None:
        self._operator.note("info", "RETRY", self._redact(message))

    def warn(self, code: str, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._operator.note("warn", code, self._redact(message))


class Negotiator:
    """What it learns holds for every later request of the connection."""

    def __init__(self, target: Target, room: Room, notices: Notices) -> None:
        self._target, self._room, self._notices = target, room, notices
        # By all that was asked, since a value or a pair may be refused where a setting is not.
        self._taken: dict[Sampling, Sampling] = {}

    def opening(self, channel: Channel, request: Request) -> Encoded:
        """What `send` tries first."""
        return channel.encode(request, self._terms(request, long=request.long_output))

    async def send(
        self, channel: Channel, request: Request, wasted: Waste, *, brief: bool
    ) -> tuple[Reply, bool]:
        """The reply, and whether `long_output` would give it more room. Raises `Fault`.

        `wasted` gains what failed attempts used.
        """
        terms = self._terms(request, long=request.long_output)
        terms = replace(terms, output_tokens=SMALLEST_REPLY) if brief else terms
        encoded = channel.encode(request, terms)
        refused: list[bytes] = []
        over_cap: list[Fault] = []
        dropped: list[str] = []
        while True:
            try:
                reply = await self._exchange(channel, request, encoded, wasted)
                break
            except Fault as fault:
                refused.append(encoded.body)
                terms = self._concede(request, terms, fault, over_cap, dropped)
                encoded = channel.encode(request, terms)
                if encoded.body in refused:
                    raise
                if fault.kind == "schema":
                    self._target = replace(self._target, schema=False)
                    said = f"`{terms.model}` is no longer held to a schema by its server: {fault}"
                    self._notices.warn("SCHEMA_REFUSED", said)
        if dropped:
            self._taken[request.sampling] = terms.sampling
        for said in dropped:
            self._notices.warn("REQUEST_ADJUSTED", said)
        if over_cap:
            self._room.settle(request, terms.output_tokens, over_cap[-1])
        if not reply.cut_off:
            return reply, False
        usage = usage_of(request, reply)
        self._room.take_count(request, usage.input_tokens)
        longer = self._terms(request, long=True)
        had = max(terms.output_tokens or 0, usage.output_tokens)
        roomier = not request.long_output and (longer.output_tokens or 0) > had
        return reply, roomier and channel.encode(request, longer).body != encoded.body

    def _terms(self, request: Request, *, long: bool) -> Target:
        cap, asked = self._room.cap(request, long=long), request.sampling
        return replace(self._target, output_tokens=cap, sampling=self._taken.get(asked, asked))

    def _concede(
        self,
        request: Request,
        terms: Target,
        fault: Fault,
        over_cap: list[Fault],
        dropped: list[str],
    ) -> Target:
        """Raises `fault` if no other terms would help. `dropped` gains a warning for a setting."""
        if fault.kind == "rejected" and (blamed := without_blamed(terms.sampling, str(fault))):
            dropped.append(not_sent(blamed[0], terms, f"its server refuses it: {fault}"))
            return replace(terms, sampling=blamed[1])
        if fault.kind == "schema":
            return replace(terms, schema=False)
        if fault.kind not in ("overflow", "output_cap"):
            raise fault
        self._room.take_window(fault.window)
        cap = self._room.lower(request, terms.output_tokens, fault, len(over_cap))
        over_cap.append(fault)
        return replace(terms, output_tokens=cap)

    async def _exchange(
        self, channel: Channel, request: Request, encoded: Encoded, wasted: Waste
    ) -> Reply:
        async def attempt() -> Reply:
            try:
                return await channel.attempt(request, encoded)
            except Fault as fault:
                wasted.extend(filter(None, [waste_of(request, fault)]))
                raise

        for warning in encoded.warnings:
            self._notices.warn("REQUEST_ADJUSTED", warning)
        return await with_retries(attempt, self._notices.retry, self._target.model)
