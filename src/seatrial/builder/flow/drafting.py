"""Ask what each clause of a sentence is, and put the clauses together as an outline."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.flow import amounts, conditions, verbs
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.clauses import OTHERWISE, Clause, clauses
from seatrial.builder.flow.scope import Scope
from seatrial.builder.flow.sketch import Sketch
from seatrial.builder.shapes import one_of, record

_REPEATS = re.compile(r"\b(?:revis|re-?draft|rework|rewrit|again\b|repeat|loop)")
_CHANGES = re.compile(r"\b(?:changes|edits|feedback|corrections|comments|until)\b|\bback$")
_COMES_FIRST = re.compile(r"^(?:only )?(?:with|subject to|pending) |\w (?:first|beforehand)\b")


async def ask_outline(sentence: str, asker: Asker, findings: Sequence[str] = ()) -> o.Outline:
    """`findings` are what was wrong with the one before. Raises `Unanswered`."""
    found = [clause for clause in clauses(sentence) if read.phrases(clause.text)]
    if not 0 < len(found) <= o.MAX_STEPS:
        raise Unanswered(f"a workflow is built of 1 to {o.MAX_STEPS} steps")
    kinds = {c.text: one_of(verbs.kinds_of(c.text, c is found[0])) for c in found}
    schema = record({"input": one_of(read.things(sentence)), "steps": record(kinds)})
    mend = "".join(f"\nAvoid this fault: {finding}" for finding in findings)
    reply = await asker.ask("flow_steps", sentence + mend, schema)
    draft = _Draft(sketch := Sketch(sentence, asker, mend))
    for place, clause in enumerate(found):
        await draft.add(clause, reply["steps"][clause.text], found[place + 1 :])
    return o.Outline(sentence, reply["input"], tuple(sketch.steps))


class _Draft:
    """Puts the step of each clause in its place."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch, self._scope = sketch, Scope(sketch)

    async def add(self, clause: Clause, kind: verbs.Kind, later: Sequence[Clause]) -> None:
        if verbs.forbids_unless_approved(clause.text):
            fix = 'say it in order, as in "get approval, then send it"'
            raise Unanswered(f'"{clause.text}" says only what must not happen; {fix}')
        if kind == "input" or self._extends_approval(clause, kind):
            return
        delay = _delay_of(clause, kind)
        if delay and delay == clause.condition:
            clause = replace(clause, condition=None, leads=False)
        when = await self._scope.enter(clause, kind, later)
        if delay:
            self._place(await self._sketch.step(delay, "wait", when))
        is_reply = kind == "write" and verbs.verb_of(clause.text) in verbs.REPLYING
        if is_reply and self._is_approved_text():
            kind = "act"  # a new text would be one that nobody approved
        elif kind == "act":
            when = when or self._not_done_yet(clause.text)
        step = await self._sketch.step(clause.text, kind, when)
        self._place(step)
        is_first = _COMES_FIRST.search(step.text) and not (clause.about or self._scope.is_refusal)
        if isinstance(step, o.Approve) and is_first:
            self._guard_last_action(step, later)

    def _place(self, step: o.Step) -> None:
        if self._scope.is_refusal:
            self._add_to_refusal(step)
        else:
            self._sketch.steps.append(step)
            self._scope.steps.append(step)

    def _guard_last_action(self, approval: o.Approve, later: Sequence[Clause]) -> None:
        """In "pay it, but get approval first", the action waits for the approval."""
        steps = self._sketch.steps
        earlier = [step for step in steps[:-1] if not isinstance(step, o.Read)]
        if not earlier or not isinstance(action := earlier[-1], o.Act):
            return
        if action.when is None or approval.when in (None, action.when):
            self._sketch.amend(when=approval.when or action.when)
            steps[:] = [*(step for step in steps if step is not action), action]
        elif not later:
            steps.append(replace(action, when=approval.when))

    def _extends_approval(self, clause: Clause, kind: verbs.Kind) -> bool:
        """As "and revise it until she agrees" does, which is no step of its own."""
        said = f"{clause.condition or ''} {clause.text}"
        approval = self._sketch.approval
        if not (approval and any(isinstance(step, o.Write) for step in self._sketch.steps)):
            return False
        # Without a word of change or a refusal, "send it back" is one more action.
        is_refused = clause.condition == OTHERWISE or conditions.answer_in(said) == "rejected"
        is_back = re.search(r"\bback\b", said) and (is_refused or _CHANGES.search(said))
        repeats = is_back or _REPEATS.search(said)
        is_short = len(clause.text.split()) < 6 and not verbs.is_action(clause.text)
        is_bound = is_short and amounts.rounds(clause.text)
        if not (repeats and (verbs.asks_revision(said) or kind != "act")) and not is_bound:
            return False
        if clause.text == approval.text or re.search(r"\brevised\b|^translate", clause.text):
            return False
        self._sketch.amend(revisable=True, rounds=amounts.rounds(said) or approval.rounds)
        return True

    def _is_approved_text(self) -> bool:
        written = any(isinstance(step, o.Write) for step in self._sketch.steps)
        is_next = written and not self._scope.is_refusal
        return is_next and isinstance(self._sketch.steps[-1], o.Approve)

    def _not_done_yet(self, text: str) -> o.Condition | None:
        """In "pay small ones, and ask before paying large ones", nothing is paid twice."""
        opening = self._sketch.sentence.split(",")[0]
        for step in reversed(self._sketch.steps):
            if isinstance(step, o.Act) and step.when and not self._scope.answers:
                same = verbs.verb_of(step.text) == verbs.verb_of(text)
                thing = read.stems(" ".join(text.split()[1:])) - read.stems("ones others")
                if same and thing <= read.stems(f"{step.text} {opening}"):
                    return replace(step.when, negated=not step.when.negated)
        return None

    def _add_to_refusal(self, step: o.Step) -> None:
        if isinstance(step, o.Approve):  # handing it on is all that is left to do
            step = o.Act(text=step.text)
        if isinstance(step, o.Write | o.Act):
            for answer in self._scope.answers:
                before = getattr(self._sketch.approval, answer)
                self._sketch.amend(**{answer: (*before, replace(step, when=None))})
        elif not isinstance(step, o.Stop):
            raise Unanswered(f'only writing or an action can follow a refusal, not "{step.text}"')


def _delay_of(clause: Clause, kind: verbs.Kind) -> str | None:
    """The words of "send it after 3 days", which are a step of their own."""
    if length := amounts.duration_in(clause.condition or ""):
        is_delay = clause.condition and clause.condition.casefold() == f"after {length}".casefold()
        return clause.condition if is_delay else None
    length = amounts.duration_in(clause.text) if kind == "act" else None
    return f"after {length}" if length and clause.text.endswith(f" after {length}") else None
