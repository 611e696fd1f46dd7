"""What a cell can mean. A number or a date may have two readings, as `1.234` and `01/02/2024`."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal

from seatrial.core import strict_json
from seatrial.core.fields import is_blank
from seatrial.core.messages import Json

Readings = dict[str, Json]
"""Each value that a cell can have, by the convention under which it has it."""

_NOTHING = {"-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "none", "null", "\\n"}
_YES = {"true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "s\u00ed", "\u2713"}
_NO = {"false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "\u2717"}
_CURRENCY = re.compile(r"[$\u20ac\u00a3\u00a5\u20b9]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)\b")
_NUMBER_FORMS = {
    convention: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+|(?=[{point}]))"
        rf"(?:[{point}]\d+)?(?:e[-+]?\d\d?)?"
    )
    for convention, group, point in (("point", "[, ']", "."), ("comma", "[. ']", ","))
}
_MIDNIGHT = re.compile(r"[T ](?:0?0:00(?::00(?:\.0+)?)?(?:Z|\+00:?00)?|12:00(?::00)? AM)$", re.I)
_DATE_FORMS = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
}
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_SERIAL = re.compile(r"[2-6]\d{4}(?:\.0)?")  # a spreadsheet's count of days, for 1954 to 2091
_SERIAL_START = date(1899, 12, 30)
_LONGEST_VALUE = 60


def text_of(cell: Json) -> str:
    """A spreadsheet's guard for leading zeros, `="007"` or `'007`, is not part of the value."""
    if isinstance(cell, bool):
        return str(cell).lower()
    text = unicodedata.normalize("NFC", "" if cell is None else str(cell)).strip()
    guarded = re.fullmatch(r'="([^"]*)"|\'([\d+=][^\']*)', text)
    return (guarded[1] or guarded[2] or "") if guarded else text


def is_nothing(cell: Json) -> bool:
    """Empty, or a word for that. In a column of labels such a word is a label."""
    return is_blank(cell) or cell == [] or text_of(cell).casefold() in _NOTHING


def label_key(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
    return " ".join(re.split(r"[\s_-]+", folded))


def truth(cell: Json) -> bool | None:
    word = text_of(cell).casefold()
    return True if word in _YES else False if word in _NO else None


def numbers(cell: Json) -> Readings:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return dict.fromkeys(_NUMBER_FORMS, _plain(Decimal(str(cell))))
    if len(text := text_of(cell)) > _LONGEST_VALUE:
        return {}
    text = _CURRENCY.sub("", unicodedata.normalize("NFKC", text)).strip().removesuffix("%").strip()
    text = text.lower().replace("\u2212", "-").replace("\u2019", "'")
    text = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", text)  # as accountants write a minus
    found = {}
    for convention, form in _NUMBER_FORMS.items():
        if form.fullmatch(text) and re.match(r"[-+.,]*\d", text):
            digits = re.sub("[, ']" if convention == "point" else "[. ']", "", text)
            found[convention] = _plain(Decimal(digits.replace(",", ".")))
    return found


def dates(cell: Json) -> Readings:
    text = _MIDNIGHT.sub("", text_of(cell))
    if not isinstance(cell, str) or len(text) > _LONGEST_VALUE:
        return {}
    if re.fullmatch(r"--\d\d-\d\d", text):
        return dict.fromkeys(_DATE_FORMS, text)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|^\w+day,? ", "", text))
    if len(parts) != 3:
        return {}
    spaced = " ".join(parts).replace("Sept ", "Sep ")
    if plain := _date(spaced, _PLAIN_DATES):
        return dict.fromkeys(_DATE_FORMS, plain)
    if not re.fullmatch(r"\d+([-/.]) ?\d+\1 ?\d+", text):
        return {}
    # Nobody puts the month first with dots.
    forms = {k: v for k, v in _DATE_FORMS.items() if "." not in text or k == "day first"}
    return {name: day for name, each in forms.items() if (day := _date(spaced, each))}


def dates_or_serials(cell: Json) -> Readings:
    """For a column that is known to hold dates. The checks hold each against its input."""
    if _SERIAL.fullmatch(text := text_of(cell)):
        return dict.fromkeys(_DATE_FORMS, (_SERIAL_START + timedelta(float(text))).isoformat())
    return dates(cell)


def items(cell: Json) -> list[Json] | None:
    """The list that a cell is, or spells in JSON or as Python prints one."""
    if isinstance(cell, list):
        return cell
    if (text := text_of(cell)).startswith("[") and text.endswith("]"):
        for spelling in (text, text.replace("'", '"')):
            with suppress(ValueError):
                return list(strict_json.parse(spelling))
    return None


def parts(cell: Json) -> list[str]:
    """A cell cut at the strongest separator that it has."""
    text = text_of(cell)
    separator = next((mark for mark in "\n;|" if mark in text), ",")
    return [part.strip() for part in text.split(separator) if part.strip()]


def _date(spaced: str, forms: tuple[str, ...]) -> str | None:
    for form in forms:
        with suppress(ValueError):
            day: date = datetime.strptime(spaced, form).date()
            return day.isoformat()
    return None


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)
