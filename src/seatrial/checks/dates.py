"""Whether a text states a date. Month names are English; digits may come in either order."""

import re
from datetime import date

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_LEAP_YEAR = "2000"  # stands in for a missing year, so that 29 February is a date


def date_fault(value: str, text: str) -> str | None:
    """`value` is `YYYY-MM-DD`, or `--MM-DD` for a date that has no year."""
    yearless = value.startswith("--")
    try:
        if not re.fullmatch(r"(\d{4}|-)-\d\d-\d\d", value):
            raise ValueError(value)
        day = date.fromisoformat(_LEAP_YEAR + value[1:] if yearless else value)
    except ValueError:
        return "is not a date in the form YYYY-MM-DD"
    text = " ".join(text.casefold().split())
    years = _years_stated(day, text)
    if not years:
        return "is not a date that the input states"
    if yearless:
        return None if None in years else "leaves out the year that the input gives"
    if years & {str(day.year), f"{day.year % 100:02}"}:
        return None
    if None not in years:
        return "has another year than the input gives"
    # "From 3 March to 9 March 2026" gives the year once.
    if re.search(rf"(?<![\w#-]){day.year}(?!\d)", text):
        return None
    return f"has a year that the input does not give; without a year it is `--{day:%m-%d}`"


def _years_stated(day: date, text: str) -> set[str | None]:
    """The year beside each mention of the day and month, or `None` where it has none."""
    name = _MONTHS[day.month - 1]
    month, dom = f"0?{day.month}", f"0?{day.day}"
    word = rf"(?<![a-z])(?:{name}|{name[:4]}|{name[:3]})(?![a-z])\.?"
    ordinal = rf"(?<!\d)(?<!\d:){dom}(?:st|nd|rd|th)?(?!:?\d)"  # no part of 10:30
    year = r"(?:,? ?[-/]? ?(?P<year>\d{4}|(?<=[-/])\d\d)(?![\d:]))?"
    start, digits = r"(?<!\d)(?<!\d[-/.])", f"(?:{dom}(?P<a>[-/.]){month}|{month}(?P<b>[-/.]){dom})"
    forms = (
        rf"{start}(?P<year>\d{{4}}) ?[-/.年] ?{month} ?[-/.月] ?{dom}(?!\d)",
        rf"(?<!\d)(?P<year>\d{{4}}){day:%m%d}(?!\d)",
        rf"{start}{digits}(?:(?P=a)|(?P=b))(?P<year>\d{{4}}|\d\d)(?!\d)",
        rf"{start}(?:{dom}/{month}|{month}/{dom})(?![\d/])(?P<year>(?!))?",
        rf"{ordinal}(?: of |\. |[ /-])?{word}{year}",
        rf"{word}(?: the |[ /-])?{ordinal}{year}",
    )
    return {match["year"] for form in forms for match in re.finditer(form, text)}
