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
    """The open branch, with the `steps` under it. An approval's `answers` may have opened it."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch = sketch
        self.steps: list[o.Step] = []
        self.answers: list[conditions.Answer] = []
        self._when: o.Condition | None = None
        self._leads = False
        self._branches: list[o.Condition] = []  # what an "otherwise" would exclude

    async def enter(
        self, clause: Clause, kind: verbs.Kind, later: Sequence[Clause]
    ) -> o.Condition | None:
        """The clause's condition. Steps that must first find out its values are added."""
        sketch = self._sketch
        words, approval = clause.condition, sketch.approval
        is_answer = words and (approval or conditions.answer_in(words) == "approved")
        answers = conditions.answers_in(words) if words and is_answer else []
        if words and answers == ["approved"] and (not approval or self._is_new_approval(words)):
            if clause.is_else:
                self._open(self._otherwise(clause), clause)
            asked = re.sub(r"^(?:only )?\w+ ", "", words)
            sketch.steps.append(await sketch.step(asked, "approve", self._when))
            self.answers = answers
            return self._when
        if words and answers and approval:
            if "expired" in answers:
                sketch.amend(deadline=period_in(words) or approval.deadline)
            self.answers, self._leads = answers, clause.leads
            self._when, self.steps = approval.when, []
            return self._when
        if words == OTHERWISE and self.answers == ["approved"] and not self._repeats(clause):
            self.answers, self._leads = ["rejected"], True
            return None
        if words == OTHERWISE and "rejected" in self.answers and sketch.steps[-1] is approval:
            self._close()
            return None
        if clause.link == "same" and self._leads:
            return self._when
        is_rest = conditions.means_the_rest(f"{clause.about} {words or clause.text}")
        if words == OTHERWISE or (self._branches and is_rest):
            return self._open(self._otherwise(clause), replace(clause, leads=True))
        found = None
        if words:
            found = await conditions.stated(words, sketch.fields, sketch.number, sketch.judgement)
        elif found := await conditions.implied(clause.about, sketch.fields, sketch.number):
            clause = replace(clause, leads=True)
        elif kind not in ("extract", "label", "wait") and clause.link != "before":
            text = _without_deadline(clause.text, kind)
            found = await conditions.implied(text, sketch.fields, sketch.number)
        if not found:
            if not self._goes_on(clause, later):
                self._close()
            return self._when
        if clause.is_else:
            found = self._else_if(clause, found)
        elif self._is_nested(found) and self._when:
            found = conditions.all_of(self._when, found)
        self._branches.append(found)
        return self._open(found, clause)

    def _open(self, condition: o.Condition, clause: Clause) -> o.Condition:
        self._when, self.steps, self.answers = condition, [], []
        self._leads = clause.leads
        return condition

    def _close(self) -> None:
        self._when, self.steps, self.answers = None, [], []

    @property
    def is_refusal(self) -> bool:
        return self.answers not in ([], ["approved"])

    def _else_if(self, clause: Clause, found: o.Condition) -> o.Condition:
        """The earlier branches stay open, since a last "otherwise" excludes them too."""
        if self.answers == ["approved"]:
            raise Unanswered(f'"{clause.text}" follows a refusal, so it cannot have a condition')
        rest = self._otherwise(clause)
        self._branches = [conditions.all_of(replace(rest, negated=not rest.negated))]
        return conditions.all_of(rest, found)

    def _is_new_approval(self, words: str) -> bool:
        """Whether it names somebody who has not been asked yet."""
        who = re.search(r"\b(?:an?|the) (\w+(?: \w+)?) (?:approves|signs|has)", words)
        asked = " ".join(step.text for step in self._sketch.steps if isinstance(step, o.Approve))
        return bool(who and read.stems(who[1]).isdisjoint(read.stems(asked)))

    def _repeats(self, clause: Clause) -> bool:
        """In "if approved pay, otherwise pay at once", the second is not for a refusal."""
        done = {verbs.verb_of(step.text) for step in self.steps}
        return bool(self._branches) and verbs.verb_of(clause.text) in done

    def _is_nested(self, found: o.Condition) -> bool:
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
        if self.is_refusal:
            return self._leads and clause.link == "and"
        if not self._when or clause.link == "finally":
            return False
        following = next((each for each in later if each.condition or each.link == "start"), None)
        has_else = following and (following.is_else or following.condition == OTHERWISE)
        if self._leads and clause.link != "start" and has_else:
            return True
        kinds = [type(step) for step in self.steps]
        if o.Stop in kinds:
            return False
        if kinds == [o.Approve] and self._when.negated and clause.link != "start":
            # The other branch has dealt with its cases, unless all it did was to approve them.
            acts = [s.text for s in self._sketch.steps if isinstance(s, o.Act) and s.when]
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
