"""One agent or workflow as one tool. Its caller gives the input, and nothing else."""

import json
import re
from pathlib import Path

from seatrial.commands.options import CallParameters, Parameters
from seatrial.commands.runs.parameters import RunAgain
from seatrial.commands.schemas.records import Schema, closed
from seatrial.commands.table import Command
from seatrial.commands.workflows.offline import machine_from
from seatrial.commands.workflows.parameters import WorkflowFile
from seatrial.core.messages import Json
from seatrial.core.problem import SeatrialError
from seatrial.flow.definition import flow_at
from seatrial.folder import format as fmt
from seatrial.folder.load import has_workflow, load_folder
from seatrial.frontends.inputs import checked
from seatrial.frontends.mcp.leave import Leave
from seatrial.frontends.mcp.toolbox import BY_NAME, Order, Values, require_keys, worded
from seatrial.prompts import prompt
from seatrial.runtime.job import can_edit
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import find_run
from seatrial.workflow.machine import Machine

_DRY_RUN = {"type": "boolean", "description": "Show the first request, and do nothing."}
_GOING_ON = ("run_id", "subject", "event", "answer")


class AgentTool:
    """`path` is absolute. Its folder is read anew for each call, but its schemas only once."""

    def __init__(self, path: Path, leave: Leave) -> None:
        self._path, self._leave = path, leave
        is_workflow = path.is_file() or has_workflow(path)
        machine = machine_from(WorkflowFile(file=str(path))) if is_workflow else None
        flow = flow_at(machine, path)[0] if machine else None
        folder = flow.job.folder if flow else path
        manifest = load_folder(folder).manifest if folder else None
        self._file = str(flow.file) if flow else None
        name = flow.job.name if flow else manifest.name if manifest else ""
        self._name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "agent"
        about = manifest.purpose if manifest else machine and machine.document.get("description")
        output = (manifest and manifest.output) or (machine.schema("output") if machine else None)
        self.instructions = prompt("mcp/agent")
        purpose = f"{str(about or name).rstrip('.')}."
        self.tools: list[dict[str, Json]] = [
            {
                "name": self._name,
                "description": prompt("mcp/workflow", purpose=purpose) if machine else purpose,
                "inputSchema": _workflows_input(machine) if machine else _agents_input(manifest),
                "outputSchema": _result(output),
                "annotations": {
                    "readOnlyHint": False,
                    "destructiveHint": False,
                    "idempotentHint": False,
                    "openWorldHint": True,
                },
            }
        ]

    def order(self, tool: str, arguments: Values) -> Order:
        given = {key: value for key, value in arguments.items() if value is not None}
        require_keys(given, self.tools[0])
        if self._file is None:
            return Order(BY_NAME["run"], {"agent": str(self._path), **given})
        if given.keys().isdisjoint(_GOING_ON):
            text = {"input": json.dumps(given["input"])} if "input" in given else {}
            return Order(BY_NAME["workflow run"], {"file": str(self._path), **given, **text})
        if "input" in given:
            raise SeatrialError("INVALID_ARGUMENT", "a call has either `input`, or a `run_id`")
        event = {"event": json.dumps(given["event"])} if type(given.get("event")) is dict else {}
        return Order(BY_NAME["runs resume"], given | event)

    def admitted(self, order: Order) -> Parameters:
        given = checked(order.command, order.values, None)
        assert isinstance(given, CallParameters)
        if isinstance(given, RunAgain):
            past = read_run(find_run(given.run_id))
            if not (past.started.workflow and past.started.workflow.file == self._file):
                raise SeatrialError("PERMISSION_DENIED", "the run is not one of this workflow's")
            self._leave.require_own(past, given)
        return self._leave.under_options(given)

    def wording(self, command: Command, values: Values) -> str | None:
        if not (self._file and command.name == "runs resume" and values.keys() <= {*_GOING_ON}):
            return None
        if not self._leave.may_reply(values):
            return None
        event = values.get("event", "")
        event = json.loads(event) if event.startswith("{") else event and {"type": event}
        return worded(self._name, {**values, **({"event": event} if event else {})})

    def help(self, command: Command | None) -> str:
        return worded(self._name, {"input": "INPUT"} if self._file else {"task": "TASK"})


def _agents_input(manifest: fmt.Manifest | None) -> Schema:
    """The workspace is the input of an agent that edits it."""
    edits = manifest and can_edit(manifest.tools, manifest.script_tools)
    task = {"type": "string", "description": "The input, as text."}
    return closed({"task": task, "dry_run": _DRY_RUN}, [] if edits else ["task"])


def _workflows_input(machine: Machine) -> Schema:
    event = "One of `data.waiting.events` as its `type`, with any payload beside that."
    if payloads := machine.schema("events"):
        event += f" Payloads: {json.dumps(payloads, separators=(',', ':'))}"
    given = machine.schema("input")
    properties = {
        **({"input": _embedded(given, "input")} if given else {}),
        "run_id": {"type": "string", "description": "The waiting run to go on with."},
        "event": {
            "type": "object",
            "properties": {"type": {"type": "string"}},
            "required": ["type"],
            "additionalProperties": True,
            "description": event,
        },
        "answer": {"type": "string", "description": "Words, where `data.waiting.text` is true."},
        "subject": {"type": "string", "description": "`data.waiting.subject`: answer only that."},
        "dry_run": _DRY_RUN,
    }
    return closed(properties, [])


def _result(output: Schema | None) -> Schema:
    """The envelope, as far as a caller needs it. A dry run's data has none of these."""
    names = {"type": "array", "items": {"type": "string"}}
    data = {
        "run_id": {"type": "string"},
        "exit": {"enum": ["completed", "waiting"]},
        "verified": {"type": "boolean", "description": "The agent's checks passed."},
        "unchecked": names | {"description": "Fields of the output that no check could judge."},
        "changed": names,
        "output": _embedded(output, "output") if output else {},
        "waiting": {"type": "object", "properties": {"events": names}},
    }
    parts = {"metadata": {"type": "object"}, "data": {"type": "object", "properties": data}}
    return {"type": "object", "properties": parts, "required": list(parts)}


def _embedded(schema: Schema, name: str) -> Schema:
    """With an id of its own, its `$ref`s still start from it."""
    return {"$id": f"urn:seatrial:{name}", **schema} if '"$ref"' in json.dumps(schema) else schema
