"""Cases for an authored job, each with known-wrong work. They are written before the checker."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.authored.asking import (
    ANY_TEXT,
    CONTENT,
    FILE,
    TEXT,
    ask,
    fenced,
    quote_case,
)
from seatrial.builder.authored.contract import Contract, strays
from seatrial.builder.authored.paths import matching, path_faults
from seatrial.builder.shapes import Schema, record, several
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import head_and_tail, names, shorten
from seatrial.folder import format as fmt
from seatrial.folder.load import check_case
from seatrial.runtime.job import folder_job
from seatrial.trial.bench import Bench, open_bench

CASES = 5  # two to show the checker's author, and three to test the checker on
FEWEST_WRONG, MOST_WRONG = 2, 5
TRUTH_FILE = ".truth"
# From stdin, the test can import the workspace's modules, and is no `.py` file among them.
_TRUTH_COMMAND = f"python3 - < {TRUTH_FILE}"
_TRUTH_TIMEOUT_S = 60
_TOLD_CHARACTERS = 1500  # enough for a traceback


class Specimen(Struct, frozen=True):
    """`reasons` say what is wrong with each entry of the case's `wrong`."""

    case: fmt.Case
    reasons: tuple[str, ...]
    is_own: bool


async def ask_cases(
    contract: Contract, examples: Sequence[fmt.Case], workspace: str, asker: Asker
) -> list[Specimen]:
    """The user's examples come first. The model adds wrong work to them, and fills up."""
    given, rest = examples[:CASES], examples[CASES:]
    wanted = CASES - len(given)

    def specimens_of(reply: Json) -> list[Specimen]:
        """Raises `ValueError`."""
        invented = [_case(contract, entry, asker.model) for entry in reply.get("cases", ())]
        paired = zip((*given, *invented), _entries(reply), strict=True)
        return [
            _with_wrong(case, entry["wrong"], _title(index, len(given)), index < len(given))
            for index, (case, entry) in enumerate(paired)
        ]

    async def lint(reply: Json) -> list[str]:
        try:
            specimens = specimens_of(reply)
        except ValueError as error:
            return [str(error)]
        faults = _gaps(contract, reply, [each.case for each in specimens], len(given))
        for index, specimen in enumerate(specimens):
            found = await _faults(contract, specimen)
            faults += [f"{_title(index, len(given))}: {fault}" for fault in found]
        return faults

    parts = [contract.brief(), workspace, "# The user's own examples" * bool(given)]
    parts += [quote_case(f"Example {n}", c, contract.sentence) for n, c in enumerate(given, 1)]
    asked = [f"`examples` with {len(given)}, in that order"] * bool(given)
    asked += [f"`cases` with {wanted}"] * bool(wanted)
    parts.append(f"# Your reply\n\nThe number of entries: {'; '.join(asked)}.")
    schema = _schema(contract, len(given), wanted)
    specimens = specimens_of(await ask(asker, "cases", contract.kind, parts, schema, lint))
    return [*specimens, *(Specimen(case, _own_reasons(case), True) for case in rest)]


def told(findings: Sequence[Problem]) -> str:
    """What checks said, for a model to read."""
    lines = (f"{each.message}\n{each.details or ''}".strip() for each in findings[:3])
    return fenced(head_and_tail("\n".join(lines), _TOLD_CHARACTERS))


def _schema(contract: Contract, given: int, wanted: int) -> Schema:
    if contract.schema is None:
        edit = record({"path": TEXT, "old": ANY_TEXT, "new": CONTENT})
        work = {"edits": several(edit, 1, 6)}
        case = {"input": TEXT} if contract.input else {}
        case["files"] = several(FILE, 0, 12)
        case["right"] = several(record({"path": TEXT, "content": CONTENT}), 1, 12)
        case["truth"] = TEXT
    else:
        work, case = {"answer": contract.schema}, {"input": TEXT, "right": contract.schema}
    rule = {"type": "integer", "minimum": 0, "maximum": len(contract.rules)}
    wrong = {
        "wrong": several(record({"rule": rule, "why": TEXT, **work}), FEWEST_WRONG, MOST_WRONG)
    }
    lists = {"examples": (record(wrong), given), "cases": (record(case | wrong), wanted)}
    return record({key: several(item, n, n) for key, (item, n) in lists.items() if n})


def _entries(reply: Json) -> list[Json]:
    return [*reply.get("examples", ()), *reply.get("cases", ())]


def _title(index: int, given: int) -> str:
    return f"example {index + 1}" if index < given else f"case {index - given + 1}"


def _own_reasons(case: fmt.Case) -> tuple[str, ...]:
    return ("the user gave it as wrong",) * len(case.wrong)


