"""Have the model write the agent: its instructions, and tools that are tried in the sandbox."""

import json

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.authored.asking import FILE, OBJECT, TEXT, ask
from seatrial.builder.authored.contract import Contract, null_faults
from seatrial.builder.authored.paths import path_faults
from seatrial.builder.authored.scripts import on_disk
from seatrial.builder.shapes import Schema, one_of, record, several
from seatrial.core.messages import Json
from seatrial.core.text import names, shorten
from seatrial.folder import format as fmt
from seatrial.folder.load import check_case, check_manifest
from seatrial.folder.schema import compile_schema
from seatrial.functions import Function
from seatrial.prompts import prompt
from seatrial.runtime.job import folder_job
from seatrial.sandbox import choose_sandbox
from seatrial.tools.script import script_tools
from seatrial.tools.tool import ToolError
from seatrial.trial.scratch import planted, temporary_site


class WrittenAgent(Struct, frozen=True):
    instructions: str
    tools: tuple[fmt.ScriptTool, ...]
    scripts: dict[str, str]


async def ask_agent(
    contract: Contract, workspace: str, asker: Asker, check: Function
) -> WrittenAgent:
    """`check` takes instructions and returns what is wrong with them."""
    purposes = {tool.name: tool.purpose for tool in contract.tools}

    def agent_of(reply: Json) -> WrittenAgent:
        entries = reply.get("tools", ())
        tools = tuple(map(_tool, entries))
        instructions = prompt(
            "builder/authored/instructions",
            sentence=contract.sentence,
            method=reply["method"].strip(),
            terms=contract.terms(with_schema=False),  # a run adds the schema itself
        )
        scripts = {tool.path: entry["script"] for tool, entry in zip(tools, entries, strict=True)}
        return WrittenAgent(instructions, tools, scripts)

    async def lint(reply: Json) -> list[str]:
        agent = agent_of(reply)
        if missing := purposes.keys() - {tool.name for tool in agent.tools}:
            return [f"`tools` lacks {names(sorted(missing))}"]
        faults = list(check(agent.instructions))
        for tool, entry in zip(agent.tools, reply.get("tools", ()), strict=True):
            if fault := await _exercise(contract, tool, agent.scripts, entry["example"]):
                faults.append(f"the tool `{tool.name}`: {fault}")
        return faults

    listed = "\n".join(f"- `{name}`: {purpose}" for name, purpose in purposes.items())
    parts = [contract.brief(), workspace, f"# The tools to write\n\n{listed}" * bool(listed)]
    return agent_of(await ask(asker, "agent", contract.kind, parts, _schema(list(purposes)), lint))


def _schema(tools: list[str]) -> Schema:
    if not tools:
        return record({"method": TEXT})
    example = record({"files": several(FILE, 0, 8), "arguments": OBJECT, "result": OBJECT})
    tool = {"name": one_of(tools), "description": TEXT, "input": OBJECT}
    tool |= {"read_only": {"type": "boolean"}, "script": TEXT, "example": example}
    return record({"tools": several(record(tool), len(tools), len(tools)), "method": TEXT})


def _tool(entry: Json) -> fmt.ScriptTool:
    return fmt.ScriptTool(
        name=entry["name"],
        description=entry["description"],
        path=f"{fmt.TOOLS}/{entry['name']}.py",
        input=entry["input"],
        read_only=entry["read_only"],
    )


async def _exercise(
    contract: Contract, tool: fmt.ScriptTool, scripts: dict[str, str], example: Json
) -> str | None:
    """Call the tool as a run would, on its example. Returns what went wrong."""
    files = {file["path"]: file["content"] for file in example["files"]}
    manifest = replace(contract.ready_made(), checks=(), script_tools=(tool,))
    with on_disk(scripts) as agent:
        if faults := path_faults(files) or null_faults(tool.input, "input"):
            return faults[0]
        try:
            check_manifest(manifest, agent)
            check_case(fmt.Case(input=tool.name, files=files, reference=fmt.Work()))
        except ValueError as error:
            return str(error)
        if fault := next(compile_schema(tool.input).iter_errors(example["arguments"]), None):
            return f"the example's arguments do not fit `input`: {shorten(fault.message, 200)}"
        job = folder_job(fmt.Folder(manifest=manifest, instructions=""), agent)
        with planted(files) as workspace:
            layout = job.layout(workspace, contract.sentence)
            async with temporary_site(layout, await choose_sandbox()) as site:
                try:
                    [script] = await script_tools([tool], agent, site)
                    result = await script.value(example["arguments"])
                except ToolError as error:
                    return str(error)
    if result != example["result"]:
        shown = shorten(json.dumps(result, ensure_ascii=False), 1500)
        return f"on its example it returned {shown}, which is not the example's `result`"
    return None
