"""Checks on what a tool says of itself: `describe`, `schema`, and its MCP server."""

import json
from collections.abc import Iterator

import jsonschema_rs

from seatrial.audit.cli.checks.signs import Exempt, Fault, Held, Signs, judged, lacking
from seatrial.audit.cli.declared import commands_in, listed
from seatrial.audit.cli.observation import Call, Observation, lines_of, loaded, member, reply
from seatrial.audit.cli.report import Severity
from seatrial.audit.cli.subject import AGENT, JSON, PERSON, Subject, finished, last_of_each
from seatrial.core import strict_json
from seatrial.core.messages import Json
from seatrial.core.text import names, shorten

MAX_COMMANDS_WITHOUT_MCP = 10
MAX_TOOL_LIST_BYTES = 8192

_TRAITS = ("supports_json", "supports_dry_run", "idempotent", "destructive")
_DESCRIBED = (
    *("tool", "version", "description", "commands", "global_flags", "output_formats"),
    *("mcp_available", "schema_command", "context_files"),
)
_RESOLVED = ("profile", "format", "color", "interactive")
_SPECIFIED = ("command", "description", "parameters", "output_schema", "exit_codes", "examples")
_TYPING = {"type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"}

_LIST_ID = 2
_HANDSHAKE: list[dict[str, Json]] = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "cli-audit", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
    {"id": _LIST_ID, "method": "tools/list"},
]
_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_NO_HANDSHAKE: list[dict[str, Json]] = [
    {"id": _LIST_ID, "method": "tools/list", "params": {"_meta": _META}}
]


async def describe(subject: Subject) -> Signs:
    seen = await subject.run(["describe"])
    if not seen.ok or not isinstance(seen.data, dict):
        yield Fault("does not print a JSON description of the tool", seen)
        return
    if seen.changed:
        yield Fault(f"changes {names(seen.changed, 3)}", seen)
    resolved = seen.data | _resolved(seen.data)
    if missing := lacking(resolved, (*_DESCRIBED, *_RESOLVED)):
        yield Fault(f"has no {missing}", seen)
        return
    if not commands_in(seen.data):
        yield Fault("lists no commands", seen)
    for command in commands_in(seen.data):
        if missing := lacking(command, ("name", "description", *_TRAITS)):
            yield Fault(f"has no {missing} for `{command.get('name')}`", seen)
    plain = resolved["color"] in (False, "never") and resolved["interactive"] is False
    right = resolved["format"] == "json" and plain
    yield judged(seen, None if right else "does not resolve an agent to plain JSON with no prompts")
    person = await subject.run(["describe", *JSON], PERSON, terminal=True)
    if _resolved(person.data).get("profile") in (None, resolved["profile"]):
        yield Fault("gives a person at a terminal no other `profile` than an agent", person)


def _resolved(described: Json) -> dict[str, Json]:
    places = (described, *described.values()) if isinstance(described, dict) else ()
    return next((each for each in places if isinstance(each, dict) and "profile" in each), {})


async def schema(subject: Subject) -> Signs:
    seen = await subject.run(["schema"])
    if not seen.ok or not (commands := commands_in(seen.data)):
        yield Fault("does not print JSON with the tool's `commands`", seen)
        return
    for command in commands:
        fault = next(_schema_faults(command), None)
        yield judged(seen, fault and f"has {fault} for `{command.get('command')}`")
    for entry in await subject.entries():
        if "command" not in entry.fields:
            yield Fault(f"leaves out `{' '.join(entry.name)}`, which `describe` lists", seen)


def _schema_faults(command: dict[str, Json]) -> Iterator[str]:
    if missing := lacking(command, (*_SPECIFIED, *_TRAITS)):
        yield f"no {missing}"
    if not all(isinstance(command[trait], bool) for trait in _TRAITS):
        yield "a trait that is not a boolean"
    for key in ("parameters", "output_schema"):
        if isinstance(reason := _validator(command[key]), str):
            yield f"an invalid `{key}` ({reason})"
    for name, part in member(command["parameters"], "properties").items():
        if not (isinstance(part, dict) and _TYPING & part.keys()):
            yield f"no type on `{name}`"
    if not (codes := member(command, "exit_codes")) or not all(map(str.isdecimal, codes)):
        yield "no `exit_codes` by number"
    examples = [each if isinstance(each, dict) else {} for each in listed(command["examples"])]
    if not examples or any(lacking(each, ("command", "description")) for each in examples):
        yield "no examples that each have a `command` and a `description`"
    if command["supports_json"] and not any("--json" in str(e["command"]) for e in examples):
        yield "no example with `--json`"


