"""Have the model write the checker, and prove it on cases that the model has not seen.

A script that only remembers its cases fails on those held back. To allow a repair, one failing case
is disclosed a round, but never the last that is unseen.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.authored.asking import TEXT, ask, quote_case, quote_work
from seatrial.builder.authored.cases import Specimen, told
from seatrial.builder.authored.contract import CHECK_SCRIPT, COMPILER, SHOWN_CASES, Contract
from seatrial.builder.authored.own_workspace import OwnWorkspace
from seatrial.builder.authored.paths import matching
from seatrial.builder.authored.scripts import on_disk
from seatrial.builder.shapes import Schema, record, several
from seatrial.core.fields import WHOLE
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job, folder_job
from seatrial.trial.bench import open_bench
from seatrial.trial.corruptions import SWAPPED
from seatrial.trial.holes import ACCEPTS_WRONG
from seatrial.trial.proof import Proof, prove

MOST_DISPUTED = 2  # a model's own case may be miscalculated, but most must stand


class CheckerWriter:
    """`scripts` and `folder` are the newest attempt, for a draft if no attempt is good.

    `capable` says that some attempt told right work from wrong, so the model can write scripts.
    """

    def __init__(
        self,
        contract: Contract,
        folder: fmt.Folder,
        specimens: Sequence[Specimen],
        workspace: OwnWorkspace | None,
    ) -> None:
        self.scripts: dict[str, str] = {}
        self.folder, self.capable = folder, False
        self._contract, self._manifest, self._workspace = contract, folder.manifest, workspace
        self._specimens = dict(zip(folder.cases, specimens, strict=True))
        self._seen = list(self._specimens)[:SHOWN_CASES]
        self._survived: set[str] = set()  # the only targets that may become blind spots
        self._told_of_workspace = False
        self._warnings: list[tuple[str, str]] = []
        self._proof: Proof | None = None

    async def write(self, described: str, asker: Asker, operator: Operator) -> Proof:
        """`described` is what the model is shown of the user's workspace. Raises `Unanswered`."""
        contract = self._contract
        if contract.rules:
            parts = [contract.brief(), described, "# Some of the cases"]
            parts += [self._quoted(name) for name in self._seen]
            await ask(asker, "checker", contract.kind, parts, self._schema(), self._lint)
        else:
            self.capable = True
            if faults := await self._prove([], None):
                raise Unanswered(faults[0])
        for code, message in self._warnings:
            operator.note("warn", code, message)
        assert self._proof, "an attempt without faults has been proved"
        return self._proof

    def _schema(self) -> Schema:
        scripts = {"compiler": TEXT} if self._contract.kind == "vocabulary" else {}
        disputed = several(record({"case": TEXT, "why": TEXT}), 0, MOST_DISPUTED)
        blind = several(TEXT, 0, 20)
        return record(scripts | {"check": TEXT, "faulty_cases": disputed, "cannot_judge": blind})

    async def _lint(self, reply: Json) -> list[str]:
        sources = {COMPILER: reply.get("compiler"), CHECK_SCRIPT: reply["check"]}
        self.scripts = {path: source for path, source in sources.items() if source}
        disputed = {each["case"]: each["why"] for each in reply["faulty_cases"]}
        if faults := self._overreach(list(disputed), reply["cannot_judge"]):
            return faults
        self._warnings = [
            ("CASE_DROPPED", f"an invented case was dropped as faulty: {why}")
            for why in disputed.values()
        ]
        kept = {name: each.case for name, each in self._specimens.items() if name not in disputed}
        self.folder = replace(self.folder, manifest=self._manifest, cases=kept)
        with on_disk(self.scripts) as path:
            job = folder_job(self.folder, path)
            try:
                return (
                    await self._on_seen(job)
                    or await self._on_unseen(job)
                    or await self._on_real_files(path)
                    or await self._prove(reply["cannot_judge"], path)
                )
            except SeatrialError as error:  # in a run it is the folder's fault, so here the model's
                if error.problem.code != "CHECK_UNAVAILABLE":
                    raise
                return [told([error.problem])]

    def _overreach(self, disputed: list[str], blind: list[str]) -> list[str]:
        invented = [name for name in self._seen if not self._specimens[name].is_own]
        faults = [
            f"`faulty_cases` has `{name}`, but may name only invented cases that you have seen: "
            + (names(invented) or "there are none")
            for name in disputed
            if name not in invented
        ]
        return faults + [
            f"`cannot_judge` has `{target}`, but may name only what a finding has offered for it"
            for target in blind
            if target not in self._survived
        ]

    async def _on_seen(self, job: Job) -> list[str]:
        for name in (name for name in self._seen if name in self.folder.cases):
            if faults := await _misjudged(job, self._specimens[name], self._contract):
                return [f"Case {name}: {fault}" for fault, _ in faults]
            self.capable = True
        return []

    async def _on_unseen(self, job: Job) -> list[str]:
        unseen = [name for name in self.folder.cases if name not in self._seen]
        for name in unseen:
            if not (faults := await _misjudged(job, self._specimens[name], self._contract)):
                continue
            if len(unseen) == 1:  # even what the script printed could give the case away
                return [f"On a case that stays hidden: {veiled}" for _, veiled in faults]
            self._seen.append(name)
            found = "\n".join(fault for fault, _ in faults)
            return [f"On a case that you had not seen: {found}\n\n{self._quoted(name)}"]
        return []

    async def _on_real_files(self, path: Path) -> list[str]:
        """Cases are tidy, and the user's own files need not be."""
        contract, workspace = self._contract, self._workspace
        needed = [place.path for place in contract.reads] or contract.written
        if not (workspace and all(matching([each], workspace.files) for each in needed)):
            return []
        scripts = tuple(check for check in self._manifest.checks if isinstance(check, fmt.Script))
        folder = replace(self.folder, manifest=replace(self._manifest, checks=scripts))
        task = next(iter(folder.cases.values())).input
        findings = await workspace.baseline(folder_job(folder, path), task)
        where = "on the user's real workspace, before any work"
        if _broke(findings):
            return [f"The script crashes or hangs {where}:\n{told(findings)}"]
        if not findings and not contract.commands:
            self._warnings.append(("ALREADY_PASSES", "the checker passes your workspace as it is"))
        # The task is a case's, which need not fit this workspace.
        if _cannot_read(findings) and not contract.input:
            if not self._told_of_workspace:
                self._told_of_workspace = True
                advice = "Read such input too. If it is truly unusable, send the same script again"
                return [f"The script cannot read its input {where}. {advice}:\n{told(findings)}"]
            said = f"the checker cannot read your workspace's input: {findings[0].details}"
            self._warnings.append(("INPUT_UNREADABLE", said))
        return []

    async def _prove(self, conceded: list[str], path: Path | None) -> list[str]:
        cases, declared = self.folder.cases.values(), self._manifest.blind_spots
        written = sorted({file for case in cases for file in case.reference.files})
        self._blind([*declared, *matching(declared, written), *conceded])
        proof = await prove(self.folder, path)
        # A script is trusted with every field, so one that it cannot judge must be named.
        grounded = {each.field for each in self._contract.grounded}
        labels = [s.target for s in proof.survivors if s.corruption == SWAPPED]
        self._blind([*self.folder.manifest.blind_spots, *(f for f in labels if f not in grounded)])
        unchecked = dict.fromkeys((*proof.unchecked, *self.folder.manifest.blind_spots))
        self._proof = replace(proof, unchecked=tuple(unchecked))
        self._warnings += [("BLIND_SPOT", f"no check can judge `{each}`") for each in conceded]
        return [self._advised(error) for error in proof.errors]

    def _blind(self, targets: list[str]) -> None:
        manifest = replace(self._manifest, blind_spots=tuple(dict.fromkeys(targets)))
        self.folder = replace(self.folder, manifest=manifest)

    def _advised(self, error: Problem) -> str:
        if not (target := _waivable(error)):
            return error.message
        self._survived.add(target)
        return (
            f"{error.message}. Reject that. Only if no program could tell, "
            f"put `{target}` in `cannot_judge`."
        )

    def _quoted(self, name: str) -> str:
        specimen = self._specimens[name]
        case, whose = specimen.case, "the user's own" if specimen.is_own else "invented"
        parts = [quote_case(f"Case {name} ({whose})", case, self._contract.sentence)]
        for number, (work, why) in enumerate(zip(case.wrong, specimen.reasons, strict=True), 1):
            differing = {p: t for p, t in work.files.items() if case.reference.files.get(p, 0) != t}
            shown = quote_work("Unlike right work, it", replace(work, files=differing))
            parts.append(f"Wrong work {number}: {why}\n{shown}")
        return "\n\n".join(parts)


