"""A file job: the agent changes a workspace, and checks on the files judge it."""

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker
from seatrial.builder.file_cases import CaseWriter
from seatrial.builder.file_contract import FileContract, paths_in
from seatrial.builder.plan import Declaration, Plan
from seatrial.builder.shapes import record, several, text
from seatrial.checks.checker import Checker
from seatrial.core.messages import Json
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.functions import Function
from seatrial.prompts import prompt
from seatrial.runtime.job import folder_job

STEP_CHARACTERS = 160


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
            name=read.slug(sentence, 3),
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
        async def lint(reply: Json) -> Json:
            return await check(self._instructions(reply["steps"]))

        schema = record({"steps": several(text(STEP_CHARACTERS), 2, 4)})
        reply = await asker.ask("file_steps", self._sentence, schema, lint)
        return self._instructions(reply["steps"])

    def _instructions(self, steps: list[str]) -> str:
        """A step that was cut short, or that names a file of the model's invention, is dropped."""
        known = set(paths_in(self._sentence))
        sound = (s for s in steps if len(s) < STEP_CHARACTERS and known.issuperset(paths_in(s)))
        listed = "\n".join(f"- {' '.join(step.split())}" for step in sound)
        return prompt("builder/file_agent", sentence=self._sentence, steps=listed)
