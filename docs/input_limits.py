"""Write input-limits.md from the constants in the code: `python docs/input_limits.py`.

`{module:NAME}` stands for that constant of `seatrial.module`, and `{module:NAME bytes}` for a size.
"""

import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("input-limits.md")
HEAD = """# Input limits

Input past one of these limits is refused with a message, unless its row says otherwise. Most such
errors [exit 2](cli.md#exit-codes). `python docs/input_limits.py` writes this page from the
constants in the code.

Other pages have the caps on [money, turns and time](spending.md), on
[what a command may use](sandbox.md#caps), and on [what a model is shown](context.md#long-results).

| Where | Input | At most |
|---|---|---|
"""
LIMITS = {
    "[Any command](cli.md)": {
        "a name, a path or an address": "{frontends.inputs:MAX_LINE} characters, on one line",
        "free text, such as a task or a rule": "{frontends.inputs:MAX_TEXT} characters",
        "stdin, or one message to `mcp` or `acp`": "{frontends.inputs:MAX_STDIN_BYTES bytes}",
        "a whole number": "±{frontends.inputs:MAX_INTEGER}",
        "a repeated option or argument": "{frontends.inputs:MAX_ITEMS} values",
        "JSON from people and models": "{core.strict_json:MAX_DEPTH} levels",
    },
    "[`new`](builder.md)": {
        "the sentence": "{builder.build:MAX_SENTENCE_CHARACTERS} characters",
        "a flat answer": "{builder.answer.drafting:MAX_FIELDS} fields",
        "a workflow's sentence": "{builder.flow.outline:MAX_STEPS} steps",
        "[your examples](examples.md)": "{builder.examples.example:MAX_EXAMPLES}, "
        "with {builder.examples.fields:MAX_LABELS} labels in a column",
        "one example": "{folder.text:MAX_FILE_BYTES bytes}, "
        "and {builder.examples.folders:MAX_CASE_FILES} files before and after",
    },
    "[Files of rows](rows.md)": {
        "a row": "{tables.rows:MAX_COLUMNS} columns "
        "and {tables.rows:MAX_ROW_CHARACTERS} characters",
        "the header's place": "line {tables.layout:SAMPLE_LINES}",
    },
    "[Agent folder](agent-folder.md)": {
        "`agent.toml`, the instructions or a case": "{folder.text:MAX_FILE_BYTES bytes}",
        "a script's result or findings": "{workspace.scripts:MAX_RESULT_BYTES bytes}",
    },
    "[A run](runs.md)": {
        "the workspace, without ignored folders": "{workspace.survey:MAX_FILES} files "
        "and {workspace.survey:MAX_BYTES bytes}",
        "a file that the agent can change": "{workspace.changes:MAX_FILE_BYTES bytes}; "
        "a larger one is read-only",
        "`--image`": "{runtime.prompting.images:MAX_IMAGES} pictures "
        "of {core.pictures:MAX_IMAGE_BYTES bytes} each",
        "a model's reply": "{models.transport:MAX_REPLY_BYTES bytes}",
        "a command for `Bash`": "{tools.bash:MAX_COMMAND_BYTES bytes}",
        "a settings file": "{settings.files:_MAX_BYTES bytes}",
        "a [memory entry](memory.md) that the model saves": "{memory.entry:MAX_BYTES bytes} "
        "and {memory.entry:MAX_LINES} lines, "
        "with {memory.entry:MAX_DESCRIPTION} characters of description",
    },
    "[Batches](batch.md)": {
        "an id": "{batch.inputs:MAX_ID_CHARACTERS} characters; a longer one gets an `invalid` row",
        "`--jobs`, also of a trial": "{commands.trials.setup:MAX_JOBS}, "
        "or {commands.batches.parameters:MAX_WINDOW} on a cluster",
        "a folder sent to a [cluster](cluster.md)": "{cluster.database.packing:MAX_PATHS} paths "
        "and {cluster.database.packing:MAX_BYTES bytes}, "
        "with {workspace.changes:MAX_FILE_BYTES bytes} in one file",
    },
    "[Workflows](workflows.md)": {
        "the file": "{folder.text:MAX_FILE_BYTES bytes} and {workflow.validate:MAX_STATES} states",
        "the context": "{workflow.values:MAX_SIZE} characters",
        "eventless steps after one event": "{workflow.interpreter:MAX_MICROSTEPS}",
        "a [picture](drawing-workflows.md)": "{workflow.drawing.layout:MAX_STATES} states "
        "and {workflow.drawing.layout:MAX_ARROWS} arrows, or fewer if many arrows are long",
    },
    "[Skills](skills.md)": {
        "`SKILL.md`": "{folder.text:MAX_FILE_BYTES bytes}, "
        "with {core.frontmatter:MAX_CHARACTERS} characters of frontmatter",
        "`skill search`": "{skills.acquisition.registry:MAX_QUERIES} queries "
        "of {skills.acquisition.registry:MAX_QUERY} characters",
        "a source for [`skill add`](installing-skills.md)": (
            "{skills.acquisition.trees:MAX_ENTRIES} files "
            "and {skills.acquisition.quarantine:MAX_CANDIDATES} skills; "
            "for a repository, {skills.acquisition.trees:MAX_DOWNLOAD bytes} "
            "and {skills.acquisition.trees:MAX_SECONDS} seconds"
        ),
        "a skill to install": "{skills.pins:MAX_FILES} files, {skills.pins:MAX_BYTES bytes} "
        "and {skills.acquisition.quarantine:MAX_DEPTH} levels of folders",
    },
    "[MCP servers](mcp.md)": {
        "a local server's message": "{mcp_client.stdio:MAX_MESSAGE_BYTES bytes}",
        "a tool's schema": "{mcp_client.tool:_SCHEMA_CHARACTERS} characters; "
        "a larger one's tool is left out",
    },
    "[Citations](citations.md)": {
        "a document or a cited file": "{audit.citations.trees:MAX_BYTES bytes}",
    },
    "[`cli audit`](cli-audit.md)": {
        "`--seed`": "{audit.cli.scratch:MAX_SEED_FILES} files "
        "and {audit.cli.scratch:MAX_SEED_BYTES bytes}",
    },
}


def page() -> str:
    rows = "".join(
        f"| {'' if number else where} | {what} | {limit} |\n"
        for where, limits in LIMITS.items()
        for number, (what, limit) in enumerate(limits.items())
    )
    return HEAD + re.sub(r"\{([\w.]+):(\w+)( bytes)?\}", _figure, rows)


def _figure(found: re.Match[str]) -> str:
    module, name, in_bytes = found.groups()
    value = getattr(import_module(f"seatrial.{module}"), name)
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")) if in_bytes else ():
        if value % (1 << shift) == 0:
            return f"{value >> shift} {unit}"
    return f"{value:,}{in_bytes or ''}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
