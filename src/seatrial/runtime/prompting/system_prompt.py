"""The system prompt: named sections in a fixed order.

It is built once and stored in the journal, so it cannot change during a run, resumed or not. That
is the boundary of the cached prefix: whatever can change reaches the model as a message.
"""

import json
from functools import partial

from seatrial.core.messages import Json
from seatrial.core.text import names
from seatrial.prompts import prompt
from seatrial.runtime.job import Job
from seatrial.sandbox import Access, describe_access


def system_prompt(job: Job, state_schema: bool, access: Access, notes: str) -> str:
    """`state_schema` is for a model that may not be held to the schema by its server."""
    return "\n\n".join(filter(None, _sections(job, state_schema, access, notes).values()))


def _sections(job: Job, state_schema: bool, access: Access, notes: str) -> dict[str, str]:
    schema, sections = job.checker.schema, {"identity": job.instructions.strip()}
    vocabulary = job.checker.vocabulary
    if vocabulary:
        sections["tools"] = prompt("system/vocabulary", emits=names(vocabulary.emits))
    elif job.workspace_tools:
        sections["tools"] = prompt("system/tools")
    if "Bash" in job.builtins:
        sections["sandbox"] = describe_access(access)
    if job.workspace_tools and job.checker.commands and not vocabulary:
        sections["checks"] = prompt("system/checks")
    sections["project"] = notes
    if schema is not None and job.explain_output:
        sections["output"] = prompt("system/output", outline=_outline(schema))
    if schema is not None and (state_schema or job.tool_names or job.servers):
        sections["schema"] = prompt("system/schema", schema=json.dumps(schema, ensure_ascii=False))
    return sections


def _outline(schema: Json, unused: dict[str, Json] | None = None) -> str:
    """The answer's form in far fewer tokens than its schema.

    A definition is spelt out where it is first used, which takes it from `unused`, then only named.
    """
    if not isinstance(schema, dict):
        return "any"
    if unused is None:
        unused = schema.get("$defs", {}) | schema.get("definitions", {})
    inner = partial(_outline, unused=unused)
    if isinstance(reference := schema.get("$ref"), str):
        name = reference.rpartition("/")[2]
        form = f"{name} = {inner(unused.pop(name))}" if name in unused else name
    elif "properties" in schema:
        fields = (f'"{name}": {inner(part)}' for name, part in schema["properties"].items())
        form = "{" + ", ".join(fields) + "}"
    elif "enum" in schema:
        form = " | ".join(json.dumps(option, ensure_ascii=False) for option in schema["enum"])
    elif "items" in schema:
        form = f"[{inner(schema['items'])}, ...]"
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        form = " | ".join(map(inner, options))
    else:
        kind = schema.get("type", "any")
        form = kind if isinstance(kind, str) else " | ".join(kind)
    return f"{form} ({schema['description']})" if "description" in schema else form
