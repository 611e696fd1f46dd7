"""A text's amounts in the unit that a field's name gives: for `days`, "3 weeks" is 21 and not 3."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, cached_property

from msgspec import Struct

from seatrial.checks.numbers import CURRENCY, MINUS, SPELLED, numbers_in


class Unit(Struct, frozen=True):
    """A field's name may hold one of `names`. A text may also have one of `spellings`."""

    kind: str
    size: Decimal
    names: tuple[str, ...]
    spellings: tuple[str, ...]


def _units(kind: str, *rows: tuple[str | int, str, str]) -> Iterator[Unit]:
    for size, names, spellings in rows:
        yield Unit(kind, Decimal(size), tuple(names.split()), tuple(spellings.split()))


# A singular is no name, since a field called `day` or `year` is a part of a date.
_UNITS = (
    *_units(
        "time",
        ("0.001", "milliseconds ms", "millisecond"),
        (1, "seconds secs", "second sec"),
        (60, "minutes mins", "minute min"),
        (3600, "hours hrs", "hour hr h"),
        (86_400, "days", "day"),
        (7 * 86_400, "weeks", "week wk wks"),
        (14 * 86_400, "fortnights", "fortnight"),
        (30 * 86_400, "months", "month"),
        (365 * 86_400, "years", "year yr yrs"),
    ),
    *_units(
        "mass",
        ("0.001", "milligrams mg", "milligram"),
        (1, "grams g", "gram"),
        (1000, "kilograms kg kilos", "kilogram kilo kgs"),
        (10**6, "tonnes", "tonne"),
        ("28.349523125", "ounces oz", "ounce"),
        ("453.59237", "lb lbs", "pound pounds"),
    ),
    *_units(
        "length",
        (1, "millimetres millimeters mm", "millimetre millimeter"),
        (10, "centimetres centimeters cm", "centimetre centimeter"),
        (1000, "metres meters m", "metre meter"),
        (10**6, "kilometres kilometers km", "kilometre kilometer"),
        ("25.4", "inches", "inch"),
        ("304.8", "feet ft", "foot"),
        (1_609_344, "miles", "mile mi"),
    ),
    *_units(
        "volume",
        (1, "millilitres milliliters ml", "millilitre milliliter"),
        (1000, "litres liters", "litre liter l"),
    ),
)
_NAMED = {name: unit for unit in _UNITS for name in unit.names}
_WRITTEN = {word: unit for unit in _UNITS for word in (*unit.names, *unit.spellings)}
_HALF = Decimal("0.5")
_ROUNDING = Decimal("0.02")  # 154 lb may be given as 70 kg
_MONTH, _YEAR = _NAMED["months"], _NAMED["years"]

_DIGITS = r"\d{1,20}(?:[.,']\d{1,20}|[ \u00a0\u202f]\d{3}){0,6}|\.\d{1,20}"
_FRACTION = r"(?:\d{1,3}(?:[ -]| and ))?[1-7]/[2-8]|(?:\d{1,3} ?)?[\u00bc-\u00be]"
_COUNT = rf"(?:{_FRACTION}|(?:{MINUS})?(?:{_DIGITS})|{SPELLED}(?: \(\d{{1,20}}\))?)"
_ADJECTIVE = r"(?:(?:full|whole|more|extra|additional|consecutive|working|business|calendar) )?"
_SHARES = {"half": _HALF, "quarter": Decimal("0.25"), "three quarters": Decimal("0.75")}
_COMPOUND = {"per", "sq", "square", "cubic"}  # in the name of a rate, an area or a volume
_LABEL = re.compile(r"[:=] ?\d")
_LABEL_OF_A_LONE_NUMBER = re.compile(r"(?m)[:=] ?\d+(?:[.,]\d+)?(?:\.?\r?$|[,;] | \w+[:=])")
_AFTER_A_UNITS_LABEL = re.compile(rf"(?<![a-z])(?:{'|'.join(_NAMED)})[:=] ?$", re.IGNORECASE)
# Elsewhere, a bare `30` or `30m` is no time, `in` is no unit and a hyphen is no bullet.
_SHORTHANDS = (
    (re.compile(r"(\dm)( ?[0-5]?\d(?:\.\d{1,9})?s)\b", re.IGNORECASE), r"\1in\2ec"),
    (re.compile(r"(\d(?:h|hrs?) ?[0-5]?\dm)\b", re.IGNORECASE), r"\1in"),
    (re.compile(r"(\dh[0-5]\d)\b(?![.,]\d| ?min| ?sec)", re.IGNORECASE), r"\1min"),
    (re.compile(r"(\d ?(?:ft|feet|foot),? ?\d{1,2} ?in)\b", re.IGNORECASE), r"\1ches"),
    (re.compile(r"(?m)^([ \t]{0,4}-)(?=\d[\d.,/-]* ?[^\W\d]+ [^\W\d])"), r"\1 "),
)
_MIXED_NUMBER = re.compile(rf"(?:\d|{SPELLED}) and (?:a|one|three)[ -]\w+$", re.IGNORECASE)
_BETWEEN_PARTS = re.compile(r",? ?(?:and )?", re.IGNORECASE)


