import pytest
import support.scene_example  # noqa: F401

# isort: split
from bodies.nouns import head
from room.sentence import wishes

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("sentence", "counts"),
    [
        ("Two red armchairs and a desk lamp", {"armchair": 2, "lamp": 1}),
        ("A pair of stools, 3 shelves, no TV", {"stool": 2, "shelf": 3, "tv": 0}),
        ("A den without a window", {"window": 0}),
        ("A 2 m sofa and a three-seater couch", {"sofa": 1}),
        ("A wardrobe with two doors", {"wardrobe": 1}),
        ("A table for six with benches", {"table": 1, "bench": 1}),
        ("A bedroom, a tabletop game and a binder", {}),
    ],
)
def test_things_are_counted(sentence, counts):
    assert {noun.name: n for noun, n in wishes(sentence).counts.items()} == counts


@pytest.mark.parametrize(
    ("sentence", "size"),
    [
        ("A 4x3 m room with a bed", (4, 3)),
        ("A study, 5 metres by 3.5 metres, with a desk", (5, 3.5)),
        ("A 4 x 3 x 2.5 m office", (4, 3)),
        ("A room with a 2 x 1 m table", None),
    ],
)
def test_only_the_rooms_own_size_is_taken(sentence, size):
    assert wishes(sentence).size == size


def test_the_route_keeps_its_order():
    stops = wishes("Walk from the door past the sofa to the window; a lamp.").stops
    assert [noun.name for noun in stops] == ["door", "sofa", "window"]


@pytest.mark.parametrize(
    ("kind", "noun"),
    [
        ("oak desk with a shelf", "desk"),
        ("Desk Lamp", "lamp"),
        ("desk fan", None),
        ("tall chest of drawers", "dresser"),
        ("bed 1.4 x 2 x 0.9 m", "bed"),
        ("built-in wardrobe", "wardrobe"),
    ],
)
def test_a_kind_is_what_its_last_noun_says(kind, noun):
    assert getattr(head(kind), "name", None) == noun
