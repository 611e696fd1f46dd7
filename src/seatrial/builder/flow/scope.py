"""Which condition, or which answer to an approval, each clause stands under."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.asker import Unanswered
from seatrial.builder.flow import conditions, verbs
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.clauses import OTHERWISE, Clause
from seatrial.builder.flow.sketch import Sketch, period_in

_REFERS_BACK = re.compile(r"\b(?:it|them|that|the (?:draft|result|text))\b")


class Scope:
    """The open branch. `steps` stand under it, and `answer` is the approval's, if it is one."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        self.steps: list[o.Step] = []
        self.answer: conditions.Answer | None = None
        self._when: o.Condition | None = None
        self._leads = False
        self._branches: list[o.Condition] = []  # what an "otherwise" would exclude

    async def enter(
        self, clause: Clause, kind: verbs.Kind, later: Sequence[Clause]
    ) -> o.Condition | None:
        """The clause's condition. Steps that must first find out its values are added."""
        words, approval = clause.condition, self._sketch.approval
        answer = conditions.answer_in(words) if words else None
        if words and answer == "approved" and (not approval or self._is_new_approval(words)):
            asked = re.sub(r"^(?:only )?\w+ ", "", words)
            self._sketch.steps.append(await self._sketch.step(asked, "approve", self._when))
            self.answer = answer
            return self._when
        if words and answer and approval:
            if answer == "expired":
                self._sketch.amend(deadline=period_in(words) or approval.deadline)
            self.answer, self._leads = answer, clause.leads
            self._when, self.steps = approval.when, []
            return self._when
        if words == OTHERWISE and self.answer == "approved" and not self._repeats(clause):
            self.answer, self._leads = "rejected", True
            return None
        if words == OTHERWISE and self.answer == "rejected" and self._sketch.steps[-1] is approval:
            self._when, self.steps, self.answer = None, [], None
            return None
        if clause.link == "same" and self._leads:
            return self._when
        is_rest = conditions.means_the_rest(f"{clause.about} {words or clause.text}")
        if words == OTHERWISE or (self._branches and is_rest):
            return self._open(self._otherwise(clause), replace(clause, leads=True))
        found = None
        if words:
            found = await conditions.stated(
                words, self._sketch.fields, self._sketch.number, self._sketch.judgement
            )
        elif found := await conditions.implied(
            clause.about, self._sketch.fields, self._sketch.number
        ):
            clause = replace(clause, leads=True)
        elif kind not in ("extract", "label", "wait") and clause.link != "before":
            text = _without_deadline(clause.text, kind)
            found = await conditions.implied(text, self._sketch.fields, self._sketch.number)
        if not found:
            if not self._goes_on(clause, later):
                self._when, self.steps, self.answer = None, [], None
            return self._when
        if self._is_nested(found, clause) and self._when:
            outer = self._when.alternatives
            found = o.Condition(tuple(a + b for a in outer for b in found.alternatives))
        self._branches.append(found)
        return self._open(found, clause)

    def _open(self, condition: o.Condition, clause: Clause) -> o.Condition:
        self._when, self.steps, self.answer = condition, [], None
        self._leads = clause.leads
        return condition

    def _is_new_approval(self, words: str) -> bool:
        """Whether it names somebody who has not been asked yet."""
        who = re.search(r"\b(?:an?|the) (\w+(?: \w+)?) (?:approves|signs|has)", words)
        asked = " ".join(step.text for step in self._sketch.steps if isinstance(step, o.Approve))
        return bool(who and read.stems(who[1]).isdisjoint(read.stems(asked)))

    def _repeats(self, clause: Clause) -> bool:
        """In "if approved pay, otherwise pay at once", the second is not for a refusal."""
        done = {verbs.verb_of(step.text) for step in self.steps}
        return bool(self._branches) and verbs.verb_of(clause.text) in done

    def _is_nested(self, found: o.Condition, clause: Clause) -> bool:
        """Whether it tests a value that only the open branch has found out."""
        own = {field.name for step in self.steps for field in o.fields_of(step)}
        plain = self._when is not None and not (self._when.negated or found.negated)
        return plain and any(test.field in own for test in found.tests)

    def _otherwise(self, clause: Clause) -> o.Condition:
        if not self._branches:
            if asked := [field.name for field in self._sketch.fields if field.kind == "yes_no"]:
                return o.Condition(((o.Test(asked[-1], "==", True),),), negated=True)
            raise Unanswered(f'no condition comes before "otherwise {clause.text}"')
        last, branches = self._branches[-1], self._branches
        self._branches = []
        if last.negated:
            return replace(last, negated=False)
        tested = {test.field for test in last.tests}
        related = [b for b in branches if not b.negated and tested & {t.field for t in b.tests}]
        alternatives = dict.fromkeys(tests for each in related for tests in each.alternatives)
        return o.Condition(tuple(alternatives), negated=True)

    def _goes_on(self, clause: Clause, later: Sequence[Clause]) -> bool:
        """Whether a clause without a condition still stands under the one before it."""
        if self.answer in ("rejected", "expired"):
            return self._leads and clause.link == "and"
        if not self._when or clause.link == "finally":
            return False
        following = next((each for each in later if each.condition or each.link == "start"), None)
        if (
            self._leads
            and clause.link != "start"
            and following
            and following.condition == OTHERWISE
        ):
            return True
        kinds = [type(step) for step in self.steps]
        if o.Stop in kinds:
            return False
        if kinds == [o.Approve] and self._when.negated and clause.link != "start":
            # The other branch has dealt with its cases, unless all it did was to approve them.
            acts = [
                step.text for step in self._sketch.steps if isinstance(step, o.Act) and step.when
            ]
            return bool(acts) and not re.search(r"(?i)approv|accept", acts[-1])
        if kinds == [o.Approve]:  # it guards what follows, which happens in the other cases too
            by_label = all(test.op in ("==", "!=") for test in self._when.tests)
            return self._leads and by_label and clause.link == "and"
        if o.Write in kinds and o.Act not in kinds:
            # After "translate it if need be", "it" is still the input.
            is_optional = not self._leads and self.steps[0].text.split()[1:2] == ["it"]
            if is_optional or self._each_branch_wrote():
                return False
            names = " ".join(field.name for step in self.steps for field in o.fields_of(step))
            if _REFERS_BACK.search(clause.text) or read.stems(names) & read.stems(clause.text):
                return True
            return clause.link != "start" and (self._leads or verbs.asks_approval(clause.text))
        return self._leads and (
            clause.link == "and" or (clause.link != "start" and o.Act not in kinds)
        )

    def _each_branch_wrote(self) -> bool:
        """Then what follows is for whichever text was written."""
        earlier = self._sketch.steps[: len(self._sketch.steps) - len(self.steps)]
        return bool(earlier and isinstance(earlier[-1], o.Write) and earlier[-1].when)


def _without_deadline(text: str, kind: verbs.Kind) -> str:
    """In "wait up to 2 days for approval", the number is no threshold."""
    waits = kind == "approve" and verbs.verb_of(text) in ("wait", "give")
    return re.sub(r"\b(?:up to|at most) ", "", text) if waits else text
