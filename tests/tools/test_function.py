"""Python functions as tools: what the model is shown, and what the function is given."""

from __future__ import annotations

import asyncio
import json
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import pydantic
import pytest
from support.scripted_model import call

from seatrial import Agent, Permissions, SeatrialError, read_only

if TYPE_CHECKING:
    from sqlite3 import Connection

NOTHING = object()


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    x: int
    y: int = 0


class Item(pydantic.BaseModel):
    count: int

    @pydantic.field_validator("count")
    @classmethod
    def is_even(cls, count):
        assert count % 2 == 0, "it is odd"
        return count


class Order(pydantic.BaseModel):
    items: list[Item]


@pytest.fixture
def use(server):
    """Have the model call a tool once. Gives the tool as it was offered, and its result."""

    def run(tool, name, /, permissions=None, **arguments):
        server.plays(call(name, **arguments), "ok")
        Agent("x", model=server.model, tools=[tool], permissions=permissions).run_sync("go")
        return server.requests[0]["tools"][0]["function"], server.results[0]

    return run


def test_arguments_arrive_as_their_types(use):
    def draw(at: Point, colour: Colour, file: Path):
        return repr((at, colour, file))

    _, result = use(draw, "draw", at={"x": 1}, colour="blue", file="a.png")
    assert result == repr((Point(1), Colour.BLUE, Path("a.png")))


def test_a_pydantic_model_is_validated_and_returned_as_json(use):
    def place(order: Order) -> Order:
        return Order(items=order.items * 2)

    _, result = use(place, "place", order={"items": [{"count": 2}]})
    assert json.loads(result) == {"items": [{"count": 2}] * 2}
    assert "not of type" in use(place, "place", order={"items": [{"count": "x"}]})[1]
    assert "it is odd" in use(place, "place", order={"items": [{"count": 1}]})[1]


def test_any_default_applies_and_is_shown_if_it_is_json(use):
    def find(tags: list[str] = ["a"], colour: Colour = Colour.RED, since=NOTHING):  # noqa: B006
        return repr((tags, colour, since is NOTHING))

    offered, result = use(find, "find")
    assert result == repr((["a"], Colour.RED, True))
    shown = [each.get("default") for each in offered["parameters"]["properties"].values()]
    assert (shown, offered["parameters"]["required"]) == ([["a"], "red", None], [])


def test_null_is_none_only_where_the_type_includes_it(use):
    def find(limit: int | None = 5, page: int = 1, untyped=2):
        return [limit, page, untyped]

    assert use(find, "find", limit=None, page=None, untyped=None)[1] == "[null,1,2]"


def test_what_a_partial_binds_is_neither_shown_nor_replaced(use):
    def query(database: Connection, text: str, key: str) -> Connection:
        """Ask the database."""
        return [database, text, key]

    tool = partial(query, "main", key="hunter2")
    offered, result = use(tool, "query", text="a")
    assert (offered["description"], result) == ("Ask the database.", '["main","a","hunter2"]')
    assert offered["parameters"]["properties"] == {"text": {"type": "string"}}
    assert use(tool, "query", text="a", key="mine")[1].startswith("Not run (schema)")


def test_the_docstring_and_annotations_describe_the_parameters(use):
    def add(first: int, second: Annotated[int, "The other."], third: int = 0):
        """Add numbers.

        Args:
            first (int): One number,
                note: of any size.

            third: A last one.

        Returns:
            first: Their sum.
        """

    offered, _ = use(add, "add", first=1, second=2)
    assert offered["description"] == "Add numbers.\n\nReturns:\n    first: Their sum."
    said = [each["description"] for each in offered["parameters"]["properties"].values()]
    assert said == ["One number, note: of any size.", "The other.", "A last one."]


def test_a_constraint_is_enforced(use):
    def page(number: Annotated[int, msgspec.Meta(ge=1)]):
        return number

    assert "less than the minimum" in use(page, "page", number=0)[1]


def test_a_bound_method_and_a_partial_can_be_read_only(use):
    class Shop:
        def price(self, item: str) -> int:
            return len(item)

    planning = Permissions(mode="plan")
    for tool in (read_only(Shop().price), partial(read_only(Shop().price))):
        assert use(tool, "price", permissions=planning, item="tea")[1] == "3"
    assert use(Shop().price, "price", permissions=planning, item="tea")[1].startswith("Not run")


def test_a_cancellation_inside_a_tool_is_its_failure_and_not_the_runs(use):
    async def wait():
        (other := asyncio.Future()).cancel()
        await other

    assert use(wait, "wait")[1] == "RuntimeError: what the function awaited was cancelled"


def lines():
    yield "a"


async def stream():
    yield "a"


def send(to: asyncio.Queue): ...


def constrained(count: pydantic.PositiveInt): ...


def defaulted(count: int = pydantic.Field(gt=0)): ...


@pytest.mark.parametrize(
    ("tool", "said"),
    [
        (lines, "must return its result"),
        (stream, "must return its result"),
        (send, "a `Queue` cannot be made from JSON"),
        (constrained, "constrain `count` with `msgspec.Meta`"),
        (defaulted, "constrain `count` with `msgspec.Meta`"),
    ],
)
def test_a_function_that_could_not_work_as_written_is_refused(tool, said):
    with pytest.raises(SeatrialError, match=said):
        Agent("x", tools=[tool])
