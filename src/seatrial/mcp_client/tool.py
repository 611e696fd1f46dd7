"""A server's tool, as one of ours."""

import json
from typing import NamedTuple

import jsonschema_rs

from seatrial.core import strict_json
from seatrial.core.context import BYTES_PER_TOKEN
from seatrial.core.messages import Json, ToolSpec
from seatrial.core.text import encodable, shorten
from seatrial.mcp_client.form import Elicit
from seatrial.mcp_client.names import tool_names
from seatrial.mcp_client.result import shown
from seatrial.mcp_client.schema import validator_of
from seatrial.mcp_client.server import Server
from seatrial.models.codecs.schemas import Unsendable, parameters
from seatrial.tools.tool import Illustrated, Tool, ToolError

RESULT_TOKENS = 25_000
_DESCRIPTION_CHARACTERS = 2048
_SCHEMA_CHARACTERS = 100_000

Arguments = dict[str, Json]


class Offer(NamedTuple):
    """`own_name` is the server's for it."""

    own_name: str
    spec: ToolSpec
    validator: jsonschema_rs.Validator
    read_only: bool


def offers_of(server: Server) -> tuple[list[Offer], dict[str, str]]:
    """The tools that can be used, and why each other cannot. The first of a name counts."""
    listed: dict[str, dict[str, Json]] = {}
    dropped, offers, hide = {}, [], server.expansion.in_result
    for number, tool in enumerate(server.listed, 1):
        if isinstance(tool, dict) and isinstance(tool.get("name"), str) and tool["name"]:
            listed.setdefault(tool["name"], tool)
        else:
            dropped[f"number {number}"] = "it has no name"
    for own, name in tool_names(server.entry.label, listed).items():
        tool = listed[own]
        try:
            schema = _schema(tool.get("inputSchema"), server)
            validator = validator_of(schema)
        except (ValueError, Unsendable) as error:
            dropped[shorten(own, 80)] = f"its schema cannot be used: {error}"
            continue
        said = encodable(hide(str(tool.get("description") or tool.get("title") or own)))
        hints = tool.get("annotations")
        reads = isinstance(hints, dict) and hints.get("readOnlyHint") is True
        spec = ToolSpec(name, said[:_DESCRIPTION_CHARACTERS], schema)
        offers.append(Offer(own, spec, validator, reads))
    return offers, dropped


def _schema(given: Json, server: Server) -> dict[str, Json]:
    if not isinstance(given := {} if given is None else given, dict):
        raise ValueError("it is not an object")
    strict_json.check(given)
    if len(text := json.dumps(given, ensure_ascii=False)) > _SCHEMA_CHARACTERS:
        raise ValueError(f"it has over {_SCHEMA_CHARACTERS:,} characters")
    schema: dict[str, Json] = json.loads(server.expansion.in_result(text))
    schema = {k: v for k, v in schema.items() if v is not None or k in ("const", "default")}
    parameters(schema)
    return {"type": "object"} | schema


async def called(server: Server, tool: str, arguments: Arguments, elicit: Elicit) -> Illustrated:
    """Raises `ToolError`, also for a result that says it is an error."""
    result = await server.call(tool, arguments, elicit)
    text, images = shown(result)
    text = server.expansion.in_result(text)
    if result.get("isError"):
        raise ToolError(text or "The tool failed, and gave no reason.")
    return Illustrated(text, images)


class McpTool(Tool[Arguments]):
    """The server's word that it only reads opens plan mode, and spares no question."""

    arguments = Arguments
    cap = int(RESULT_TOKENS * BYTES_PER_TOKEN)

    def __init__(self, server: Server, offer: Offer, elicit: Elicit) -> None:
        self.name, self.description = offer.spec.name, offer.spec.description
        self._server, self._offer, self._elicit = server, offer, elicit

    def spec(self) -> ToolSpec:
        return self._offer.spec

    def validator(self) -> jsonschema_rs.Validator:
        return self._offer.validator

    def takes_null(self, key: str) -> bool:
        errors = self._offer.validator.iter_errors
        return len(list(errors({key: None}))) <= len(list(errors({})))

    def read_only(self, arguments: Arguments) -> bool:
        return self._offer.read_only

    def concurrent(self, arguments: Arguments) -> bool:
        """A call that runs ahead of its turn is not yet journalled, so a crash would repeat it."""
        return False

    def granted(self, arguments: Arguments) -> bool:
        return False

    async def call(self, arguments: Arguments, cap: int) -> Illustrated:
        return await called(self._server, self._offer.own_name, arguments, self._elicit)
