"""What a client leaves in the database for the workers. They take none of it on trust."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from seatrial.core.budget import Limits
from seatrial.core.consent import Answer
from seatrial.core.problem import SeatrialError
from seatrial.flow.waiting import Reply
from seatrial.runtime.past.recipe import ModelRecipe
from seatrial.runtime.rights.permissions import Permissions

T = TypeVar("T")


class _Stored(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A field that a worker does not know might be a restriction, so it is not passed over."""


class Setup(_Stored, frozen=True, kw_only=True):
    """What a batch's runs share, as its latest command gave it. `limits` are each run's."""

    model: ModelRecipe
    overriding: bool
    limits: Limits
    permissions: Permissions


class Order(_Stored, frozen=True, kw_only=True):
    """What `runs resume` was given: an `answer` to a question, or a workflow's `reply`."""

    answer: Answer | None = None
    reply: Reply | None = None
    subject: str = ""


def decoded(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        message = f"the batch was stored by another version of Seatrial, or is damaged: {error}"
        raise SeatrialError("UNREADABLE_RUN", message) from None
