"""A file job: the agent changes a workspace, and checks on the files judge it."""

import re

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker
from seatrial.builder.files.cases import CaseWriter
from seatrial.builder.files.contract import FileContract
from seatrial.builder.plan import Declaration, Plan
from seatrial.checks.checker import Checker
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import format_of
from seatrial.functions import Function
from seatrial.prompts import prompt
from seatrial.runtime.job import folder_job

_TABLE_FORMS = {
    "json": 'a JSON list with an object for each record: [{"column": "value"}]',
    "jsonl": "one JSON object for each record, each on its own line",
    "csv": "a header, then a row for each record",
}


class FilePlan(Plan):
    def __init__(self, sentence: str, contract: FileContract) -> None:
        self._sentence, self._contract = sentence, contract
        tools: list[fmt.ToolName] = ["List", "Read", "Write"]
        if contract.command or contract.paths("edit"):
            tools += ["Edit", "Grep"]
        if contract.command or contract.paths("read"):
            tools.append("Bash")
        self.manifest = fmt.Manifest(
            format=fmt.FOLDER_FORMAT,
            name=read.slug(re.sub(r"\.\w+|`.*?`", "", sentence), 2),
            purpose=sentence,
            tools=tuple(sorted(tools)),
            checks=contract.checks(),
        )

    def declaration(self, model: str) -> Declaration:
        contract, manifest = self._contract, self.manifest
        output = [f"`{path}`: {contract.roles[path]}" for path in contract.paths("create", "edit")]
        if contract.command:
            output.append(f"changes after which `{contract.command}` passes")
        given = contract.paths("read", "edit")
        return Declaration(
            name=manifest.name,
            purpose=self._sentence,
            kind="files",
            input=f"a workspace with {names(given)}" if given else "a workspace",
            output=tuple(output),
            action_space="changes to a staged copy of the workspace",
            checks=Checker(manifest.checks).names,
            tools=manifest.tools,
            model=model,
            limits=manifest.limits,
            assumptions=contract.assumptions,
            left_out=() if contract.command else ("what the files mean: no command tests them",),
        )

    async def write_cases(self, asker: Asker) -> list[fmt.Case]:
        job = folder_job(fmt.Folder(manifest=self.manifest, instructions=""), None)
        return await CaseWriter(self._sentence, self._contract, job, asker).write()

    async def write_instructions(self, asker: Asker, check: Function) -> str:
        """They follow from the contract. Steps that a model writes unseen only mislead."""
        contract = self._contract
        duties = [f"Read `{path}`, and leave it as it is." for path in contract.paths("read")]
        duties += [f"Read `{path}`, then change it." for path in contract.paths("edit")]
        for path in contract.paths("create"):
            form = _TABLE_FORMS.get(format_of(path)) if contract.copies else None
            duties.append(f"Write the whole of `{path}`" + (f", as {form}." if form else "."))
        if contract.must_contain:
            duties.append(f"Include {names(contract.must_contain)}.")
        if contract.copies:
            duties.append("Carry over every record, and invent no value.")
        if contract.command:
            duties.append(f"Afterwards `{contract.command}` must pass.")
        listed = "\n".join(f"- {duty}" for duty in duties)
        return prompt("builder/file_agent", sentence=self._sentence, duties=listed)
