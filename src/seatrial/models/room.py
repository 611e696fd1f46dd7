"""How much room a model has: its window, and the output cap that a request may ask for.

Both start from what is published, and are corrected by what the provider refuses. No I/O.
"""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from seatrial.core.budget import Usage
from seatrial.core.messages import Assistant, Request
from seatrial.models.wire import Fault, Reply

BYTES_PER_TOKEN = 4  # where no server has counted
LONG_OUTPUT = 64_000
EMBEDDED_LONG_OUTPUT = 2_048  # over three minutes, at the ten tokens a second that it writes
SMALLEST_REPLY = 64  # hardly one tool call fits in fewer tokens

_IMAGE_TOKENS = 1_600  # about what providers count for a large one
_MODEST_OUTPUT = 4_096  # stands in for a server's own default cap, which we are never told
_TRUSTED_REFUSALS = 2  # after this many, a provider's figure must at least halve the cap


def estimate_tokens(request: Request) -> int:
    size, images = len(request.system) + len(msgspec.json.encode(request.tools)), 0
    for message in request.messages:
        size += len(message.text)
        if isinstance(message, Assistant):
            size += sum(len(call.name) + len(call.arguments) for call in message.calls)
        else:
            images += len(message.images)
    return size // BYTES_PER_TOKEN + images * _IMAGE_TOKENS + 1


def usage_of(request: Request, reply: Reply) -> Usage:
    """What the server reported. A side that it left out or gave as zero is estimated."""
    usage, message = reply.usage or Usage(), reply.message
    if not usage.input_tokens:
        usage = replace(usage, input_tokens=estimate_tokens(request))
    if not usage.output_tokens and (message.text or message.calls):
        usage = replace(usage, output_tokens=len(msgspec.json.encode(message)) // BYTES_PER_TOKEN)
    return usage


def waste_of(request: Request, fault: Fault) -> tuple[Usage, bool] | None:
    """What a failed attempt used, if its reply had begun, and whether that is an estimate."""
    usage = fault.usage or Usage()
    if usage.output_tokens > 1 or not fault.streamed:  # Anthropic opens every stream with a 1
        return (usage, False) if fault.usage else None
    read = usage.input_tokens or estimate_tokens(request)
    return replace(usage, input_tokens=read, output_tokens=fault.streamed), True


class Room:
    """A cap of `None` leaves it to the server. `published` gives the window of last resort."""

    def __init__(
        self,
        *,
        stated: int | None,
        published: Callable[[], int | None],
        usual_cap: int | None,
        long_cap: int,
    ) -> None:
        self._stated, self._published = stated, published
        self._usual, self._long = usual_cap, long_cap
        self._listed: int | None = None  # the catalogue's window
        self._enforced: int | None = None  # the window that the server was seen to hold to
        self._limit: int | None = None  # no cap may be larger
        self._may_raise = True  # some raised cap may still be taken
        self._must_cap = False  # the server's default cap was refused
        self._must_fit = False  # the server wants the prompt and the cap to fit in the window
        self._miscount = 0  # the server's last count of a prompt, less our estimate

    @property
    def window(self) -> int | None:
        return _least(self._stated, self._enforced) or self._listed or self._published()

    def take_listing(self, window: int | None, output_tokens: int | None) -> None:
        self._listed, self._limit = window, _least(self._limit, output_tokens)

    def take_window(self, window: int | None) -> None:
        self._enforced = window or self._enforced

    def take_count(self, request: Request, prompt_tokens: int) -> None:
        self._miscount = prompt_tokens - estimate_tokens(request)

    def cap(self, request: Request, *, long: bool) -> int | None:
        asked = request.sampling.max_output_tokens
        usual = asked or self._usual or (self._long if self._must_cap else None)
        usual = usual and _least(usual, self._limit)
        if usual and self._must_fit and (left := self._left(request)) is not None:
            usual = min(usual, max(left, SMALLEST_REPLY))
        if asked or not (long and self._may_raise):
            return usual
        raised = _least(self._long, self._limit, self._left(request))
        return raised if raised and raised > (usual or SMALLEST_REPLY) else usual

    def lower(self, request: Request, cap: int | None, fault: Fault, refusals: int) -> int | None:
        """The cap to try after `fault`, which the request has met `refusals` times before.

        Raises `fault` if the cap is not to blame, and an overflow if no reply would fit.
        """
        usual = self.cap(request, long=False)
        raised = request.long_output and cap is not None and cap > (usual or 0)
        if fault.kind == "overflow" and not raised:
            raise fault
        offered = fault.output_tokens
        if offered is None and fault.window and fault.tokens:
            offered = fault.window - fault.tokens
        half = cap // 2 if cap else _MODEST_OUTPUT
        if offered is None or (cap and offered >= cap):
            floor = usual or (_MODEST_OUTPUT if fault.kind == "overflow" else 0)
            if raised and half < floor:
                return usual
            offered = half
        elif refusals >= _TRUSTED_REFUSALS:
            offered = min(offered, half)
        if offered < SMALLEST_REPLY:
            fault.kind = "overflow"
            raise fault
        return min(offered, self._long)

    def settle(self, request: Request, cap: int | None, fault: Fault) -> None:
        """Remember that `cap` was taken after `fault`."""
        self._must_cap |= not (request.long_output or request.sampling.max_output_tokens)
        if cap is None:
            self._may_raise = False
        elif fault.window and fault.tokens:
            # The cap was too large for this prompt only, and a shorter one has more room again.
            self._must_fit = True
            self.take_count(request, fault.window - cap)
        else:
            self._limit = _least(self._limit, cap)

    def _left(self, request: Request) -> int | None:
        if (window := self.window) is None:
            return None
        return max(0, window - max(0, estimate_tokens(request) + self._miscount))


def _least(*numbers: int | None) -> int | None:
    return min((number for number in numbers if number is not None), default=None)