class _Amount(Struct, frozen=True):
    found: re.Match[str]
    unit: Unit
    counts: set[Decimal]

    def mentions(self, value: Decimal) -> bool:
        """`2 and a half hours` mentions 2 as well as 2.5."""
        return value in self.counts or not numbers_in(self.found[0]).isdisjoint((value, abs(value)))


def unit_of(field: str) -> Unit | None:
    """That of `leave_days` or `weightKg`. Neither `price_per_kg` nor `area_m2` has one."""
    parts = re.findall(r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))(?:[23]$)?", field.rpartition(".")[2])
    words = {part.lower() for part in parts}
    numbered = {_NAMED[word[:-1]] for word in words if word[-1] in "23" and word[:-1] in _NAMED}
    units = {_NAMED[word] for word in words & _NAMED.keys()}
    units |= {unit for unit in numbered if unit.kind != "length"}
    return units.pop() if len(units) == 1 and words.isdisjoint(_COMPOUND) else None


class Measured:
    """A text, read in one unit."""

    def __init__(self, text: str, unit: Unit) -> None:
        for shorthand, in_full in _SHORTHANDS:
            text = shorthand.sub(in_full, text)
        self._text, self._unit = text, unit
        self._amounts = list(_amounts_in(text, unit.kind))
        self._foreign = [each for each in self._amounts if each.unit != unit]

    def converts_to(self, value: Decimal) -> bool:
        """It may be rounded by a little, unless the text has it in this very unit."""
        if any(each.unit == self._unit and value in each.counts for each in self._amounts):
            return True
        step = Decimal(1).scaleb(min(int(value.normalize().as_tuple().exponent), 0))
        near = (each for each in self._converted if abs(value - each) <= abs(each) * _ROUNDING)
        return any(abs(value - each) <= step * _HALF for each in near)

    def mistaken(self, value: Decimal) -> str | None:
        """The conversion that is due, if the text has `value` only in another unit."""
        source = next((each for each in self._foreign if each.mentions(value)), None)
        if source is None or value in self._other_numbers:
            return None
        count = value if value in source.counts else min(source.counts)
        right = round(float(_convert(count, source.unit, self._unit)), 4)
        return f"`{source.found[0]}`, and that is {right:.12g} {self._unit.names[0]}"

    @cached_property
    def _converted(self) -> set[Decimal]:
        return self._conversions(mean_month=False) | self._conversions(mean_month=True)

    def _conversions(self, mean_month: bool) -> set[Decimal]:
        """Of each amount, and of each series of ever smaller ones: `1 hour and 30 minutes`."""
        found, totals, last = set[Decimal](), set[Decimal](), None
        for amount in self._amounts:
            sizes = {_convert(n, amount.unit, self._unit, mean_month) for n in amount.counts}
            if last and last.unit.size > amount.unit.size and self._adjoin(last, amount):
                totals = {total + size for total in totals for size in sizes}
                found |= totals
            else:
                totals = sizes
            found |= sizes if amount.unit != self._unit else set()
            last = amount
        return found

    def _adjoin(self, first: _Amount, second: _Amount) -> bool:
        if second.found["sides"]:
            return False
        return bool(_BETWEEN_PARTS.fullmatch(self._text, first.found.end(), second.found.start()))

    @cached_property
    def _other_numbers(self) -> set[Decimal]:
        starts = (0, *(each.found.end() for each in self._foreign))
        ends = (*(each.found.start() for each in self._foreign), None)
        return numbers_in(";".join(self._text[a:b] for a, b in zip(starts, ends, strict=True)))


