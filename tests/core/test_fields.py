import pytest

from seatrial.core.fields import declared_fields
from seatrial.folder.schema import compile_schema, keywords_at

COLOUR = {"enum": ["red", "blue"]}
TARGETS = {
    "$id": "urn:paint",
    "$defs": {"colour": COLOUR, "a/b c": COLOUR, "pair": {"anyOf": [COLOUR]}},
    "definitions": {"colour": {"properties": {"wrong": {}}}},
}


@pytest.mark.parametrize(
    "reference",
    [
        *("#/$defs/colour", "#/properties/wall", "#/$defs/a~1b%20c", "#/$defs/pair/anyOf/0"),
        "urn:paint#/$defs/colour",
    ],
)
def test_a_reference_leads_to_the_part_that_it_points_at(reference):
    schema = TARGETS | {"properties": {"wall": COLOUR, "door": {"$ref": reference}}}
    assert declared_fields(schema) == {"wall", "door"}
    assert keywords_at(schema, ("door",))["enum"] == COLOUR["enum"]


@pytest.mark.parametrize(
    ("top", "name", "reference"),
    [
        ({}, {"$id": "Door"}, "Door"),
        ({}, {"$id": "urn:door"}, "urn:door#"),
        ({}, {"$anchor": "door"}, "#door"),
        ({"$id": "https://example.com/s/house"}, {"$id": "door"}, "/s/door"),
        ({"$id": "https://example.com/house.json"}, {}, "house.json#/$defs/door"),
        ({"$id": "urn:house#"}, {}, "urn:house#/$defs/door"),
    ],
)
def test_a_definition_is_found_by_any_of_its_names(top, name, reference):
    door = name | {"properties": {"colour": COLOUR}}
    schema = top | {"$defs": {"door": door}, "properties": {"front": {"$ref": reference}}}
    assert not compile_schema(schema).is_valid({"front": {"colour": "green"}})
    assert declared_fields(schema) == {"front.colour"}
    assert keywords_at(schema, ("front", "colour")) == COLOUR


@pytest.mark.parametrize("reference", ["#", "urn:paint"])
def test_a_schema_may_refer_to_itself(reference):
    schema = TARGETS | {"properties": {"wall": COLOUR, "next": {"$ref": reference}}}
    assert declared_fields(schema) > {"wall", "next.wall", "next.next.wall"}
    assert keywords_at(schema, ("next", "wall")) == COLOUR


@pytest.mark.parametrize(
    "reference", ["#anchor", "urn:other#/$defs/colour", "#/$defs/pair/anyOf/1", "http://["]
)
def test_a_reference_that_cannot_be_followed_is_one_field(reference):
    schema = TARGETS | {"properties": {"door": {"$ref": reference}}}
    assert declared_fields(schema) == {"door"}
    assert "enum" not in keywords_at(schema, ("door",))
