"""Revise instructions from failures on some cases, choose on others, and report on the rest."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.shapes import record, several, text
from seatrial.core.messages import Json
from seatrial.core.text import head_and_tail
from seatrial.folder import format as fmt
from seatrial.prompts import prompt
from seatrial.trial.evidence import case_digest
from seatrial.trial.logbook import Logbook
from seatrial.trial.proof import leaks
from seatrial.trial.scores import Attempt

Cases = Mapping[str, fmt.Case]
Take = Callable[[str, Cases], Awaitable[list[Attempt]]]
"""Run the agent on cases, with these instructions."""

_SHOWN_FAILURES = 4  # each is read at 30 tokens a second by the embedded model
_SHOWN_CHARACTERS = 1500
_HIDDEN = "a hidden test fails"  # what it printed would give it away
_RULES = record({"rules": several(text(400) | {"minLength": 10}, 1, 3)})


class Parts(Struct, frozen=True):
    """The names of the cases to learn from, to choose a revision on, and to report on."""

    learn: tuple[str, ...]
    choose: tuple[str, ...]
    report: tuple[str, ...]


class Revision(Struct, frozen=True):
    rules: tuple[str, ...]
    kept: bool
    why: str


class _Proposal(Struct, frozen=True):
    """The model's rules for one round, or why there are none."""

    rules: tuple[str, ...] = ()
    fault: str = ""


def divide(cases: Cases, seen: Sequence[str]) -> Parts | None:
    """By content, so that names and order do not matter. `None` if there are too few.

    A case that was `seen` is never reported on, and copies of one case stay together.
    """
    groups: dict[str, list[str]] = {}
    for name, case in cases.items():
        groups.setdefault(case_digest(case), []).append(name)
    fresh = [digest for digest in sorted(groups) if groups[digest][0] not in seen]
    if len(groups) < 3 or not fresh:
        return None
    held = fresh[: len(groups) // 3]
    rest = [digest for digest in sorted(groups) if digest not in held]
    parts = (rest[::2], rest[1::2], held)
    return Parts(*(tuple(sorted(n for digest in part for n in groups[digest])) for part in parts))


@dataclass(frozen=True)
class Improver:
    """Its choices follow from attempts and rules alone, so it can retrace them from the `book`."""

    folder: fmt.Folder
    parts: Parts
    take: Take
    asker: Asker
    book: Logbook

    async def revise(self, rounds: int) -> tuple[str, list[Revision]]:
        """The best instructions that were found, and each revision that was tried."""
        best, revisions = self.folder.instructions, list[Revision]()
        learnt = await self.take(best, self.cases(self.parts.learn))
        chosen: list[Attempt] | None = None
        for number in range(rounds):
            if not (failures := [attempt for attempt in learnt if attempt.mark != "right"]):
                break
            page = self.book.page(_Proposal, best, number)
            if (proposal := next(iter(page.read()), None)) is None:
                page.add(proposal := await self._propose(best, failures, number))
            if not (rules := proposal.rules):
                revisions.append(Revision((), False, proposal.fault))
                continue
            revised = _with_rules(best, rules)
            relearnt = await self.take(revised, self.cases(self.parts.learn))
            if _is_worse(relearnt, learnt) or not _is_worse(learnt, relearnt):
                why = f"no better on the cases that it came from: {_change(learnt, relearnt)}"
                revisions.append(Revision(rules, False, why))
                continue
            chosen = chosen or await self.take(best, self.cases(self.parts.choose))
            rechosen = await self.take(revised, self.cases(self.parts.choose))
            kept = not _is_worse(rechosen, chosen)
            why = f"{'no worse' if kept else 'worse'} on other cases: {_change(chosen, rechosen)}"
            revisions.append(Revision(rules, kept, why))
            if kept:
                best, learnt, chosen = revised, relearnt, rechosen
        return best, revisions

    def cases(self, names: Sequence[str]) -> Cases:
        return {name: self.folder.cases[name] for name in names}

    async def _propose(self, instructions: str, failures: list[Attempt], number: int) -> _Proposal:
        def lint(reply: Json) -> list[str]:
            revised = replace(self.folder, instructions=_with_rules(instructions, reply["rules"]))
            return ["A rule quotes a case. Say it in general words."] * bool(leaks(revised))

        question = prompt(
            "builder/improve_question",
            purpose=self.folder.manifest.purpose,
            instructions=instructions,
            failures="\n\n".join(map(self._failure, failures[:_SHOWN_FAILURES])),
        )
        try:
            reply = await self.asker.ask("improve", question, _RULES, lint, number or None)
        except Unanswered as error:
            return _Proposal(fault=f"no usable rule was written: {error}")
        return _Proposal(tuple(dict.fromkeys(" ".join(rule.split()) for rule in reply["rules"])))

    def _failure(self, attempt: Attempt) -> str:
        case = self.folder.cases[attempt.case]
        right = (
            msgspec.to_builtins(case.reference) if case.reference.files else case.reference.output
        )
        return prompt(
            "builder/improve_failure",
            input=head_and_tail(case.input, _SHOWN_CHARACTERS),
            reference=head_and_tail(json.dumps(right, ensure_ascii=False), _SHOWN_CHARACTERS),
            why=_HIDDEN if attempt.basis == "truth" else attempt.why,
        )


def _with_rules(instructions: str, rules: Sequence[str]) -> str:
    """Rules are only added, so nothing that a person wrote is lost."""
    listed = instructions.rpartition("\n")[2].startswith("- ")
    return instructions + "\n" * (not listed) + "".join(f"\n- {rule}" for rule in rules)


def _counts(attempts: list[Attempt]) -> tuple[int, int]:
    marks = [attempt.mark for attempt in attempts]
    return marks.count("right"), marks.count("wrong")


def _is_worse(these: list[Attempt], those: list[Attempt]) -> bool:
    """More right answers do not make up for more wrong deliveries."""
    (right, wrong), (other_right, other_wrong) = _counts(these), _counts(those)
    return right < other_right or wrong > other_wrong


def _change(before: list[Attempt], after: list[Attempt]) -> str:
    (right, wrong), (now_right, now_wrong) = _counts(before), _counts(after)
    return f"right {right} to {now_right}, wrong {wrong} to {now_wrong}, of {len(before)}"
