"""What a run spent on each model."""

from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Cost, Price, Usage

Purpose = Literal["turns", "upkeep", "subagents", "hooks"]


class Account(Struct, frozen=True, kw_only=True):
    """`model` is the name that was asked for, and `answered_by` the provider's names for it.

    `prices` has more than one entry where long prompts, or some hours, cost more.
    """

    model: str
    purpose: Purpose
    calls: int = 1
    usage: Usage
    cost: Cost
    prices: tuple[Price, ...] = ()
    answered_by: tuple[str, ...] = ()


def booked(accounts: tuple[Account, ...], entry: Account) -> tuple[Account, ...]:
    for index, old in enumerate(accounts):
        if (old.model, old.purpose) == (entry.model, entry.purpose):
            new = Account(
                model=old.model,
                purpose=old.purpose,
                calls=old.calls + entry.calls,
                usage=old.usage + entry.usage,
                cost=old.cost + entry.cost,
                prices=tuple(dict.fromkeys((*old.prices, *entry.prices))),
                answered_by=tuple(dict.fromkeys((*old.answered_by, *entry.answered_by))),
            )
            return (*accounts[:index], new, *accounts[index + 1 :])
    return (*accounts, entry)
