"""Hold work against a case's reference, wherever only one value can be right."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from msgspec import Struct

from seatrial.checks.checker import Checker
from seatrial.core.fields import WHOLE, Place, is_blank, leaves, name_of
from seatrial.core.messages import Json
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import DATA_FORMATS, format_of, parse_file
from seatrial.folder.schema import keywords_at

_PHRASE_WORDS = 5  # a name or a label; a longer text can be worded in many right ways
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?")  # 007 is an identifier


class Comparison(Struct):
    """`compared` counts the values and files that could differ and so show something."""

    differences: list[str] = []
    uncompared: list[str] = []
    compared: int = 0


def compare(work: fmt.Work, case: fmt.Case, checker: Checker) -> Comparison:
    found, reference = Comparison(), case.reference
    if reference.output is not None:
        _answers(work.output, reference.output, (), checker, found)
    for path, wanted in reference.files.items():
        got = work.files.get(path, case.files.get(path))
        if got is None or wanted is None:
            found.compared += got != wanted or wanted is None
            if got != wanted:
                found.differences.append(f"`{path}` {'is missing' if got is None else 'remains'}")
        elif _is_data(path, checker):
            found.compared += 1
            found.differences += _data(path, got, wanted)
        elif got.rstrip().splitlines() == wanted.rstrip().splitlines():
            found.compared += 1
        else:
            found.uncompared.append(path)
    found.uncompared += (  # the reference leaves these alone, but other right work need not
        path
        for path, content in work.files.items()
        if path not in reference.files and content != case.files.get(path)
    )
    found.uncompared = list(dict.fromkeys(found.uncompared))
    return found


def is_comparable(reference: fmt.Work, checker: Checker) -> bool:
    """Whether it has a value or a file of which only one form is right."""
    values = () if reference.output is None else leaves(reference.output)
    return any(not _is_prose(value, place, checker) for place, value in values) or any(
        _is_data(path, checker) for path in reference.files
    )


def _is_data(path: str, checker: Checker) -> bool:
    return format_of(path) in (*DATA_FORMATS, "toml") and path not in checker.blind_spots


def _answers(got: Json, wanted: Json, place: Place, checker: Checker, found: Comparison) -> None:
    field = name_of(place)
    if isinstance(got, dict) and isinstance(wanted, dict):
        for key in wanted | got:
            _answers(got.get(key), wanted.get(key), (*place, key), checker, found)
    elif _same(got, wanted) or (is_blank(got) and is_blank(wanted)):
        found.compared += 1
    elif _is_prose(wanted, place, checker) and not is_blank(got):
        found.uncompared.append(field)
    elif isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
        if _is_grounded(field, checker) or "enum" in keywords_at(checker.schema, (*place, 0)):
            got, wanted = sorted(got, key=_key), sorted(wanted, key=_key)  # a set of picks
        for index, pair in enumerate(zip(got, wanted, strict=True)):
            _answers(*pair, (*place, index), checker, found)
    else:
        found.compared += 1
        subject = "the answer" if field == WHOLE else f"`{field}`"
        found.differences.append(f"{subject} is {_shown(got)}, not {_shown(wanted)}")


def _is_prose(wanted: Json, place: Place, checker: Checker) -> bool:
    if isinstance(wanted, list):
        return any(_is_prose(item, (*place, 0), checker) for item in wanted)
    field = name_of(place)
    if not isinstance(wanted, str) or _is_grounded(field, checker):
        return False
    if "enum" in keywords_at(checker.schema, place):
        return False
    return field in checker.blind_spots or len(wanted.split()) > _PHRASE_WORDS


def _is_grounded(field: str, checker: Checker) -> bool:
    grounded = (check for check in checker.checks if isinstance(check, fmt.Grounded))
    return any(check.field == field and check.match != "numbers" for check in grounded)


def _data(path: str, got: str, wanted: str) -> list[str]:
    try:
        right = parse_file(format_of(path), wanted.encode())
    except ValueError:
        return [] if got == wanted else [f"`{path}` differs from the reference"]
    try:
        given = parse_file(format_of(path), got.encode(errors="surrogateescape"))
    except ValueError as error:
        return [f"`{path}` does not parse: {error}"]
    first = next(_unequal(given, right, "", typed=format_of(path) != "csv"), None)
    return [f"in `{path}`, {first}"] if first else []


def _unequal(got: Json, wanted: Json, where: str, *, typed: bool) -> Iterator[str]:
    """In a file, letter case counts. In a `typed` one, "3.10" is not "3.1"."""
    if isinstance(got, dict) and isinstance(wanted, dict):
        for key in wanted | got:
            if key in got and key in wanted:
                yield from _unequal(got[key], wanted[key], f"{where}/{key}", typed=typed)
            else:
                yield f"`{where}/{key}` is {'extra' if key in got else 'missing'}"
    elif isinstance(got, list) and isinstance(wanted, list):
        if len(got) != len(wanted):
            yield f"`{where or '/'}` has {len(got)} entries, not {len(wanted)}"
        for index, pair in enumerate(zip(got, wanted, strict=False)):
            yield from _unequal(*pair, f"{where}/{index}", typed=typed)
    elif _plain(got) != _plain(wanted) or (typed and _are_other_digits(got, wanted)):
        yield f"`{where or '/'}` is {_shown(got)}, not {_shown(wanted)}"


def _same(got: Json, wanted: Json) -> bool:
    alike = not isinstance(wanted, dict | list) and _key(got) == _key(wanted)
    return alike and not _are_other_digits(got, wanted)


def _are_other_digits(got: Json, wanted: Json) -> bool:
    """Where both are text, "3.10" is not "3.1"."""
    texts = isinstance(got, str) and isinstance(wanted, str)
    return texts and bool(_NUMBER.fullmatch(wanted)) and got != wanted


def _key(value: Json) -> str:
    return " ".join(_plain(value).casefold().split())


def _plain(value: Json) -> str:
    """The same text for 12, 12.0 and "12", and another for null and "null"."""
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        return f'"{value.strip()}"'
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        exact = f"{Decimal(str(value)):f}"
        return exact.rstrip("0").rstrip(".") if "." in exact else exact
    return json.dumps(value, sort_keys=True, default=str)


def _shown(value: Json) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 80)
