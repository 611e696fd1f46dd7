"""Which notes from earlier runs the conversation holds, and when more are due."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core.context import bytes_in
from seatrial.core.messages import Message, User


class Recall(Struct, frozen=True):
    """Show the notes that bear on `message`, or with none those that a summary has dropped.

    While a model is still choosing them, the step comes up again after each turn.
    """

    message: str | None = None


class Shown(Struct, frozen=True):
    """One message of notes. `indexed` says that it lists the other entries too."""

    text: str
    keys: tuple[str, ...]
    indexed: bool


class Recollection(Struct, frozen=True, kw_only=True):
    message: str | None = None  # the user's latest, until notes have been chosen for it
    looked: int | None = None  # the turn after which their choice was last found still going on
    shown: tuple[Shown, ...] = ()
    dropped: tuple[Shown, ...] = ()  # by a summary, and not back yet

    @property
    def size(self) -> int:
        return sum(bytes_in(each.text) for each in self.shown)

    @property
    def is_unasked(self) -> bool:
        return self.message is not None and self.looked is None

    def holds(self, message: Message) -> bool:
        return any(message == User(each.text) for each in self.shown)

    def after_message(self, text: str) -> "Recollection":
        """Each message of the user's makes one recall due."""
        return replace(self, message=text, looked=None)

    def after_look(self, turn: int) -> "Recollection":
        return replace(self, looked=turn)

    def after_choice(self) -> "Recollection":
        return replace(self, message=None, looked=None)

    def after_notes(self, shown: Shown) -> "Recollection":
        return replace(self, shown=(*self.shown, shown)) if shown.text else self

    def after_summary(self, history: Iterable[Message]) -> "Recollection":
        left = {message.text for message in history if isinstance(message, User)}
        return replace(
            self,
            shown=tuple(each for each in self.shown if each.text in left),
            dropped=(*self.dropped, *(each for each in self.shown if each.text not in left)),
        )
