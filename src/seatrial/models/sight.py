"""Put words in place of a tool's image that a model cannot take.

A result stays in the conversation, so an image that is refused once would be refused for ever.
The task's own images are never withheld: without them it would be another task.
"""

import re
from collections.abc import Awaitable, Callable, Set
from typing import TypeVar

from msgspec.structs import replace

from seatrial.core.messages import Image, Message, Request, ToolResult
from seatrial.models.failure import is_rate_limit
from seatrial.models.negotiation import Notices
from seatrial.models.wire import Fault
from seatrial.prompts import prompt

Answer = TypeVar("Answer")

_ABOUT_IMAGES = re.compile(r"image|vision|multi-?modal", re.IGNORECASE)


class Sight:
    """What it learns holds for every later request of the connection."""

    def __init__(self, takes_images: bool, notices: Notices) -> None:
        self._takes_images, self._notices = takes_images, notices
        self._taken: set[Image] = set()
        self._refused: set[Image] = set()

    async def send(
        self, request: Request, attempt: Callable[[Request], Awaitable[Answer]]
    ) -> Answer:
        """After a refusal the new images are withheld, and then all. Raises `Fault`.

        An image is held to blame only if the request succeeds without it.
        """
        images = {i for m in request.messages if isinstance(m, ToolResult) for i in m.images}
        shown, refusal = images - self._refused if self._takes_images else set(), None
        while True:
            try:
                answer = await attempt(_without(request, images - shown))
                break
            except Fault as fault:
                new = shown - self._taken
                if not (shown and _may_be_an_image(fault, bool(new))):
                    raise
                shown, refusal = shown - new if new else set(), fault
        self._taken |= shown
        if refusal:
            self._refused |= images - shown
            self._notices.warn("IMAGE_REFUSED", f"words are sent in place of an image: {refusal}")
        return answer


def _may_be_an_image(fault: Fault, any_new: bool) -> bool:
    """Servers refuse one as a bad request, a missing route, a body too large or their own error."""
    if is_rate_limit(fault):
        return False
    if fault.kind == "overflow":
        return any_new and not (fault.window or fault.tokens)
    if fault.kind == "rejected" or _ABOUT_IMAGES.search(str(fault)):
        return True
    return any_new and fault.kind == "transient"


def _without(request: Request, withheld: Set[Image]) -> Request:
    def worded(message: Message) -> Message:
        if not isinstance(message, ToolResult) or withheld.isdisjoint(message.images):
            return message
        kept = tuple(image for image in message.images if image not in withheld)
        return replace(message, text=f"{message.text}\n{prompt('tools/unseen')}", images=kept)

    return replace(request, messages=tuple(map(worded, request.messages))) if withheld else request
