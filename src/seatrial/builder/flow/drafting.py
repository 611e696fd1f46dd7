"""Ask what each clause of a sentence is, and put the clauses together as an outline."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field
from seatrial.builder.answer.drafting import ask_contract
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.flow import amounts, conditions, verbs
from seatrial.builder.flow import outline as o
from seatrial.builder.flow.clauses import OTHERWISE, Clause, clauses
from seatrial.builder.shapes import one_of, record

_NAME = {"type": "string", "pattern": "^[a-z][a-z0-9_]{0,39}$"}
_REFERS_BACK = re.compile(r"\b(?:it|them|that|the (?:draft|result|text))\b")
# It names no fields and no labels, so a model that was asked for them could only invent some.
_BARE_JUDGEMENT = re.compile(
    r"(?:triage|assess|classify|categori[sz]e|sort|label|judge) "
    r"(?:it|them|(?:an?|the|each|incoming)(?: (?!or\b|by\b|as\b)[\w-]+){1,3})",
    re.IGNORECASE,
)
_PRODUCT = re.compile(
    r"(?:^\S+ (?!.* into )|\binto )(?!it\b|them\b|to\b)(.+?)"
    r"(?= (?:to|for|of|in|from|about|with|that|on)\b|$)"
)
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
    draft = _Draft(sentence, asker, mend)
    for place, clause in enumerate(found):
        await draft.add(clause, reply["steps"][clause.text], found[place + 1 :])
    return o.Outline(sentence, reply["input"], tuple(draft.steps))


class _Draft:
    def __init__(self, sentence: str, asker: Asker, mend: str) -> None:
        self._sentence, self._asker, self._mend = sentence, asker, mend
        self.steps: list[o.Step] = []
        self._names = set(o.RESERVED)
        self._branches: list[o.Condition] = []  # what an "otherwise" would exclude
        self._scope: o.Condition | None = None
        self._scoped: list[o.Step] = []
        self._leads = False
        self._answer: conditions.Answer | None = None  # of the approval, if the scope is one

    async def add(self, clause: Clause, kind: verbs.Kind, later: Sequence[Clause]) -> None:
        if kind == "input" or self._extends_approval(clause, kind):
            return
        when = await self._condition(clause, kind, later)
        step = await self._step(clause.text, kind, when)
        if self._answer in ("rejected", "expired"):
            self._add_to_refusal(step)
        else:
            self.steps.append(step)
            self._scoped.append(step)
            if isinstance(step, o.Approve) and _COMES_FIRST.search(step.text) and not clause.about:
                self._guard_last_action(step, later)

    def _guard_last_action(self, approval: o.Approve, later: Sequence[Clause]) -> None:
        """In "pay it, but get approval first", the action waits for the approval."""
        earlier = [step for step in self.steps[:-1] if not isinstance(step, o.Read)]
        if not earlier or not isinstance(action := earlier[-1], o.Act):
            return
        if action.when is None:
            self.steps = [*(step for step in self.steps if step is not action), action]
        elif not later and approval.when != action.when:
            self.steps.append(replace(action, when=approval.when))

    @property
    def _fields(self) -> list[Field]:
        return [field for step in self.steps for field in o.fields_of(step)]

    @property
    def _approval(self) -> o.Approve | None:
        return next((step for step in reversed(self.steps) if isinstance(step, o.Approve)), None)

    def _amend(self, **changes: object) -> None:
        place = max(n for n, step in enumerate(self.steps) if isinstance(step, o.Approve))
        self.steps[place] = replace(self.steps[place], **changes)

    def _extends_approval(self, clause: Clause, kind: verbs.Kind) -> bool:
        """As "and revise it until she agrees" does, which is no step of its own."""
        said = f"{clause.condition or ''} {clause.text}"
        approval = self._approval
        if not (approval and any(isinstance(step, o.Write) for step in self.steps)):
            return False
        repeats = re.search(r"\b(?:revis|re-?draft|rework|rewrit|again|back|repeat|loop)", said)
        is_bound = len(clause.text.split()) < 6 and amounts.rounds(clause.text)
        if not (repeats and (verbs.asks_revision(said) or kind != "act")) and not is_bound:
            return False
        if clause.text == approval.text or re.search(r"\brevised\b|^translate", clause.text):
            return False
        self._amend(revisable=True, rounds=amounts.rounds(said) or approval.rounds)
        return True

    async def _step(self, text: str, kind: verbs.Kind, when: o.Condition | None) -> o.Step:
        match kind:
            case "write" if verbs.verb_of(text) in verbs.REPLYING and self._is_approved_text():
                return o.Act(text=text, when=when)  # a new text would be one that nobody approved
            case "write":
                return o.Write(text=text, when=when, name=self._fresh(_product(text)))
            case "extract" | "label" if _BARE_JUDGEMENT.fullmatch(text):
                field = Field(self._fresh("assessment"), "text")
                return o.Read(text=text, when=when, fields=(field,))
            case "extract" | "label":
                fields = (await ask_contract(text, self._asker)).fields
                named = tuple(replace(field, name=self._fresh(field.name)) for field in fields)
                return o.Read(text=text, when=when, fields=named)
            case "approve":
                written = any(isinstance(step, o.Write) for step in self.steps)
                revisable = written and verbs.asks_revision(text)
                limited = re.search(r"\b(?:within|up to|deadline|in|at most|has)\b.*", text)
                waits = text if verbs.verb_of(text) in ("wait", "give") else limited and limited[0]
                deadline = _period(waits or "")
                rounds = amounts.rounds(text) if revisable else None
                return o.Approve(
                    text=text, when=when, deadline=deadline, revisable=revisable, rounds=rounds
                )
            case "wait":
                return o.Wait(text=text, when=when, delay=_period(text) or "")
            case "stop":
                return o.Stop(text=text, when=when)
        return o.Act(text=text, when=when or self._not_done_yet(text))

    def _is_approved_text(self) -> bool:
        written = any(isinstance(step, o.Write) for step in self.steps)
        is_next = written and self._answer in (None, "approved")
        return is_next and isinstance(self.steps[-1], o.Approve)

    def _not_done_yet(self, text: str) -> o.Condition | None:
        """In "pay small ones, and ask before paying large ones", nothing is paid twice."""
        for step in reversed(self.steps):
            if isinstance(step, o.Act) and step.when and not self._answer:
                same = verbs.verb_of(step.text) == verbs.verb_of(text)
                thing = read.stems(" ".join(text.split()[1:])) - read.stems("ones others")
                if same and thing <= read.stems(f"{step.text} {self._sentence.split(',')[0]}"):
                    return replace(step.when, negated=not step.when.negated)
        return None

    def _add_to_refusal(self, step: o.Step) -> None:
        if isinstance(step, o.Approve):  # handing it on is all that is left to do
            step = o.Act(text=step.text)
        if isinstance(step, o.Write | o.Act) and self._answer:
            before = getattr(self._approval, self._answer)
            self._amend(**{self._answer: (*before, replace(step, when=None))})
        elif not isinstance(step, o.Stop):
            raise Unanswered(f'only writing or an action can follow a refusal, not "{step.text}"')

    async def _condition(
        self, clause: Clause, kind: verbs.Kind, later: Sequence[Clause]
    ) -> o.Condition | None:
        words, approval = clause.condition, self._approval
        answer = conditions.answer_in(words) if words else None
        if words and answer == "approved" and (not approval or self._is_new_approval(words)):
            asked = re.sub(r"^(?:only )?\w+ ", "", words)
            self.steps.append(await self._step(asked, "approve", self._scope))
            self._answer = answer
            return self._scope
        if words and answer and approval:
            if answer == "expired":
                self._amend(deadline=_period(words) or approval.deadline)
            self._answer, self._leads = answer, clause.leads
            self._scope, self._scoped = approval.when, []
            return self._scope
        if words == OTHERWISE and self._answer == "approved" and not self._repeats(clause):
            self._answer, self._leads = "rejected", True
            return None
        if words == OTHERWISE and self._answer == "rejected" and self.steps[-1] is approval:
            self._scope, self._scoped, self._answer = None, [], None
            return None
        if clause.link == "same" and self._leads:
            return self._scope
        is_rest = conditions.means_the_rest(f"{clause.about} {words or clause.text}")
        if words == OTHERWISE or (self._branches and is_rest):
            return self._open(self._otherwise(clause), replace(clause, leads=True))
        found = None
        if words:
            found = await conditions.stated(words, self._fields, self._number, self._judgement)
        elif found := await conditions.implied(clause.about, self._fields, self._number):
            clause = replace(clause, leads=True)
        elif kind not in ("extract", "label", "wait") and clause.link != "before":
            text = _without_deadline(clause.text, kind)
            found = await conditions.implied(text, self._fields, self._number)
        if not found:
            if not self._goes_on(clause, later):
                self._scope, self._scoped, self._answer = None, [], None
            return self._scope
        if self._is_nested(found, clause) and self._scope:
            outer = self._scope.alternatives
            found = o.Condition(tuple(a + b for a in outer for b in found.alternatives))
        self._branches.append(found)
        return self._open(found, clause)

    def _open(self, condition: o.Condition, clause: Clause) -> o.Condition:
        self._scope, self._scoped, self._answer = condition, [], None
        self._leads = clause.leads
        return condition

    def _is_new_approval(self, words: str) -> bool:
        """Whether it names somebody who has not been asked yet."""
        who = re.search(r"\b(?:an?|the) (\w+(?: \w+)?) (?:approves|signs|has)", words)
        asked = " ".join(step.text for step in self.steps if isinstance(step, o.Approve))
        return bool(who and read.stems(who[1]).isdisjoint(read.stems(asked)))

    def _repeats(self, clause: Clause) -> bool:
        """In "if approved pay, otherwise pay at once", the second is not for a refusal."""
        done = {verbs.verb_of(step.text) for step in self._scoped}
        return bool(self._branches) and verbs.verb_of(clause.text) in done

    def _is_nested(self, found: o.Condition, clause: Clause) -> bool:
        """Whether it tests a value that only the open branch has found out."""
        own = {field.name for step in self._scoped for field in o.fields_of(step)}
        plain = self._scope is not None and not (self._scope.negated or found.negated)
        return plain and any(test.field in own for test in found.tests)

    def _otherwise(self, clause: Clause) -> o.Condition:
        if not self._branches:
            if asked := [field.name for field in self._fields if field.kind == "yes_no"]:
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
        if self._answer in ("rejected", "expired"):
            return self._leads and clause.link == "and"
        if not self._scope or clause.link == "finally":
            return False
        following = next((each for each in later if each.condition or each.link == "start"), None)
        if (
            self._leads
            and clause.link != "start"
            and following
            and following.condition == OTHERWISE
        ):
            return True
        kinds = [type(step) for step in self._scoped]
        if o.Stop in kinds:
            return False
        if kinds == [o.Approve] and self._scope.negated and clause.link != "start":
            # The other branch has dealt with its cases, unless all it did was to approve them.
            acts = [step.text for step in self.steps if isinstance(step, o.Act) and step.when]
            return bool(acts) and not re.search(r"(?i)approv|accept", acts[-1])
        if kinds == [o.Approve]:  # it guards what follows, which happens in the other cases too
            by_label = all(test.op in ("==", "!=") for test in self._scope.tests)
            return self._leads and by_label and clause.link == "and"
        if o.Write in kinds and o.Act not in kinds:
            # After "translate it if need be", "it" is still the input.
            is_optional = not self._leads and self._scoped[0].text.split()[1:2] == ["it"]
            if is_optional or self._each_branch_wrote():
                return False
            names = " ".join(field.name for step in self._scoped for field in o.fields_of(step))
            if _REFERS_BACK.search(clause.text) or read.stems(names) & read.stems(clause.text):
                return True
            return clause.link != "start" and (self._leads or verbs.asks_approval(clause.text))
        return self._leads and (
            clause.link == "and" or (clause.link != "start" and o.Act not in kinds)
        )

    def _each_branch_wrote(self) -> bool:
        """Then what follows is for whichever text was written."""
        earlier = self.steps[: len(self.steps) - len(self._scoped)]
        return bool(earlier and isinstance(earlier[-1], o.Write) and earlier[-1].when)

    async def _number(self, words: str) -> str:
        """The model says which number a threshold is for, unless only one can be meant."""
        known = [field.name for field in self._fields if field.kind in o.NUMBERS]
        named = [name for name in known if read.stems(name) & read.stems(words)]
        if len(named) == 1 or len(known) == 1:
            return (named or known)[0]
        schema = record({"number": one_of(named or known) if known else _NAME})
        question = f"{self._sentence}\nCondition: {words}{self._mend}"
        name: str = (await self._asker.ask("flow_number", question, schema))["number"]
        if known:
            return name
        field = Field(self._fresh(name), "number")
        self.steps.append(o.Read(text=f"find the {name.replace('_', ' ')}", fields=(field,)))
        return field.name

    async def _judgement(self, words: str) -> str:
        field = Field(self._fresh(_snake(words, 4) or "holds"), "yes_no")
        self.steps.append(o.Read(text=f"decide whether this holds: {words}", fields=(field,)))
        return field.name

    def _fresh(self, name: str) -> str:
        numbered = (f"{name}_{n}" for n in range(2, len(self._names) + 3))
        free = next(each for each in (name, *numbered) if each not in self._names)
        self._names.add(free)
        return free


def _period(text: str) -> str | None:
    """A time that was passed over would leave a run waiting for ever."""
    found = amounts.period(text)
    if not found and (words := amounts.duration_in(text)):
        raise Unanswered(f'"{words}" cannot be read; write one number of minutes, hours or days')
    return found


def _without_deadline(text: str, kind: verbs.Kind) -> str:
    """In "wait up to 2 days for approval", the number is no threshold."""
    waits = kind == "approve" and verbs.verb_of(text) in ("wait", "give")
    return re.sub(r"\b(?:up to|at most) ", "", text) if waits else text


def _product(clause: str) -> str:
    """A name for what is written: "draft a short reply to it" gives `short_reply`."""
    verb = verbs.verb_of(clause)
    if verb in verbs.REPLYING:
        return "reply"
    if made := {"summar": "summary", "transl": "translation"}.get(verb[:6]):
        return made
    thing = _PRODUCT.search(clause)
    return (_snake(thing[1], 3) if thing else "") or "draft"


def _snake(words: str, most: int) -> str:
    return re.sub(r"^[^a-z]+|_$", "", re.sub(r"[^a-z0-9]+", "_", read.slug(words, most)))
