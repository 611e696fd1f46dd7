"""Read genai-prices itself, which takes a third of a second to import."""

from datetime import UTC, date, datetime, time

from genai_prices import data, data_snapshot, types

from seatrial.models.listed.rows import UNLISTED, Period, Rate, Row


def derive(seller: str | None, url: str, name: str) -> Row:
    """The package itself matches the name, so the two cannot disagree on which model is meant."""
    # The bundled data: the program around us may have installed other data for itself.
    snapshot = data_snapshot.DataSnapshot(data.providers, from_auto_update=False)
    try:
        provider = snapshot.find_provider(None, seller, url or None)
    except LookupError:
        provider = None
    try:
        _, model = snapshot.find_provider_model(name, provider, seller, None)
        return Row(periods_of(model), model.context_window or None, guessed=provider is None)
    except LookupError:
        return UNLISTED


def periods_of(model: types.ModelInfo) -> tuple[Period, ...]:
    if not isinstance(model.prices, list):
        return (Period(_rates(model.prices)),)
    periods = []
    for each in model.prices:
        match each.constraint:
            case None:
                periods.append(Period(_rates(each.prices)))
            case types.StartDateConstraint(start_date=since):
                periods.append(Period(_rates(each.prices), since))
            case types.TimeOfDateConstraint(start_time=start, end_time=end):
                periods.append(Period(_rates(each.prices), hours=(_utc(start), _utc(end))))
            case _:  # a later release's kind of condition: an estimate is better than a wrong price
                return ()
    return tuple(periods)


def _rates(prices: types.ModelPrice) -> dict[str, Rate]:
    rates = {}
    for unit, price in vars(prices).items():
        if isinstance(price, types.TieredPrices):
            tiers = tuple((tier.start, float(tier.price)) for tier in price.tiers)
            rates[unit] = Rate(float(price.base), tiers)
        elif price is not None and not unit.startswith("_"):
            rates[unit] = Rate(float(price))
    return rates


def _utc(hour: time) -> time:
    moment = datetime.combine(date(2000, 1, 1), hour, hour.tzinfo or UTC)
    return moment.astimezone(UTC).time()