def _waivable(error: Problem) -> str | None:
    """The field or file whose mechanical damage passed. Known-wrong work has none."""
    return error.path if error.code == ACCEPTS_WRONG and error.path != WHOLE else None


async def _misjudged(job: Job, specimen: Specimen, contract: Contract) -> list[tuple[str, str]]:
    """Each fault twice: in full, and with nothing of the case's files or input."""
    case, faults = specimen.case, []
    tried = {f"wrong work {n}": each for n, each in enumerate(case.wrong, 1)}
    reasons = dict(zip(tried, specimen.reasons, strict=True))
    if contract.kind == "files":
        tried["no work at all"] = fmt.Work()
    async with open_bench(job, case) as bench:
        if not (verdict := await bench.judge(case.reference)).passed:
            veiled = "the right work is rejected"
            return [
                (f"{veiled}:\n{told(verdict.findings)}", f"{veiled}. Check the rules, no more.")
            ]
        for title, work in tried.items():
            verdict = await bench.judge(work)
            if verdict.passed:
                fault = f"{title} passes: {reasons.get(title, 'the job is not done')}"
                faults.append((fault, fault))
            elif _broke(verdict.findings):
                veiled = f"on {title} the script crashes, hangs or does not say what is wrong"
                faults.append((f"{veiled}:\n{told(verdict.findings)}", veiled))
                if any(each.code == "CHECK_TIMEOUT" for each in verdict.findings):
                    break
    return faults or await _on_resaved(job, case)


