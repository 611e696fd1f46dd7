"""What a codec is given, and what it gives back: a reply, or a fault of a known kind."""

from typing import Literal, Protocol

from msgspec import Struct

from seatrial.core.budget import Usage
from seatrial.core.messages import Assistant, Request, Sampling
from seatrial.models.providers import Provider

Kind = Literal[
    "transient",  # the same request may work later
    "authorless",  # a refused key or an unknown model
    "quota",  # the account's money or allowance is spent
    "overflow",  # the prompt is too large
    "output_cap",  # the prompt would fit under a lower output cap
    "schema",  # the server cannot hold the answer to this schema
    "rejected",
]


class Target(Struct, frozen=True, kw_only=True):
    """Whom a request is encoded for. Without `schema`, the server is not sent the answer's.

    `sampling` is the request's, less what the server has refused.
    """

    provider: Provider
    model: str
    stream: bool = True
    output_tokens: int | None = None
    reasoning: Literal["low", "medium", "high"] | None = None
    schema: bool = True
    sampling: Sampling = Sampling()


class Encoded(Struct, frozen=True):
    """`path` follows the base URL, and may have a query. `warnings` are for the operator.

    The body is in `pieces`, most of which the requests of one conversation share.
    """

    path: str
    pieces: tuple[bytes, ...]
    warnings: tuple[str, ...] = ()

    @property
    def body(self) -> bytes:
        return b"".join(self.pieces)

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))


class Reply(Struct, frozen=True):
    """`usage` is `None` when the server reported none. `finish` is in the provider's words."""

    message: Assistant
    cut_off: bool
    usage: Usage | None
    model: str
    id: str = ""
    finish: str = ""


class Fault(Exception):
    """A call that gave no reply.

    Where the provider states them: `window` is the model's context window, `tokens` the size of
    the refused prompt, and `output_tokens` the largest output cap that it would take. `usage` is
    what a reply had cost when it failed.
    """

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after: float | None = None
        self.streamed = 0  # about how many tokens had come
        self.window: int | None = None
        self.tokens: int | None = None
        self.output_tokens: int | None = None
        self.usage: Usage | None = None


class Decoder(Protocol):
    """Gathers one reply. `done` is set once the stream has said that nothing more will come."""

    done: bool

    def feed(self, data: bytes) -> None:
        """Take a whole body, or the data of one event. Raises only `Fault`."""

    def reply(self) -> Reply:
        """Raises `Fault` unless the reply is complete."""


class Codec(Protocol):
    """One API, without I/O."""

    def headers(self, key: str | None) -> dict[str, str]:
        """What every request to this API carries."""

    def encode(self, request: Request, target: Target) -> Encoded: ...

    def decoder(self, request: Request) -> Decoder: ...
