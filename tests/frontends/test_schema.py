"""`describe`, `schema`, and the traits that they report."""

import ast
import copy
import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Any

import jsonschema_rs
import msgspec
import pytest
from support.files import snapshot
from support.output_schemas import faults

from seatrial.commands.installation import describe, doctor
from seatrial.commands.schemas.derived import output_schema, parameters_schema
from seatrial.commands.schemas.errors import Extras, error_schema
from seatrial.commands.schemas.records import printed
from seatrial.commands.schemas.vendors import as_tool
from seatrial.commands.table import COMMANDS
from seatrial.core.problem import Problem
from seatrial.folder.schema import subschemas
from seatrial.frontends.calls import Answer
from seatrial.frontends.cli.parser import parse
from seatrial.frontends.envelopes import plain, success
from seatrial.frontends.mode import Flags
from seatrial.models.codecs.schemas import for_openai

pytestmark = pytest.mark.slow

TOP = Path(__file__).parents[2]
BY_NAME = {command.name: command for command in COMMANDS}


@pytest.fixture
def printed_by(cli):
    def run(*words):
        outcome = cli(*words)
        assert (outcome.status, outcome.stderr) == (0, "")
        return json.loads(outcome.stdout)

    return run


def test_traits_agree_with_parameters():
    for command in COMMANDS:
        fields = command.parameters.__struct_fields__
        assert "dry_run" in fields or not command.writes or command.needs, command.name
        assert ("yes" in fields and command.writes) or not command.destructive, command.name
        assert len(command.examples) >= 2, command.name
        assert any("--json" in line for line in command.examples) or command.needs, command.name
    assert {c.name for c in COMMANDS if c.destructive} == {"runs prune", "memory forget"}


def test_describe_changes_nothing_and_shows_the_resolved_mode(printed_by, isolated, monkeypatch):
    def mode(*flags):
        found = printed_by("describe", *flags)
        return [found[key] for key in ("profile", "format", "color", "interactive")]

    before = snapshot(isolated)
    assert mode() == ["pipe", "json", False, False]
    assert mode("--format", "text", "--color", "always") == ["pipe", "text", True, False]
    monkeypatch.setenv("AI_AGENT", "some-editor_2.1")
    assert mode() == ["agent", "json", False, False]
    assert snapshot(isolated) == before


def test_describe_agrees_with_the_package(printed_by):
    found = printed_by("describe")
    project = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]
    assert (found["description"], describe.LICENSE) == (project["description"], project["license"])
    assert [each["name"] for each in found["commands"]] == list(BY_NAME)
    assert all(Path(file).is_file() for file in found["context_files"]) and found["context_files"]


def test_describe_imports_no_other_handler():
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    program += "from seatrial.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "describe"], capture_output=True)
    handlers = {f"seatrial.commands.{each.handler.partition(':')[0]}" for each in COMMANDS}
    loaded = set(done.stderr.decode().split())
    assert handlers & loaded == {"seatrial.commands.installation.describe"}


def test_every_schema_is_valid_typed_and_whole(printed_by):
    found = printed_by("schema")
    schemas = [found["error_schema"], found["diagnostic_schema"]]
    schemas += (each[key] for each in found["commands"] for key in ("parameters", "output_schema"))
    assert len(schemas) == 2 + 2 * len(COMMANDS)
    for schema in schemas:
        jsonschema_rs.meta.validate(schema)
        for _, part in subschemas(schema):
            assert "$ref" not in part or part["$ref"].removeprefix("#/$defs/") in schema["$defs"]
            assert all(
                p.keys() & {"type", "anyOf", "$ref"} for p in part.get("properties", {}).values()
            )


