"""A plain Python function as a tool. It is the caller's own code, so it runs in this process."""

import inspect
import re

import msgspec

from seatrial.core.messages import Json, ToolSpec
from seatrial.core.problem import SeatrialError
from seatrial.folder.format import TOOL_NAME
from seatrial.functions import Function, call_function, is_read_only, name_of_function, unbound
from seatrial.tools.signature import Signature, as_json
from seatrial.tools.tool import Tool


class FunctionTool(Tool[msgspec.Struct]):
    """The schema comes from the annotations, the descriptions from the docstring."""

    def __init__(self, function: Function, name: str = "") -> None:
        self._function = function
        self.contained = is_read_only(function)
        self.name = name or name_of_function(function)
        try:
            if not re.fullmatch(TOOL_NAME, self.name):
                raise TypeError("it needs a name of letters, digits and underscores")
            if _yields(unbound(function)):
                raise TypeError("it must return its result, not yield it")
            self._signature = Signature(function)
        except (TypeError, NameError, ValueError) as error:
            message = f"`{self.name}` cannot be a tool: {error}"
            raise SeatrialError("INVALID_ARGUMENT", message) from None
        self.description, self.arguments = self._signature.description, self._signature.record

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self._signature.schema)

    def takes_null(self, key: str) -> bool:
        return key in self._signature.nullable

    def typed(self, given: dict[str, Json]) -> msgspec.Struct:
        return self._signature.typed(given)

    def read_only(self, arguments: msgspec.Struct) -> bool:
        return self.contained

    async def call(self, arguments: msgspec.Struct, cap: int) -> str:
        fields = msgspec.structs.asdict(arguments)
        given = {name: value for name, value in fields.items() if value is not msgspec.UNSET}
        result = await call_function(self._function, **given)
        if result is None or isinstance(result, str):
            return result or ""
        return msgspec.json.encode(result, enc_hook=as_json).decode()


def _yields(function: Function) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
