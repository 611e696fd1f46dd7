"""What every tool declares."""

import json
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar, cast

import jsonschema_rs
import msgspec

from seatrial.core.messages import Image, Json, ToolSpec
from seatrial.folder.schema import subschemas

RESULT_CAP = 50_000  # characters: a large source file, or an eighth of a common window
_KEPT_TOOLS = 256  # whose schemas and validators are worked out once, not for each run

Arguments = TypeVar("Arguments")


class ToolError(Exception):
    """A failure to tell the model about. The message names what to do next."""


class Denied(ToolError):
    """The policy does not allow the call."""


class Illustrated(NamedTuple):
    """A result with images. Its text must make sense to a model that cannot see them."""

    text: str
    images: tuple[Image, ...]


class Disclosed(NamedTuple):
    """A result that upkeep spares under `label`, or one that makes deferred `tools` callable."""

    text: str
    label: str = ""
    tools: tuple[str, ...] = ()


Reply = str | Illustrated | Disclosed


class Tool(ABC, Generic[Arguments]):
    """A tool that declares nothing else is taken to write, also outside the stage."""

    name: str
    description: str
    arguments: type[Arguments]
    cap = RESULT_CAP
    contained = False
    runs_commands = False  # its argument `command` is a shell command
    cwd = ""  # the folder of the workspace in which that command starts
    needs_human = False

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _schema(cast(type, self.arguments)))

    def validator(self) -> jsonschema_rs.Validator:
        return _validator(json.dumps(self.spec().schema))

    def takes_null(self, key: str) -> bool:
        """Whether a null for this optional argument says more than leaving it out."""
        return False

    def typed(self, given: dict[str, Json]) -> Arguments:
        """Arguments that fit the schema, as `call` takes them. Raises `msgspec.ValidationError`."""
        return msgspec.convert(given, self.arguments, strict=False)

    def read_only(self, arguments: Arguments) -> bool:
        return False

    def concurrent(self, arguments: Arguments) -> bool:
        """Whether it may run beside other such calls."""
        return self.read_only(arguments)

    def granted(self, arguments: Arguments) -> bool:
        """Whether offering the tool is consent enough, where no rule has a say."""
        return True

    def url(self, arguments: Arguments) -> str | None:
        return None

    def agent(self, arguments: Arguments) -> str | None:
        return None

    def aliases(self, arguments: Arguments) -> list[tuple[str, dict[str, Json]]]:
        """The call as calls to tools that other products' hooks know."""
        return []

    def preview(self, arguments: Arguments) -> str | None:
        """A diff of what the call would change, for a person who is asked about it."""
        return None

    def path(self, arguments: Arguments) -> str | None:
        """The path that the call is about, if it is about one."""
        return None

    def paths(self, arguments: Arguments) -> tuple[str, ...]:
        """Every path that the call names."""
        return () if (path := self.path(arguments)) is None else (path,)

    def from_text(self, text: str) -> dict[str, Json] | None:
        """The arguments that `text` stands for, if the tool also takes it bare, without JSON."""
        return None

    def validate(self, arguments: Arguments) -> None:
        """Cheap checks that touch no file. Raises `ToolError`."""
        return

    def permit(self, arguments: Arguments) -> None:
        """Raises `Denied` if the policy forbids the call."""
        return

    async def answer(self, call_id: str, arguments: Arguments, cap: int) -> Reply:
        """`call`, for a tool that has to know which call this is."""
        return await self.call(arguments, cap)

    def land(self, call_id: str) -> str | None:
        """Put what the call made elsewhere on the stage, and say so. `None` if that is nothing."""
        return None

    @abstractmethod
    async def call(self, arguments: Arguments, cap: int) -> Reply:
        """`cap` is the room for the result. A longer one goes to disk."""


@lru_cache(maxsize=_KEPT_TOOLS)
def _validator(schema: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(json.loads(schema))


@lru_cache(maxsize=_KEPT_TOOLS)
def _schema(arguments: type) -> dict[str, Json]:
    """Every run shares the result, so nothing may change it."""
    (reference,), known = msgspec.json.schema_components([arguments])
    return compact_schema(known.pop(reference["$ref"].rpartition("/")[2]), known)


def compact_schema(schema: dict[str, Json], known: dict[str, Json]) -> dict[str, Json]:
    """Closed, and with the definitions that it refers to.

    It has no titles and no empty defaults, since a small model pays seconds for every token.
    """
    schema.pop("description", None)
    schema |= {"additionalProperties": False} | ({"$defs": known} if known else {})
    for _, part in subschemas(schema):
        part.pop("title", None)
        if part.get("default", True) in (None, ""):
            del part["default"]
    return schema
