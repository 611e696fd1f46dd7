"""What a function takes, as a JSON Schema for the model and as a record that converts its call."""

import inspect
import re
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec

from seatrial.core.messages import Json
from seatrial.functions import Function, unbound
from seatrial.tools.tool import compact_schema

_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
# An entry goes on over the lines that are indented further.
_ENTRY = re.compile(r"^([ \t]+)(\w+)(?: \(.*?\))?:(.*(?:\n\1[ \t].*)*)", re.MULTILINE)
# Their constraints would be neither shown nor enforced.
_FOREIGN_CONSTRAINTS = ("pydantic", "annotated_types")


class Signature:
    """Raises `TypeError`, `NameError` or `ValueError` for a function that no model could call.

    An argument that the model leaves out is `UNSET` in `record`, so the function's own default
    applies, whatever it is. `nullable` are the parameters to which `None` can be passed.
    """

    def __init__(self, function: Function) -> None:
        self.description, described = _documentation(unbound(function))
        parameters = _offered(function)
        kinds = _annotations(unbound(function), parameters)
        fields: list[Any] = []
        for name, parameter in parameters.items():
            kind = _described(parameter, kinds.get(name, Any), described.get(name))
            required = parameter.default is parameter.empty
            fields.append((name, kind) if required else (name, kind, msgspec.UNSET))
        self.record = msgspec.defstruct("_Arguments", fields, kw_only=True)
        self.schema = _schema(self.record, parameters)
        self.nullable = {name for name in parameters if _takes_none(kinds.get(name, Any))}

    def typed(self, given: dict[str, Json]) -> msgspec.Struct:
        return msgspec.convert(given, self.record, strict=False, dec_hook=_from_json)


def as_json(value: object) -> Json:
    """For what msgspec cannot encode: a pydantic model's fields, and else the value's text."""
    dump = getattr(value, "model_dump", None)
    return dump(mode="json") if dump else str(value)


def _documentation(function: Function) -> tuple[str, dict[str, str]]:
    """The docstring without its list of arguments, and what that list says of each."""
    text = inspect.getdoc(function) or ""
    entries = _ENTRY.findall("".join(_SECTION.findall(text)))
    return _SECTION.sub("", text).strip(), {
        name: " ".join(said.split()) for _, name, said in entries
    }


def _offered(function: Function) -> dict[str, inspect.Parameter]:
    """What a `partial` has bound may be a secret, so the model neither sees nor replaces it."""
    parameters = dict(inspect.signature(function).parameters)
    while isinstance(function, partial):
        parameters = {n: each for n, each in parameters.items() if n not in function.keywords}
        function = function.func
    for name, parameter in parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter `{name}` cannot be passed by name")
    return parameters


def _annotations(function: Function, parameters: dict[str, inspect.Parameter]) -> dict[str, Any]:
    """Only of `parameters`, since the others may name what only a type checker imports."""
    written = {n: p.annotation for n, p in parameters.items() if p.annotation is not p.empty}
    home = inspect.getmodule(inspect.unwrap(function))
    names = getattr(inspect.unwrap(function), "__globals__", vars(home) if home else {})
    return get_type_hints(SimpleNamespace(__annotations__=written), names, include_extras=True)


def _described(parameter: inspect.Parameter, kind: Any, said: str | None) -> Any:
    remarks = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    for remark in (*remarks, parameter.default):
        if type(remark).__module__.partition(".")[0] in _FOREIGN_CONSTRAINTS:
            raise TypeError(f"constrain `{parameter.name}` with `msgspec.Meta`, not with pydantic")
    said = next((remark for remark in remarks if isinstance(remark, str)), said)
    return Annotated[kind, msgspec.Meta(description=said)] if said else kind


def _schema(record: type, parameters: dict[str, inspect.Parameter]) -> dict[str, Json]:
    inner: dict[str, Json] = {}
    refused: list[str] = []  # msgspec would replace an error of the hook's with one of its own

    def of_other_class(kind: type) -> dict[str, Json]:
        if issubclass(kind, PurePath):
            return {"type": "string"}
        if (describe := getattr(kind, "model_json_schema", None)) is None:
            refused.append(kind.__name__)
            return {"type": "null"}
        schema: dict[str, Json] = describe()
        inner.update(schema.pop("$defs", {}))
        return schema

    (reference,), known = msgspec.json.schema_components([record], schema_hook=of_other_class)
    if refused:
        raise TypeError(f"a `{refused[0]}` cannot be made from JSON; bind it with `partial`")
    schema = known.pop(reference["$ref"].rpartition("/")[2])
    for name, parameter in parameters.items():
        with suppress(TypeError, ValueError):  # such a default is not shown, and still applies
            if parameter.default is not parameter.empty:
                default = msgspec.json.decode(msgspec.json.encode(parameter.default))
                schema["properties"][name] = schema["properties"][name] | {"default": default}
    return compact_schema(schema, inner | known)


def _from_json(kind: type, value: Json) -> object:
    return getattr(kind, "model_validate", kind)(value)


def _takes_none(kind: Any) -> bool:
    """Not for a parameter without a type, since many models send null for "not given"."""
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    is_union = get_origin(kind) in (Union, UnionType)
    return is_union and type(None) in get_args(kind)
