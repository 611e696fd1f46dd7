"""The system prompt: named sections in a fixed order, with nothing that changes during a run."""

import json

from seatrial.core.messages import Json
from seatrial.prompts import prompt
from seatrial.runtime.job import Job


def system_prompt(job: Job, state_schema: bool) -> str:
    """`state_schema` is for a model that may not be held to the schema by its server."""
    schema = job.checker.schema
    sections = [job.instructions.strip()]
    if job.builtins:
        sections.append(prompt("system/tools"))
    if "Bash" in job.builtins:
        sections.append(prompt("system/sandbox"))
    if job.builtins and job.checker.runs_code:
        sections.append(prompt("system/checks"))
    if schema is not None and job.explain_output:
        sections.append(prompt("system/output", outline=_outline(schema)))
    if schema is not None and (state_schema or job.tool_names):
        sections.append(prompt("system/schema", schema=json.dumps(schema, ensure_ascii=False)))
    return "\n\n".join(filter(None, sections))


def _outline(schema: Json) -> str:
    """The answer's form in far fewer tokens than its schema."""
    if not isinstance(schema, dict):
        return "any"
    if "properties" in schema:
        fields = (f'"{name}": {_outline(part)}' for name, part in schema["properties"].items())
        form = "{" + ", ".join(fields) + "}"
    elif "enum" in schema:
        form = " | ".join(json.dumps(option, ensure_ascii=False) for option in schema["enum"])
    elif "items" in schema:
        form = f"[{_outline(schema['items'])}, ...]"
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        form = " | ".join(map(_outline, options))
    else:
        kind = schema.get("type", "any")
        form = kind if isinstance(kind, str) else " | ".join(kind)
    return f"{form} ({schema['description']})" if "description" in schema else form
