"""What a call cost."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct

from seatrial.core.budget import Cost, Price, Usage
from seatrial.models.address import OLLAMA, host_of, is_private
from seatrial.models.listed import look_up
from seatrial.models.listed.rows import UNLISTED, Row
from seatrial.models.model import ADAPTED, Model, split_name
from seatrial.models.providers import CUSTOM, EMBEDDED

# For a model with no known price. It is on the high side of today's prices, so that the cap trips
# early, not late.
FALLBACK = Price(5.0, 25.0)
FREE = Price(0.0, 0.0)

# Where pydantic-ai's name for a provider is not one that genai-prices knows.
_SELLERS = {"azure-responses": "azure"}

Source = Literal["stated", "local", "listed", "estimated"]


class Bill(Struct, frozen=True):
    price: Price
    cost: Cost
    source: Source


class Tariff:
    """The prices of one model at the server `url`."""

    def __init__(self, model: Model, url: str) -> None:
        self._stated, self._url = model.price, url
        self._provider, self._name = split_name(model)

    @property
    def window(self) -> int | None:
        return self._row.window

    def bill(self, usage: Usage, now: datetime) -> Bill:
        if self._stated:
            return Bill(self._stated, Cost(self._stated.of(usage)), "stated")
        if self._is_local():
            return Bill(FREE, Cost(), "local")
        estimate = Bill(FALLBACK, Cost(FALLBACK.of(usage), estimated=True), "estimated")
        return listed_bill(self._row, usage, now) or estimate

    def _is_local(self) -> bool:
        if self._provider.name == OLLAMA:  # which passes a `cloud` model on to its own service
            return is_private(host_of(self._url)) and not self._name.endswith((":cloud", "-cloud"))
        return self._provider == EMBEDDED

    @cached_property
    def _row(self) -> Row:
        if self._provider == EMBEDDED or self._provider.name == OLLAMA:
            return UNLISTED
        seller, name = self._provider.name, self._name.removeprefix("models/")
        if self._provider == ADAPTED:
            seller, _, name = name.removeprefix("gateway/").partition(":")
        known = None if self._provider == CUSTOM else _SELLERS.get(seller, seller)
        return look_up(known, self._url, name)


def listed_bill(row: Row, usage: Usage, now: datetime) -> Bill | None:
    """`None` where the row does not say what tokens cost."""
    listed = row.rates(now)
    if listed is None:
        return None
    rates = {unit: rate.at(usage.input_tokens) for unit, rate in listed.items()}
    if not any(rates.values()):
        # That its maker gives a model away says nothing about another server.
        return None if row.guessed else Bill(FREE, Cost(), "listed")
    if not rates.keys() & {"input_mtok", "output_mtok", "requests_kcount"}:
        return None
    price = Price(
        rates.get("input_mtok", 0.0),
        rates.get("output_mtok", 0.0),
        rates.get("cache_read_mtok"),
        rates.get("cache_write_mtok"),
    )
    reasoning = min(usage.reasoning_tokens, usage.output_tokens)
    surcharge = reasoning * (rates.get("output_reasoning_mtok", price.output) - price.output) / 1e6
    fee = rates.get("requests_kcount", 0.0) / 1e3
    return Bill(price, Cost(price.of(usage) + surcharge + fee), "listed")
