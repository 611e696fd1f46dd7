"""The contract of an answer job: its fields, and the schema and checks that follow from them."""

from typing import Literal, assert_never

from msgspec import Struct

from seatrial.builder.shapes import Schema, one_of, record
from seatrial.core.text import names
from seatrial.folder import format as fmt

Kind = Literal["choice", "yes_no", "scale", "quote", "list", "number", "date", "text", "computed"]

DATE_PATTERN = "^([0-9]{4}|-)-[0-9]{2}-[0-9]{2}$"


class Field(Struct, frozen=True):
    """A `bare` quote is an identifier, which must come without the words around it."""

    name: str
    kind: Kind
    options: tuple[str, ...] = ()
    low: int = 0
    high: int = 0
    bare: bool = False

    @property
    def extracted(self) -> bool:
        """Its value stands in the input, which may also lack it."""
        return self.kind in ("quote", "list", "number", "date")

    @property
    def match(self) -> fmt.Match:
        """How an extracted value is found in the input."""
        matches: dict[Kind, fmt.Match] = {"number": "number", "date": "date"}
        return matches.get(self.kind, "identifier" if self.bare else "quote")

    @property
    def labels(self) -> tuple[str | int | bool, ...]:
        """Values to cycle through in cases, for a field that is a judgement."""
        if self.kind == "scale":
            return self.high, self.low, (self.low + self.high) // 2
        return (True, False) if self.kind == "yes_no" else self.options

    def schema(self) -> Schema:
        match self.kind:
            case "choice":
                return one_of(self.options)
            case "yes_no":
                return {"type": "boolean"}
            case "scale":
                return {"type": "integer", "minimum": self.low, "maximum": self.high}
            case "quote":
                return {"type": ["string", "null"]}
            case "list":
                return {"type": "array", "items": {"type": "string"}}
            case "number":
                return {"type": ["number", "null"]}
            case "date":
                return {"anyOf": [{"type": "string", "pattern": DATE_PATTERN}, {"type": "null"}]}
            case "text":
                return {"type": "string", "minLength": 1}
            case "computed":
                return {"type": "number"}
            case _:
                assert_never(self.kind)

    def describe(self) -> str:
        """For the declaration and for the agent's instructions alike."""
        meaning = {
            "choice": f"one of {names(self.options, len(self.options))}",
            "yes_no": "true or false",
            "scale": f"a whole number from {self.low} to {self.high}",
            "quote": "the value alone, copied exactly from the input, or null if it is not there",
            "list": "a list, each item copied exactly from the input",
            "number": "a number that the input states, or null if it is not there",
            "date": "a date that the input states, as YYYY-MM-DD, or null if it is not there",
            "text": "free text",
            "computed": "a number that is worked out",
        }
        return f"`{self.name}`: {meaning[self.kind]}"


class Contract(Struct, frozen=True):
    """`input` is what the agent reads, in the sentence's words."""

    input: str
    fields: tuple[Field, ...]
    assumptions: tuple[str, ...] = ()

    def schema(self) -> Schema:
        return record({field.name: field.schema() for field in self.fields})

    def checks(self) -> tuple[fmt.Check, ...]:
        checks: list[fmt.Check] = [
            fmt.Grounded(field.name, field.match) for field in self.fields if field.extracted
        ]
        if len(checks) == len(self.fields):
            checks.append(fmt.NotEmpty())
        return tuple(checks)

    def blind_spots(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields if field.kind in ("text", "computed"))
