"""A plain Python function as a tool. It is the caller's own code, so it runs in this process."""

import inspect
import re
from typing import Annotated, Any, get_type_hints

import msgspec

from seatrial.core.problem import SeatrialError
from seatrial.folder.format import TOOL_NAME
from seatrial.functions import READ_ONLY, Function, call_function, name_of_function
from seatrial.tools.tool import Tool

_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\s*$", re.MULTILINE)


class FunctionTool(Tool[msgspec.Struct]):
    """The schema comes from the annotations, the descriptions from the docstring."""

    def __init__(self, function: Function, name: str = "") -> None:
        self._function = function
        self.contained = getattr(function, READ_ONLY, False) is True
        self.name = name or name_of_function(function)
        summary, *rest = _SECTION.split(inspect.getdoc(function) or "", maxsplit=1)
        self.description = summary.strip()
        try:
            if not re.fullmatch(TOOL_NAME, self.name):
                raise TypeError("it needs a name of letters, digits and underscores")
            self.arguments = _arguments(function, "".join(rest))
            self.spec()
        except (TypeError, NameError, ValueError) as error:
            message = f"`{self.name}` cannot be a tool: {error}"
            raise SeatrialError("INVALID_ARGUMENT", message) from None

    def read_only(self, arguments: msgspec.Struct) -> bool:
        return self.contained

    async def call(self, arguments: msgspec.Struct, cap: int) -> str:
        result = await call_function(self._function, **msgspec.structs.asdict(arguments))
        if result is None or isinstance(result, str):
            return result or ""
        return msgspec.json.encode(result, enc_hook=str).decode()


def _arguments(function: Function, documented: str) -> type[msgspec.Struct]:
    described = dict(re.findall(r"^\s+(\w+)(?: \(.*?\))?: *(.+)$", documented, re.MULTILINE))
    annotated = function if inspect.isroutine(function) else type(function).__call__
    hints = get_type_hints(annotated, include_extras=True)
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter `{name}` cannot be passed by name")
        kind = hints.get(name, Any)
        if name in described:
            kind = Annotated[kind, msgspec.Meta(description=described[name])]
        required = parameter.default is parameter.empty
        fields.append((name, kind) if required else (name, kind, parameter.default))
    return msgspec.defstruct("_Arguments", fields, kw_only=True)
