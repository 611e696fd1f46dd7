"""The keys of `after`."""

import re

_PART = r"(?:(\d{1,12}(?:[.,]\d{1,9})?)%s)?"
_ISO = re.compile(
    f"P{_PART % 'W'}{_PART % 'D'}(?:T{_PART % 'H'}{_PART % 'M'}{_PART % 'S'})?", re.IGNORECASE
)
_ISO_SECONDS = (604_800, 86_400, 3600, 60, 1)
_PLAIN = re.compile(r"(\d{1,15}(?:\.\d{0,9})?|\.\d{1,9})(ms|s|)", re.IGNORECASE)

FORMS = "milliseconds, `50ms`, `1.5s`, or an ISO duration such as `PT5M` or `P2D`"


def seconds_of(delay: str) -> float | None:
    """`None` if it has none of the `FORMS`."""
    if plain := _PLAIN.fullmatch(delay.strip()):
        return float(plain[1]) / (1 if plain[2].lower() == "s" else 1000)
    if (iso := _ISO.fullmatch(delay.strip())) and any(iso.groups()):
        parts = zip(iso.groups(), _ISO_SECONDS, strict=True)
        return sum(float(part.replace(",", ".")) * unit for part, unit in parts if part)
    return None