def test_a_noun_and_a_verb_narrow_it(printed_by, cli):
    one = printed_by("schema", "runs", "fork")
    assert (one["command"], one["arguments"]) == ("seatrial runs fork", ["run_id", "task"])
    tools = printed_by("schema", "memory", "--format", "gemini")
    assert [tool["name"] for tool in tools] == ["memory_list", "memory_show", "memory_forget"]
    assert printed_by("schema", "run", "--format", "openai")["function"]["name"] == "run"
    error = cli("schema", "runs", "lst").error
    assert (error["code"], error["hint"]) == ("NOT_FOUND", "seatrial schema runs list")
    assert cli("schema", "").error["code"] == "NOT_FOUND"


def test_a_list_of_tools_leaves_out_what_no_model_can_call(printed_by):
    names = [tool["name"] for tool in printed_by("schema", "--format", "mcp")]
    assert "run" in names and {"chat", "mcp", "acp"}.isdisjoint(names)


def test_what_an_example_is_parsed_into_fits_its_parameters():
    for command in COMMANDS:
        for line in command.examples:
            values = parse(shlex.split(line.partition(" < ")[0]), Flags()).values
            assert faults(parameters_schema(command), json.loads(json.dumps(values))) == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("run", {}),
        ("run", {"agent": "a", "max_turn": 1}),
        ("run", {"agent": "a", "max_turns": "1"}),
        ("run", {"agent": "a", "on_ask": "ask"}),
        ("runs list", {"limit": 0}),
        ("skill search", {"query": []}),
        ("workflow explore", {"file": "f", "before": [["a"]]}),
    ],
)
def test_a_wrong_call_does_not_fit(name, values):
    assert len(faults(parameters_schema(BY_NAME[name]), values)) == 1


@pytest.mark.parametrize(
    "drift",
    [
        lambda found: found["data"].update(extra=1),
        lambda found: found["data"].update(examined=None),
        lambda found: found["data"].pop("model"),
        lambda found: found["data"]["local"].update(ready="no"),
        lambda found: found["metadata"].update(timestamp="2026-01-05T09:30:00+00:00"),
    ],
)
def test_output_that_drifts_does_not_fit(drift):
    sandbox = doctor.SandboxReport(None, (), (), [], {})
    local = doctor.LocalStatus(False, False, "p")
    report = doctor.Report("1", "3", "s", sandbox, {}, "m", local, [], [], None)
    found, schema = success(Answer(report), "seatrial doctor"), output_schema(BY_NAME["doctor"])
    assert faults(schema, found) == []
    drift(found)
    assert faults(schema, found)


class Side(StrEnum):
    LEFT = "left"


class Node(msgspec.Struct, omit_defaults=True):
    children: "tuple[Node, ...]" = ()
    side: Side | None = None
    pair: tuple[str, int] = ("a", 1)
    theirs: Any = None
    files: dict[str, str | None] = {}


def test_a_record_is_described_as_it_is_printed():
    schema = printed(Node)
    found = plain(Node((Node(side=Side.LEFT),), theirs={"a": None}, files={"gone": None}))
    assert faults(schema, found) == []
    for wrong in ({"pair": ["a", 1, 2]}, {"side": "up"}, {"theirs": None}, {"children": [{}]}):
        assert faults(schema, found | wrong)
    with pytest.raises(TypeError):
        printed(object)


def test_every_extra_of_an_error_is_declared():
    passed = set()
    for file in (TOP / "src/seatrial").rglob("*.py"):
        if "Failure(" in (source := file.read_text()):
            calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
            calls = (call for call in calls if getattr(call.func, "id", "") == "Failure")
            passed |= {keyword.arg for call in calls for keyword in call.keywords}
    assert passed - {"ending", None} | {"exit"} == set(Extras.__struct_fields__)
    assert error_schema()["properties"]["error"]["additionalProperties"] is False


def test_every_kind_of_finding_is_declared():
    """A field of the type `Problem` may hold a subclass, which prints more."""
    for command in COMMANDS:
        command.load()
    titles = {part.get("title") for _, part in subschemas(error_schema())}
    assert titles >= {kind.__name__ for kind in Problem.__subclasses__()} != set()


