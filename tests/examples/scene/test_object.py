import copy
import json
import re

import msgspec
import pytest
from support.scene_example import DESCRIBED, SCENE, findings, named, repaired

# isort: split
from bodies.kind import Kind
from judge import judge

pytestmark = pytest.mark.slow


def faults(task, answer):
    return judge(task, msgspec.convert(answer, Kind))[0]


def changed(task, part=None, **fields):
    answer = copy.deepcopy(DESCRIBED[task])
    (named(answer, part) if part else answer).update(fields)
    return answer


def test_every_object_of_the_cases_passes():
    assert {task: found for task, kind in DESCRIBED.items() if (found := faults(task, kind))} == {}


def test_the_examples_in_both_instructions_pass():
    def example(path):
        return json.loads(re.search(r"```json\n(.*?)```", (SCENE / path).read_text(), re.DOTALL)[1])

    assert faults("nightstand", example("agents/object/instructions.md")) == []
    answer = example("instructions.md")
    named(answer, "table")["kind"], named(answer, "stool")["kind"] = "dining table", "wooden chair"
    assert findings("", answer) == []


@pytest.mark.parametrize(
    ("task", "part", "change", "code"),
    [
        ("floor lamp", None, {"mass": 400}, "WRONG_MASS"),
        ("floor lamp", None, {"size": [0.38, 0.38, 1.2]}, "WRONG_SIZE"),
        ("floor lamp", "foot", {"size": [0.3, 0.2, 0.025]}, "NOT_ROUND"),
        ("blue sofa", None, {"mount": "wall"}, "WRONG_MOUNT"),
        ("coffee table", None, {"mount": "rug"}, "WRONG_MOUNT"),
    ],
)
def test_a_defect_is_repaired_from_its_message_alone(task, part, change, code):
    answer = changed(task, part, **change)
    finding = faults(task, answer)[0]
    assert finding.code == code
    assert faults(task, repaired(answer, finding.fix)) == []


def test_a_loose_part_is_given_its_way_back():
    [loose] = faults("floor lamp", changed("floor lamp", "pole", size=[0.022, 0.022, 1.1]))
    assert (loose.code, loose.measured) == ("LOOSE_PART", 0.195)
    assert loose.fix == "move or extend `shade` by [0.0, 0.0, -0.195]"


def test_a_drawer_in_a_solid_block_names_the_block():
    [jam] = faults("nightstand", changed("nightstand", "case", shape="box"))
    assert (jam.code, jam.measured) == ("CANNOT_OPEN", 0)
    assert "runs into `case`" in jam.message


def test_a_table_on_one_side_of_its_legs_falls_over():
    [fallen] = faults("coffee table", changed("coffee table", "leg", mirror="x"))
    assert fallen.code == "UNSTABLE"
    assert "centre of mass" in fallen.message


def test_a_chest_that_tips_when_a_heavy_drawer_is_pulled_is_upset():
    answer = changed("nightstand", "leg", at=[0.16, 0.05, 0])
    answer["moving"][0]["parts"][0]["material"] = "metal"
    assert "UPSET" in [finding.code for finding in faults("nightstand", answer)]


@pytest.mark.parametrize("task", ["sofa", "table with a drawer", "table, 1.2 x 0.6 x 0.4 m"])
def test_another_thing_than_was_asked_for_is_refused(task):
    assert [f.code for f in faults(task, DESCRIBED["coffee table"])] == ["NOT_AS_ASKED"]


def test_too_many_solids_are_refused_before_they_are_built():
    row = {"count": 20, "step": [0, 0, 0.01]}
    answer = changed("nightstand")
    answer["moving"][0] |= {"repeat": row}
    answer["moving"][0]["parts"] = [named(answer, "case") | {"repeat": row}] * 30
    assert {(f.code, f.measured) for f in faults("box", answer)} == {
        ("TOO_DETAILED", 9 + 20 * 30 * 20 * 5),
        ("TOO_DETAILED", 20),
    }