def _validator(document: Json) -> jsonschema_rs.Draft202012Validator | str:
    """Or why there is none. Nothing is fetched, since this runs outside the sandbox."""
    if not isinstance(document, dict):
        return "it is not an object"
    try:
        return jsonschema_rs.Draft202012Validator(document, retriever=strict_json.refuse_fetch)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return shorten(str(error).partition("\n")[0], 120)


async def output_schema(subject: Subject) -> Signs:
    runs = [(sample.entry, sample.seen) for sample in await subject.samples()]
    for sample in last_of_each(await subject.changers()):
        if sample.entry and sample.seen.ok:
            runs.append((sample.entry, await subject.vary(sample, *sample.flag, "--dry-run")))
    for entry in await subject.entries():
        if entry.name in (("describe",), ("schema",)):
            runs.append((entry, await subject.run(entry.name)))
    for declared, seen in runs:
        validator = _validator(declared.fields.get("output_schema")) if declared else ""
        if isinstance(validator, str) or not seen.ok or seen.document is None:
            continue
        try:
            validator.validate(seen.document)
        except jsonschema_rs.ValidationError as error:
            place = "".join(f".{step}" for step in error.instance_path) or "."
            yield Fault(f"breaks its schema at `{place}`: {shorten(error.message, 120)}", seen)
        except ValueError:
            yield Fault("prints JSON that a validator cannot read", seen)
        else:
            yield Held(seen)


async def _advertised(subject: Subject) -> bool:
    described = (await subject.observe(["describe"])).data
    said = isinstance(described, dict) and described.get("mcp_available") is True
    return said or "mcp" in await subject.commands()


async def _exempt(subject: Subject) -> Exempt | None:
    count = len(await subject.entries())
    if 0 < count <= MAX_COMMANDS_WITHOUT_MCP and not await _advertised(subject):
        return Exempt(f"the tool declares {count} commands, and no MCP server")
    return None


async def _list_tools(subject: Subject) -> tuple[Observation, str, list[Json]]:
    """The call, the reply's line and its tools: after a handshake, or else without one."""
    for messages in (_HANDSHAKE, _NO_HANDSHAKE):
        typed = "".join(json.dumps({"jsonrpc": "2.0"} | each) + "\n" for each in messages)
        call = Call(("mcp",), tuple(AGENT.items()), typed=typed, reply_to=_LIST_ID)
        seen = await subject.bench.run(call)
        line, message = reply(seen.stdout, _LIST_ID) or ("", {})
        if "error" not in message:
            break
    return seen, line, listed(member(message, "result").get("tools"))


async def mcp(subject: Subject) -> Signs:
    if exempt := await _exempt(subject):
        yield exempt
        return
    count, advertised = len(await subject.commands()), await _advertised(subject)
    severity: Severity | None = "blocker" if advertised else None
    seen, _, tools = await _list_tools(subject)
    if not tools:
        if advertised or count > MAX_COMMANDS_WITHOUT_MCP:
            why = "advertises a server" if advertised else f"has {count} commands"
            yield Fault(f"lists no MCP tools, though the tool {why}", seen, severity)
    elif not all(member(t, "inputSchema") and isinstance(t, dict) and "name" in t for t in tools):
        yield Fault("lists a tool without a `name` or an `inputSchema`", seen, severity)
    elif any(loaded(line) is None for line in lines_of(seen.stdout)):
        yield Fault("prints other text among its messages", seen, severity)
    elif not seen.ok:
        yield Fault("does not exit 0 at the end of its input", seen, severity)
    else:
        yield Held(seen)


async def mcp_size(subject: Subject) -> Signs:
    if exempt := await _exempt(subject):
        yield exempt
        return
    seen, line, tools = await _list_tools(subject)
    if not tools:
        finished(seen)
    elif (size := len(line.encode())) >= MAX_TOOL_LIST_BYTES:
        yield Fault(f"answers `tools/list` with {size:,} bytes", seen)
    else:
        yield Held(seen)