def require_typed_dict(kind, tool):
    import pydantic

    class Holder(pydantic.BaseModel, extra="forbid"):
        tool: kind

    Holder(tool=tool)


def accept_anthropic(tool):
    pytest.importorskip("anthropic")
    from anthropic.types import ToolParam
    from anthropic.types.tool_param import InputSchemaTyped
    from pydantic import TypeAdapter

    require_typed_dict(ToolParam, tool)
    TypeAdapter(InputSchemaTyped).validate_python(tool["input_schema"])


def accept_openai(tool):
    """The SDK's own pass for strict mode must find nothing to change."""
    pytest.importorskip("openai")
    from openai.lib._pydantic import _ensure_strict_json_schema
    from openai.types.chat import ChatCompletionFunctionToolParam

    require_typed_dict(ChatCompletionFunctionToolParam, tool)
    parameters = tool["function"]["parameters"]
    mended = copy.deepcopy(parameters)
    assert _ensure_strict_json_schema(mended, path=(), root=mended) == parameters
    assert tool["function"]["strict"] is for_openai(parameters)["strict"] is True


def accept_gemini(tool):
    """The SDK mends a type in lower case, so what it holds must equal what it was given."""
    pytest.importorskip("google.genai")
    from google.genai.types import FunctionDeclaration

    with warnings.catch_warnings(action="error"):
        held = FunctionDeclaration.model_validate(tool)
    assert held.model_dump(mode="json", by_alias=True, exclude_none=True) == tool
    assert held.parameters is None or held.parameters.properties


def accept_mcp(tool):
    from mcp.types import Tool

    assert Tool.model_validate(tool).model_dump(by_alias=True, exclude_none=True) == tool


SDKS = {
    "anthropic": accept_anthropic,
    "openai": accept_openai,
    "gemini": accept_gemini,
    "mcp": accept_mcp,
}


@pytest.mark.parametrize("vendor", SDKS)
def test_a_vendors_sdk_accepts_its_shape(printed_by, vendor):
    tools = printed_by("schema", "--format", vendor)
    names = [tool.get("function", tool)["name"] for tool in tools]
    assert len(set(names)) == sum(command.needs is None for command in COMMANDS)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names)
    for tool in tools:
        SDKS[vendor](tool)


@pytest.mark.parametrize(
    ("vendor", "old", "new"),
    [
        ("anthropic", '"input_schema"', '"parameters"'),
        ("anthropic", '"type": "object"', '"type": "OBJECT"'),
        ("openai", '"required": ["agent", ', '"required": ['),
        ("openai", '"additionalProperties": false', '"title": "open"'),
        ("openai", '"strict"', '"exact": true, "strict"'),
        ("gemini", '"STRING"', '"string"'),
        ("gemini", '"type": "STRING"', '"oneOf": []'),
        ("mcp", '"inputSchema"', '"parameters"'),
        ("mcp", '"readOnlyHint"', '"readOnly"'),
    ],
)
def test_a_vendors_sdk_rejects_a_spoiled_shape(vendor, old, new):
    text = json.dumps(as_tool(BY_NAME["check"], vendor))
    assert old in text
    with pytest.raises((ValueError, AssertionError)):
        SDKS[vendor](json.loads(text.replace(old, new)))


def test_in_strict_mode_null_stands_for_an_option_left_out():
    parameters = as_tool(BY_NAME["run"], "openai")["function"]["parameters"]
    nulls = dict.fromkeys(parameters["properties"])
    assert faults(parameters, nulls | {"agent": "a"}) == []
    assert len(faults(parameters, nulls)) == 1


def test_the_reference_is_current():
    page = runpy.run_path(str(TOP / "docs/commands.py"))["page"]()
    assert (TOP / "docs/commands.md").read_text() == page, "run `python docs/commands.py`"