def _case(contract: Contract, entry: Json, author: str) -> fmt.Case:
    if contract.schema is not None:
        reference = fmt.Work(output=entry["right"])
        return fmt.Case(input=entry["input"], reference=reference, author=author)
    files, right = ({f["path"]: f["content"] for f in entry[key]} for key in ("files", "right"))
    if faults := path_faults([*files, *right]):
        raise ValueError(faults[0])
    test = {TRUTH_FILE: entry["truth"]}
    return fmt.Case(
        input=entry.get("input", contract.sentence),
        files=files,
        reference=fmt.Work(files=right),
        truth=fmt.Truth(run=_TRUTH_COMMAND, files=test, timeout=_TRUTH_TIMEOUT_S),
        author=author,
    )


def _with_wrong(case: fmt.Case, entries: list[Json], title: str, is_own: bool) -> Specimen:
    wrong = []
    for number, entry in enumerate(entries, 1):
        try:
            work = _edited(case, entry["edits"]) if "edits" in entry else None
            wrong.append(work := work or fmt.Work(output=entry["answer"]))
            if work == case.reference:
                raise ValueError("it is the same as the right work")
            check_case(replace(case, wrong=(work,)))
        except ValueError as error:
            raise ValueError(f"{title}, wrong work {number}: {error}") from None
    reasons = (f"{e['why']} (rule {e['rule']})" if e["rule"] else e["why"] for e in entries)
    whole = replace(case, wrong=(*case.wrong, *wrong))
    return Specimen(whole, (*_own_reasons(case), *reasons), is_own)


def _edited(case: fmt.Case, edits: list[Json]) -> fmt.Work:
    files = dict(case.reference.files)
    for edit in edits:
        path, old, new = edit["path"], edit["old"], edit["new"]
        if faults := path_faults([path]):
            raise ValueError(faults[0])
        text = files.get(path, case.files.get(path)) or ""
        if old not in text:
            raise ValueError(f"`{shorten(old, 80)}` does not occur in the right `{path}`")
        files[path] = text.replace(old, new or "", 1) if old else new
    return replace(case.reference, files=files)


def _gaps(contract: Contract, reply: Json, cases: list[fmt.Case], given: int) -> list[str]:
    """What the cases lack as a whole."""
    broken = {wrong["rule"] for entry in _entries(reply) for wrong in entry["wrong"]}
    faults = [
        f"no wrong work breaks rule {number}, so nothing would show that it is checked"
        for number in range(1, len(contract.rules) + 1)
        if number not in broken
    ]
    starts = [(case.input, case.files) for case in cases]
    faults += [
        f"{_title(index, given)} starts as an earlier one does"
        for index in range(given, len(cases))
        if starts[index] in starts[:index]
    ]
    paths = [path for case in cases for path in case.files]
    return faults + [
        f"no case has a file for `{place.path}`"
        for place in contract.reads
        if given < len(cases) and not matching([place.path], paths)
    ]


async def _faults(contract: Contract, specimen: Specimen) -> list[str]:
    case = specimen.case
    if contract.kind == "vocabulary":  # only the schema exists yet, and the reply was held to it
        return []
    if stray := strays(contract, case):
        return [f"the right work changes {names(stray)}, which the contract does not let it write"]
    job = folder_job(fmt.Folder(manifest=contract.ready_made(), instructions=""), None)
    async with open_bench(job, case) as bench:
        right = await bench.judge(case.reference)
        verdicts = [await bench.judge(wrong) for wrong in case.wrong]
        faults = [] if specimen.is_own else await _truth_faults(case, bench)
    if not (right.passed or specimen.is_own):
        return [f"the right work fails a check:\n{told(right.findings)}"]
    if not contract.rules and any(verdict.passed for verdict in verdicts):
        faults.append("the commands pass some of the wrong work, and there is no other check")
    if all(any(f.code != "CHECK_FAILED" for f in each.findings) for each in verdicts):
        faults.append(
            "all of its wrong work is malformed or ungrounded; add some that looks right "
            f"and breaks a rule. The first is refused so:\n{told(verdicts[0].findings)}"
        )
    return faults


async def _truth_faults(case: fmt.Case, bench: Bench) -> list[str]:
    if (truth := case.truth) is None:
        return []
    if fault := await bench.untrue(case.reference, truth):
        return [f"`truth` must pass the right work, but {fault}"]
    tried = {"no work at all": fmt.Work()}
    tried |= {f"wrong work {number}": work for number, work in enumerate(case.wrong, 1)}
    return [
        f"`truth` passes {title}"
        for title, work in tried.items()
        if not await bench.untrue(work, truth)
    ]
