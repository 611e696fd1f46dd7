import random

import pytest
from support.scene_example import CASES, findings, laid_out, named, repaired, room

# isort: split
from bodies.mjcf import mjcf
from bodies.simulation import Simulation
from room.route import Floor
from room.walk import walk, with_person

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("case", CASES)
def test_a_reference_passes_and_its_known_wrong_answers_fail(case):
    sentence = CASES[case]["input"]
    assert findings(sentence, room(case)) == []
    assert all(findings(sentence, wrong["output"]) for wrong in CASES[case]["wrong"])


@pytest.mark.parametrize(
    ("case", "name", "change", "code", "entity"),
    [
        ("study", "laptop", {"shift": [-0.45, 0.1]}, "OVERLAP", "laptop"),
        ("bedroom", "chest", {"height": 0.4}, "FLOATS", "chest"),
        ("study", "lamp", {"shift": [-1, 0.1]}, "FLOATS", "lamp"),
        ("study", "picture", {"shift": [0.5, 0]}, "FLOATS", "picture"),
        ("living-room", "vase", {"shift": [0.52, 0]}, "UNSTABLE", "vase"),
        ("study", "bookcase", {"shift": [0.1, 0]}, "OUTSIDE", "bookcase"),
        ("study", "picture", {"height": 2.3}, "OUTSIDE", "picture"),
        ("study", "chair", {"shift": [0.4, 0], "gap": -0.2}, "CANNOT_OPEN", "chair"),
        ("study", "plant", {"against": "south", "along": 0.8}, "CANNOT_OPEN", "door"),
        ("kitchen", "table", {"shift": [-0.6, -1.1]}, "ROUTE_BLOCKED", "fridge"),
        ("study", "picture", {"against": "north", "along": 2.6}, "NO_WALL", "window"),
        ("study", "door", {"along": 0.3}, "NO_WALL", "door"),
        ("study", "door", {"width": 0.5}, "DOOR_WIDTH", "door"),
        (
            "study",
            "bookcase",
            {"against": "west", "along": 3.5, "shift": [0, -0.8]},
            "MISPLACED",
            "bookcase",
        ),
        ("study", "lamp", {"on": "bookcase", "shift": None}, "MISPLACED", "desk"),
        ("bedroom", "picture", {"against": "west", "along": 3}, "MISPLACED", "picture"),
        ("living-room", None, {"size": [6, 4, 2.7]}, "ROOM_SIZE", "size"),
        ("bedroom", None, {"route": ["door", "bed", "wardrobe"]}, "WRONG_ROUTE", "route"),
    ],
)
def test_a_defect_is_repaired_from_its_message_alone(case, name, change, code, entity):
    sentence, answer = CASES[case]["input"], room(case, name, **change)
    found = findings(sentence, answer)
    finding = next(each for each in found if each.code == code and entity in each.entity)
    assert None not in (finding.measured, finding.threshold, finding.unit, finding.fix)
    assert finding.measured != finding.threshold
    assert findings(sentence, repaired(answer, " ".join(each.fix for each in found))) == []


@pytest.mark.parametrize(
    ("name", "change", "code"),
    [
        ("lamp", {"on": "dsk"}, "UNKNOWN_NAME"),
        ("lamp", {"against": "north"}, "TWO_PLACES"),
        ("lamp", {"height": 1}, "STRAY_FIELD"),
        ("lamp", {"kind": "table lamps"}, "NOT_DESCRIBED"),
        (None, {"route": ["desk", "bookcase"]}, "NO_DOOR"),
        (None, {"size": [4, 3.5, 1.8]}, "LOW_CEILING"),
    ],
)
def test_the_compiler_refuses_with_a_fix(name, change, code):
    answer = room("study", name, **change)
    [finding] = findings("", answer)
    assert finding.code == code
    assert findings(CASES["study"]["input"], repaired(answer, finding.fix)) == []


def test_a_cycle_is_printed():
    [finding] = findings("", room("study", "desk", along="lamp"))
    assert finding.code == "CYCLE"
    assert "desk -> lamp -> desk" in finding.message


def test_measures_are_the_planted_ones():
    [floats] = findings("", room("bedroom", "chest", height=0.4))
    assert (floats.entity, floats.measured, floats.threshold) == (("chest",), 0.4, 0.01)
    [overlap] = findings("", room("kitchen", "fridge", gap=-0.03))[:1]
    assert (overlap.code, overlap.measured) == ("OVERLAP", pytest.approx(0.03, abs=0.001))


@pytest.mark.parametrize(("gap", "passes"), [(0.35, False), (0.6, True)])
def test_a_person_passes_between_two_things_only_if_wide_enough(gap, passes):
    objects = [
        {"name": "sofa", "kind": "blue sofa", "against": "west", "along": 2.5, "facing": "south"},
        {"name": "plant", "kind": "potted plant", "against": "north"},
    ]
    openings = [{"name": "door", "type": "door", "wall": "south", "along": 1, "width": 0.9}]
    size = [2.005 + gap, 5, 2.5]
    found = findings(
        "", room("study", size=size, objects=objects, openings=openings, route=["door", "plant"])
    )
    assert (not found) == passes
    for blocked in found:
        assert set(blocked.entity) == {"plant", "sofa", "east_wall"}
        assert gap - 0.06 <= blocked.measured <= gap


def test_the_capsule_is_stopped_by_a_bed_and_knocks_a_chair_over():
    def walked(case, points):
        layout = laid_out(room(case, route=room(case)["route"][:2]))
        simulation = Simulation(with_person(mjcf("room", layout.bodies)))
        assert simulation.settle() == []
        return {(f.code, *f.entity) for f in walk(simulation, Floor(layout), [points])}

    assert ("WALK_STOPPED", "wardrobe", "bed") in walked("bedroom", [(2.3, 1.3), (2.3, 3)])
    assert ("KNOCKED", "chair") in walked("study", [(0.9, 2.5), (2.6, 2.5)])


def test_what_is_missing_or_unwanted_is_found():
    sentence = "A room with three nightstands, a piano and no wardrobe."
    found = [
        (f.code, *f.entity, f.measured, f.threshold) for f in findings(sentence, room("bedroom"))
    ]
    assert found == [
        ("NOT_IN_ROOM", "nightstand", 2, 3),
        ("NOT_IN_ROOM", "piano", 0, 1),
        ("UNWANTED", "wardrobe", 1, 0),
    ]


def test_a_finding_that_can_be_waived_does_not_hide_the_physics():
    found = findings("A piano.", room("study", "lamp", shift=[-1, 0]))
    assert [finding.code for finding in found] == ["NOT_IN_ROOM", "FLOATS"]


@pytest.mark.parametrize("seed", range(12))
def test_the_fixes_for_things_moved_at_random_hold_together(seed):
    chance = random.Random(seed)
    answer = room(chance.choice(sorted(CASES)))
    for item in chance.sample(answer["objects"], 3):
        named(answer, item["name"])["shift"] = [round(chance.uniform(-0.8, 0.8), 2) for _ in "xy"]
    for _ in range(
        2
    ):  # physics is not run on things that overlap, so it may need a round of its own
        answer = repaired(answer, " ".join(each.fix or "" for each in findings("", answer)))
    assert findings("", answer) == []


def test_a_picture_hangs_beside_a_window():
    answer = room("study", "picture", against=None, along=None, beside="window", height=1.3)
    picture = laid_out(answer).placed["picture"]
    assert (picture.wall, picture.body.free, picture.body.position[2]) == ("north", False, 1.3)
    assert findings("A picture beside the window.", answer) == []
