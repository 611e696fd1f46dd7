"""`--fields`: which names a command's data has, and the data cut down to some of them."""

import types
import typing
from collections.abc import Callable, Iterable

import msgspec

from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, printable, shorten
from seatrial.frontends.inputs import require_line
from seatrial.frontends.likeness import Mistyped, alike

MAX_DEPTH = 64  # of a dotted name, as of the JSON that it reaches into

_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_SCALARS = (str, int, float, type(None))


def gives_list(handler: Callable[..., object]) -> bool:
    origins = (typing.get_origin(each) or each for each in _members(_returned(handler)))
    return any(isinstance(origin, type) and issubclass(origin, list) for origin in origins)


def require_known(fields: tuple[str, ...], handler: Callable[..., object]) -> None:
    """By the handler's return type, so that a slip of the pen costs no run."""
    for field in fields:
        require_line(field, "`--fields`")
        parts, kinds = field.split("."), [_returned(handler)]
        if len(parts) > MAX_DEPTH:
            raise SeatrialError("INVALID_ARGUMENT", f"`--fields` goes over {MAX_DEPTH} levels deep")
        for depth, part in enumerate(parts):
            if (known := _fields_of(kinds)) is None:
                break
            if part not in known:
                raise _unknown(parts, depth, known)
            kinds = known[part]


def require_keys(fields: tuple[str, ...], data: dict[str, object]) -> None:
    for parts in (field.split(".") for field in fields):
        if parts[0] not in data:
            raise _unknown(parts, 0, data)


def select(data: Json, fields: Iterable[str]) -> Json:
    """In the order asked for. A name reaches through lists, into each of their items."""
    if isinstance(data, list):
        return [select(item, fields) for item in data]
    if not isinstance(data, dict):
        return data
    wanted: dict[str, list[str]] = {}
    for field in fields:
        name, _, rest = field.partition(".")
        wanted.setdefault(name, []).append(rest)
    return {
        name: select(data[name], rests) if all(rests) else data[name]
        for name, rests in wanted.items()
        if name in data
    }


def rows(data: Json, fields: tuple[str, ...]) -> list[str]:
    """A line for each record, with a tab between its values, for `cut` and `awk`."""
    records = data if isinstance(data, list) else [data]
    return ["\t".join(_cell(_value_at(record, field)) for field in fields) for record in records]


def _cell(value: Json) -> str:
    if isinstance(value, str):
        return value.translate(_ESCAPES)
    return "" if value is None else msgspec.json.encode(value).decode()


def _value_at(data: Json, field: str) -> Json:
    if isinstance(data, list):
        return [_value_at(item, field) for item in data]
    name, _, rest = field.partition(".")
    value = data.get(name) if isinstance(data, dict) else None
    return _value_at(value, rest) if rest else value


def _unknown(parts: list[str], depth: int, known: Iterable[str]) -> SeatrialError:
    before = "".join(f"{part}." for part in parts[:depth])
    wrong = printable(shorten(before + parts[depth], 80))
    near = [before + name for name in alike(parts[depth], known)]
    listed = [before + name for name in known]
    details = f"The fields are {names(listed, len(listed))}." if listed else None
    return Mistyped(f"the data has no field `{wrong}`", "--fields", ".".join(parts), near, details)


def _returned(handler: Callable[..., object]) -> object:
    return typing.get_type_hints(handler)["return"]


def _members(kind: object) -> list[object]:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        return [member for each in typing.get_args(kind) for member in _members(each)]
    return [kind]


def _fields_of(kinds: list[object]) -> dict[str, list[object]] | None:
    """The types of each field of any of `kinds`. `None` where any name may occur."""
    found: dict[str, list[object]] = {}
    waiting = list(kinds)
    while waiting:
        kind = waiting.pop(0)
        origin = typing.get_origin(kind)
        if origin in (typing.Union, types.UnionType, list, tuple):
            waiting += (each for each in typing.get_args(kind) if each is not Ellipsis)
        elif isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            for field in msgspec.structs.fields(kind):
                found.setdefault(field.name, []).append(field.type)
        elif not (
            origin is typing.Literal or (isinstance(kind, type) and issubclass(kind, _SCALARS))
        ):
            return None
    return found
