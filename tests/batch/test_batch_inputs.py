import json
import os

import pytest
from support.files import plant
from support.workflows import fields

from seatrial.batch.folders import folder_inputs
from seatrial.batch.inputs import Columns, file_inputs
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError


def read(work, data, name="in.csv", **columns):
    (work / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    inputs = file_inputs(work / name, Columns(**columns), Operator())
    return [(each.id, each.fault or each.task) for each in inputs]


@pytest.mark.parametrize(
    "data",
    [
        'id,task\n1,"café, please"\n2,tea\n',
        "\ufeffID;Task\r\n1;café, please\r\n;\r\n\r\n2;tea\r\n",
        'Orders of May,\n\nid,input\n1,"café, please"\n2,tea\n',
        "task;id\ncafé, please;1\ntea;2\n".encode("cp1252"),
        "id\ttask\n1\tcafé, please\n2\ttea\n".encode("utf-16"),
        "task\ncafé, please\ntea\n",
        '{"id": 1, "task": "café, please"}\n\n{"id": 2.0, "task": "tea", "more": 1}\n',
        '```csv\nid,task\n1,"café, please"\n2,tea\n```\n',
        '[{"task": "café, please"},\n{"task": "tea"}]',
    ],
)
def test_however_it_was_saved_the_inputs_are_the_same(work, data):
    assert read(work, data) == [("1", "café, please"), ("2", "tea")]


def test_fences_and_comments_in_jsonl_are_no_inputs(work):
    assert read(work, '```json\n# May\n{"task": "a"}\n// end\n```', "in.jsonl") == [("1", "a")]


def test_a_bad_line_of_jsonl_costs_only_itself(work):
    lines = ['{"id": "a", "task": {"n": 1}}', "{oops", '{"id": "c"}', '{"id": "d", "task": 0}']
    found = read(work, "\n".join(lines), "in.jsonl")
    assert [id for id, _ in found] == ["a", "row-2", "c", "d"]
    assert found[1][1].startswith("line 2: it is not JSON")
    assert [found[n][1] for n in (0, 2, 3)] == ['{"n": 1}', "line 3: it has nothing in `task`", "0"]


@pytest.mark.parametrize(
    ("data", "columns", "said"),
    [
        ("", {}, "holds no inputs"),
        ("id,task\n", {}, "holds no inputs"),
        ("Please refund me\nIt crashes\n", {}, "or add a header"),
        ("id\n1\n", {}, "no column of tasks"),
        ("task\nx\n", {"id": "key"}, "no column `key`; it has `task`"),
        (b"PK\x03\x04", {}, "workbook"),
    ],
)
def test_a_fault_of_the_whole_file_names_its_cause(work, data, columns, said):
    with pytest.raises(SeatrialError, match=said):
        read(work, data, **columns)


def test_columns_become_the_typed_fields_of_a_workflow_s_input(work):
    schema = fields(orderId="string", amount="number", urgent="boolean", task="string")
    ((_, task),) = read(work, "Order ID,amount,urgent,task,x\n007,2.5,TRUE,go,1\n", schema=schema)
    assert json.loads(task) == {"orderId": "007", "amount": 2.5, "urgent": True, "task": "go"}


def test_a_field_s_type_may_stand_in_an_enum_a_union_or_a_reference(work):
    maybe = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    either = {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    schema = fields(a={"enum": [1, 2]}, b=maybe, c={"$ref": "#/$defs/n"}, d=either, e={})
    ((_, task),) = read(work, "a,b,c,d,e\n1,2,3,4,5\n", schema=schema | {"$defs": {"n": maybe}})
    assert json.loads(task) == {"a": 1, "b": 2, "c": 3, "d": "4", "e": "5"}


def test_in_a_folder_each_file_is_a_task(work):
    plant(work, {"a.txt": "\ufeffone\r\ntwo\r\n", "empty": " ", ".hidden": "x", "sub/b": "x"})
    (work / "picture").write_bytes(b"GIF89a\0\0")
    (work / "link").symlink_to("a.txt")
    os.mkfifo(work / "pipe")
    found = {i.id: i.fault or i.task for i in folder_inputs(work, None, follow_links=False)}
    assert found.pop("link").startswith("it is a link")
    assert found == {
        "a.txt": "one\ntwo",
        "empty": "it is empty",
        "picture": "it is not text",
        "pipe": "it is neither a file nor a folder",
        "sub": "it is a folder, and the agent does not work on files",
    }