def _convert(count: Decimal, source: Unit, target: Unit, mean_month: bool = False) -> Decimal:
    """A month has 30 days or is a twelfth of a year. Beside years, it is always the twelfth."""
    month = _YEAR.size / 12 if mean_month or _YEAR in (source, target) else _MONTH.size
    given, wanted = (month if unit == _MONTH else unit.size for unit in (source, target))
    return count * given / wanted


def _amounts_in(text: str, kind: str) -> Iterator[_Amount]:
    pattern, units = _reader(kind)
    for found in pattern.finditer(text):
        if not (unit := units.get(found["unit"].casefold())):
            continue
        if _only_looks_like_one(found):
            continue
        share = _SHARES.get((found["share"] or "").casefold().replace("-", " "), Decimal(1))
        written = (*re.findall(_COUNT, found["others"] or "", re.IGNORECASE), found["count"] or "")
        counts = set[Decimal]().union(*map(_counts_in, written)) or {share}
        extra = _HALF if found["before"] or found["after"] else 0
        yield _Amount(found, unit, {count + extra for count in counts})


def _only_looks_like_one(found: re.Match[str]) -> bool:
    text, start = found.string, found.start()
    before = text[max(start - 30, 0) : start]
    is_between_labels = before.endswith((":", ": ", "=")) and _LABEL.match(text, found.end())
    if is_between_labels and (
        found["unit"][0].isupper()
        or _AFTER_A_UNITS_LABEL.search(before)
        or _LABEL_OF_A_LONE_NUMBER.match(text, found.end())
    ):
        return True  # in `Days: 5 Hours: 40`, the unit names the next number
    if share := found["share"]:
        return bool(_MIXED_NUMBER.search(before + share))  # `two and a quarter hours` is no quarter
    return not found["count"] and bool(_rate_start().search(before))  # nor `3 days a week` a week


@cache
def _rate_start() -> re.Pattern[str]:
    """Only a plural needs no count: neither `this year` nor the end of `I'm` starts a rate."""
    plurals = "|".join(word for word in _WRITTEN if word.endswith("s"))
    return re.compile(
        rf"(?:\b(?:once|twice|times|{plurals})|[{CURRENCY}][\d.,]+"
        rf"|(?:{_COUNT}|\b(?:an?|half))[ -]?{_ADJECTIVE}(?:{'|'.join(_WRITTEN)})) $",
        re.IGNORECASE,
    )


def _counts_in(written: str) -> set[Decimal]:
    if not re.fullmatch(_FRACTION, written):
        return numbers_in(written.partition("(")[0])
    parts = re.findall(r"\d+", unicodedata.normalize("NFKC", re.sub(r"(?=\D)", " ", written)))
    *whole, above, below = map(Decimal, parts)
    return {sum(whole, above / below)}


@cache
def _reader(kind: str) -> tuple[re.Pattern[str], dict[str, Unit]]:
    """No amount starts within a number, a fraction, a time of day or a sum of money."""
    units = {word: unit for word, unit in _WRITTEN.items() if unit.kind == kind}
    fresh = rf"(?<![\d.,{CURRENCY}])"
    side = rf"{_COUNT} ?(?:x|\u00d7|by) ?" if kind == "length" else "(?!)"
    # The hyphen of `1-1/2` or `forty-five` makes no range, and none starts within a date.
    least = rf"(?!\d+-\d/){_COUNT} ?(?:(?<!ty)-|-(?=[a-z]+ty\b)|\u2013|to|or) ?"
    gap = r"(?:-|[ \u00a0]|[ \u00a0]{2}(?-i:(?=[a-z])))?"  # a capital starts a table's next column
    pattern = (
        rf"{fresh}(?<!{fresh}\d/)(?<!{fresh}\d\d/)(?!(?<=\d:)\d\d)"
        rf"(?:(?P<others>(?<=between ){_COUNT} and |(?<!\d-)(?>(?P<sides>{side})|{least}){{1,2}})?"
        rf"(?P<count>{_COUNT})(?P<before> and a half)?\+?{gap}"
        r"|\b(?P<share>half|quarter|three[ -]quarters)(?: of)?(?: an?)?[ -]|\ban? )"
        rf"{_ADJECTIVE}(?P<unit>{'|'.join(units)})(?![^\W\d])(?P<after> and a half)?"
    )
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE), units
