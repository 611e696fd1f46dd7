"""Cases for a file job: a tiny workspace, and the files that right work would write."""

import csv
import io
import json

from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.files.contract import FileContract
from seatrial.builder.shapes import Schema, record, several, text
from seatrial.core.messages import Json
from seatrial.core.text import head_and_tail, names
from seatrial.folder import format as fmt
from seatrial.folder.file_formats import DATA_FORMATS, format_of
from seatrial.folder.load import check_case
from seatrial.runtime.job import Job
from seatrial.trial.bench import open_bench

# One case each. A small model writes files slowly, and without a subject it copies the example.
SUBJECTS = ("prices", "books")
# Left unbounded, a small model adds rows to a table for ever.
TABLE_LINES, FILE_LINES, LINE_CHARACTERS = 4, 20, 240
_DETAIL_CHARACTERS = 800
_PATH = {"type": "string", "pattern": "^([a-z_]{1,20}/)?[A-Za-z_]{1,30}[.][a-z]{1,5}$"}


class CaseWriter:
    """Each case is tried on the real checks, and what they find goes back to the model."""

    def __init__(self, sentence: str, contract: FileContract, job: Job, asker: Asker) -> None:
        self._sentence, self._contract, self._job, self._asker = sentence, contract, job, asker
        self._cases: list[fmt.Case] = []

    async def write(self) -> list[fmt.Case]:
        contract = self._contract
        tabular = contract.copies and all(format_of(p) in DATA_FORMATS for p in contract.roles)
        write = self._from_a_table if tabular and not contract.command else self._from_files
        failure = Unanswered("no case was written")
        for variation, subject in enumerate(SUBJECTS):
            try:
                self._cases.append(await write(subject, variation))
            except Unanswered as error:
                failure = error
        if not self._cases:
            raise failure
        return self._cases

    async def _from_a_table(self, subject: str, variation: int) -> fmt.Case:
        """For a conversion the model invents only the data. Code writes it in each format."""
        columns = self._contract.must_contain or ("name", "code", "amount")
        cells = {column: text(20) for column in columns}

        def case_of(reply: Json) -> fmt.Case:
            files = {path: _table(path, reply["rows"]) for path in self._contract.roles}
            return self._case(
                {path: files.pop(path) for path in self._contract.paths("read")}, files
            )

        async def lint(reply: Json) -> list[str]:
            return await self._faults(case_of(reply))

        schema = record({"rows": several(record(cells), 3, 3)})
        question = f"Subject: {subject}\nColumns: {', '.join(columns)}"
        return case_of(await self._asker.ask("table", question, schema, lint, variation))

    async def _from_files(self, subject: str, variation: int) -> fmt.Case:
        contract = self._contract
        before, after = contract.paths("read", "edit"), contract.paths("create", "edit")
        if "pytest" in (contract.command or ""):
            before, after = (
                (before, after) if after else ([*before, f"{subject}.py"], [f"{subject}.py"])
            )
            before += [f"test_{subject}.py"] * (not any("test" in path for path in before))
        shape = {"before": _named(before), "after": _named(after)}
        if contract.command and "pytest" not in contract.command:  # only the model knows its files
            others = several(record({"path": _PATH, "lines": _lines(FILE_LINES)}), 0, 3)
            shape |= {"more_before": others, "more_after": others}

        def files(reply: Json, key: str) -> dict[str, str]:
            more = {file["path"]: file["lines"] for file in reply.get(f"more_{key}", ())}
            return {path: "\n".join(lines) + "\n" for path, lines in (more | reply[key]).items()}

        def case_of(reply: Json) -> fmt.Case:
            return self._case(files(reply, "before"), files(reply, "after"))

        async def lint(reply: Json) -> list[str]:
            return await self._faults(case_of(reply))

        lines = [f"Job: {self._sentence}", f"Subject: {subject}"]
        if contract.command:
            lines.append(f"`{contract.command}` must fail on `before` and pass on `after`.")
        if "more_before" in shape:
            lines.append(f"Put the files that it needs in {names(list(shape)[2:])}.")
        # The first is the model's best effort. The second must differ from it.
        reply = await self._asker.ask(
            "file_case", "\n".join(lines), record(shape), lint, variation or None
        )
        return case_of(reply)

    def _case(self, before: dict[str, str], after: dict[str, str]) -> fmt.Case:
        reference = fmt.Work(files=dict(after))
        return fmt.Case(
            input=self._sentence, files=before, reference=reference, author=self._asker.model
        )

    async def _faults(self, case: fmt.Case) -> list[str]:
        try:
            check_case(case)
        except ValueError as error:
            return [str(error)]
        if case in self._cases:
            return ["this example was written before; write another"]
        async with open_bench(self._job, case) as bench:
            if (await bench.baseline()).passed:
                return ["the checks pass on `before` already; it must need the job done"]
            return [
                f"with `after`, {finding.message}\n"
                f"{head_and_tail(finding.details or '', _DETAIL_CHARACTERS)}".strip()
                for finding in (await bench.judge(case.reference)).findings
            ]


def _named(paths: list[str]) -> Schema:
    tables = ("csv", "jsonl")
    return record({p: _lines(TABLE_LINES if format_of(p) in tables else FILE_LINES) for p in paths})


def _lines(most: int) -> Schema:
    return several({"type": "string", "maxLength": LINE_CHARACTERS}, 1, most)


def _table(path: str, rows: list[dict[str, str]]) -> str:
    if format_of(path) == "json":
        return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"
    if format_of(path) == "jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    delimiter = "\t" if path.lower().endswith(".tsv") else ","
    writer = csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([list(rows[0]), *([row[key] for key in rows[0]] for row in rows)])
    return buffer.getvalue()