async def _on_resaved(job: Job, case: fmt.Case) -> list[tuple[str, str]]:
    """Tables as a spreadsheet saves them. A job may depend on bytes, so a rejection is no fault."""
    resaved = {
        path: "\ufeff" + text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\n", "\r\n")
        for path, text in case.files.items()
        if path.lower().endswith((".csv", ".tsv")) and path not in case.reference.files
    }
    if not resaved:
        return []
    async with open_bench(job, replace(case, files=case.files | resaved)) as bench:
        findings = (await bench.judge(case.reference)).findings
    if not (_broke(findings) or _cannot_read(findings)):
        return []
    veiled = "the script cannot read a table that has a byte-order mark and CRLF line ends"
    return [(f"{veiled}:\n{told(findings)}", veiled)]


def _cannot_read(findings: Sequence[Problem]) -> bool:
    """The prompt asks for this status on inputs that cannot be read."""
    return any(each.message.endswith("exited with 2") for each in findings)


def _broke(findings: Sequence[Problem]) -> bool:
    """Whether a script failed in a way that tells an agent nothing to repair."""
    return any(
        each.code == "CHECK_TIMEOUT"
        or (each.code == "CHECK_FAILED" and _ends_badly(each.details or ""))
        for each in findings
        if each.message.startswith((f"`{CHECK_SCRIPT}`", f"`{COMPILER}`"))
    )


def _ends_badly(printed: str) -> bool:
    """The traceback of code under test is a fair message. One through the script is not."""
    return not printed or any(f'File "{each}"' in printed for each in (CHECK_SCRIPT, COMPILER))
