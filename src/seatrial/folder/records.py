"""Turn a person's JSON or TOML into records, with errors that say what to change."""

import json
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import TypeVar

import msgspec
from msgspec import inspect

from seatrial.core.messages import Json
from seatrial.core.text import nearest, shorten

Record = TypeVar("Record")

_SCALARS: dict[type[inspect.Type], tuple[str, tuple[type, ...]]] = {
    inspect.FloatType: ("a number", (int, float)),
    inspect.StrType: ("text", (str,)),
    inspect.NoneType: ("null", (type(None),)),
}


def to_record(value: Json, kind: type[Record]) -> Record:
    """Raises `ValueError`. An unknown key or name is reported with the nearest known one."""
    _check_names(value, inspect.type_info(kind), "")
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        message = str(error).replace(" - at `$.", " at `")
        message = message.replace(r"`str` matching regex '\\S'", "text that is not blank")
        raise ValueError(message[0].lower() + message[1:]) from None


def require_known(what: str, name: object, known: Collection[str], where: str) -> None:
    """Raises `ValueError` unless `name` is one of `known`."""
    if not (isinstance(name, str) and name in known):
        place = f" in `{where.removeprefix('.')}`" if where else ""
        raise ValueError(
            f"unknown {what} `{shorten(str(name), 60)}`{place}; "
            f"the nearest known one is `{nearest(str(name), known)}`"
        )


def require_relative(path: str) -> None:
    pure = PurePosixPath(path)
    if pure.is_absolute() or ".." in pure.parts or not pure.parts or "\0" in path:
        raise ValueError(f"the path `{path}` must be relative and stay inside its folder")


def _check_names(value: Json, info: inspect.Type, where: str) -> None:
    match info, value:
        case inspect.Metadata(), _:
            _check_names(value, info.type, where)
        case inspect.UnionType(), dict():
            structs = {t.tag: t for t in info.types if isinstance(t, inspect.StructType)}
            tag_field = next((struct.tag_field for struct in structs.values()), None)
            if tag_field in value:
                require_known(str(tag_field), value[tag_field], list(map(str, structs)), where)
                _check_names(value, structs[value[tag_field]], where)
            elif tag_field:
                known = {str(tag_field)} | {f.name for s in structs.values() for f in s.fields}
                for key in value:
                    require_known("key", key, sorted(known), where)
            elif len(structs) == 1:  # an optional table
                _check_names(value, structs[None], where)
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in info.fields}
            for key, item in value.items():
                if key != info.tag_field:
                    require_known("key", key, fields or [str(info.tag_field)], where)
                    _check_names(item, fields[key], f"{where}.{key}")
        case inspect.DictType(), dict():
            for key, item in value.items():
                _check_entry(item, info.value_type, f"{where}.{shorten(key, 60)}")
        case inspect.VarTupleType(), list():
            for index, item in enumerate(value):
                _check_names(item, info.item_type, f"{where}[{index}]")
        case inspect.LiteralType(), str():
            require_known("value", value, list(map(str, info.values)), where)


def _check_entry(value: Json, info: inspect.Type, where: str) -> None:
    """msgspec's own message for an entry of a table leaves out its key."""
    choices = info.types if isinstance(info, inspect.UnionType) else (info,)
    allowed = [_SCALARS[type(choice)] for choice in choices if type(choice) in _SCALARS]
    if len(allowed) == len(choices) and not any(type(value) in kinds for _, kinds in allowed):
        wanted = " or ".join(words for words, _ in allowed)
        shown = shorten(json.dumps(value, ensure_ascii=False, default=str), 60)
        raise ValueError(f"`{where.removeprefix('.')}` must be {wanted}, not `{shown}`")
