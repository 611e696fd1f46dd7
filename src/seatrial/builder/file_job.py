"""A file job: the agent changes a workspace, and checks on the files judge it."""

import msgspec
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.file_contract import FileContract
from seatrial.builder.plan import Declaration, Plan
from seatrial.builder.shapes import Schema, one_of, record, several, text
from seatrial.checks.checker import Checker
from seatrial.core.messages import Json
from seatrial.core.text import head_and_tail, names
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import format_of
from seatrial.folder.load import check_case
from seatrial.functions import Function
from seatrial.prompts import prompt
from seatrial.runtime.job import folder_job
from seatrial.trial.bench import open_bench

# One case each. A small model writes files slowly, and without a subject it copies the example.
_SUBJECTS = ("prices", "books")
# Left unbounded, a small model adds rows to a table for ever.
TABLE_LINES, FILE_LINES, LINE_CHARACTERS = 4, 20, 240
STEP_CHARACTERS = 200
_DETAIL_CHARACTERS = 800
_PATH = {"type": "string", "pattern": "^([a-z_]{1,20}/)?[A-Za-z_]{1,30}[.][a-z]{1,5}$"}


class _File(msgspec.Struct):
    path: str
    lines: list[str]

    @property
    def content(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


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
        cases: list[fmt.Case] = []
        for _ in _SUBJECTS:
            try:
                cases.append(await self._write_case(asker, cases))
            except Unanswered:
                if not cases:
                    raise
        return cases

    async def write_instructions(self, asker: Asker, check: Function) -> str:
        def instructions(reply: Json) -> str:
            steps = (f"{n}. {' '.join(step.split())}" for n, step in enumerate(reply["steps"], 1))
            return prompt("builder/file_agent", sentence=self._sentence, steps="\n".join(steps))

        async def lint(reply: Json) -> Json:
            return await check(instructions(reply))

        schema = record({"steps": several(text(STEP_CHARACTERS), 2, 4)})
        question = f"{self._sentence}\nTools: {', '.join(self.manifest.tools)}"
        return instructions(await asker.ask("file_steps", question, schema, lint))

    async def _write_case(self, asker: Asker, earlier: list[fmt.Case]) -> fmt.Case:
        contract = self._contract
        before, after = contract.paths("read", "edit"), contract.paths("create", "edit")
        shape = {
            "before": _files(before, free=bool(contract.command)),
            "after": _files(after, free=not after),
        }

        def case_of(reply: Json) -> fmt.Case:
            start, end = (msgspec.convert(reply[key], list[_File]) for key in shape)
            return fmt.Case(
                input=self._sentence,
                files={file.path: file.content for file in start},
                reference=fmt.Work(files={file.path: file.content for file in end}),
                author=asker.model,
            )

        async def lint(reply: Json) -> list[str]:
            return await self._faults(case_of(reply), earlier)

        lines = [f"Job: {self._sentence}", f"Subject: {_SUBJECTS[len(earlier)]}"]
        if contract.command:
            lines.append(f"`{contract.command}` must fail on `before` and pass on `after`.")
        question = "\n".join(lines)
        return case_of(await asker.ask("file_case", question, record(shape), lint, len(earlier)))

    async def _faults(self, case: fmt.Case, earlier: list[fmt.Case]) -> list[str]:
        try:
            check_case(case)
        except ValueError as error:
            return [str(error)]
        if missing := set(self._contract.paths("read", "edit")) - case.files.keys():
            return [f"`before` lacks {names(sorted(missing))}"]
        if any(replace(other, author=case.author) == case for other in earlier):
            return ["this example was written before; write another"]
        job = folder_job(fmt.Folder(manifest=self.manifest, instructions=""), None)
        async with open_bench(job, case) as bench:
            if (await bench.baseline()).passed:
                return ["the checks pass on `before` already, so there is nothing to do"]
            return [
                f"with `after`, {finding.message}\n"
                f"{head_and_tail(finding.details or '', _DETAIL_CHARACTERS)}".strip()
                for finding in (await bench.judge(case.reference)).findings
            ]


def _files(paths: list[str], free: bool) -> Schema:
    """Exactly these files, or with `free` a few of the model's choice."""
    if not paths and not free:
        return several({"type": "null"}, 0, 0)
    path = _PATH if free else one_of(paths)
    tables = not free and all(format_of(path) in ("csv", "jsonl") for path in paths)
    line = {"type": "string", "maxLength": LINE_CHARACTERS}
    file = record({"path": path, "lines": several(line, 1, TABLE_LINES if tables else FILE_LINES)})
    return several(file, max(len(paths), 1), len(paths) + 2 * free)
