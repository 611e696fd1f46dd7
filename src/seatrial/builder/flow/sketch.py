"""The steps of an outline so far, and the values that they yield."""

import re

from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field
from seatrial.builder.answer.drafting import ask_contract
from seatrial.builder.asker import Asker, Unanswered
from seatrial.builder.flow import amounts, verbs
from seatrial.builder.flow import outline as o
from seatrial.builder.shapes import one_of, record

_NAME = {"type": "string", "pattern": "^[a-z][a-z0-9_]{0,39}$"}
# It names no fields and no labels, so a model that was asked for them could only invent some.
_BARE_JUDGEMENT = re.compile(
    r"(?:triage|assess|classify|categori[sz]e|sort|label|judge) "
    r"(?:it|them|(?:an?|the|each|incoming)(?: (?!or\b|by\b|as\b)[\w-]+){1,3})",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"(?:the|its|their) ((?:[\w'-]+ ){1,3}?)(?:is|are|was|has|exceeds?)\b")
_PRODUCT = re.compile(
    r"(?:^\S+ (?!.* into )|\binto )(?!it\b|them\b|to\b)(.+?)"
    r"(?= (?:to|for|of|in|from|about|with|that|on)\b|$)"
)


class Sketch:
    """`mend` tells the model what was wrong with the outline before."""

    def __init__(self, sentence: str, asker: Asker, mend: str) -> None:
        self.sentence, self._asker, self._mend = sentence, asker, mend
        self.steps: list[o.Step] = []
        self._names = set(o.RESERVED)

    @property
    def fields(self) -> list[Field]:
        return [field for step in self.steps for field in o.fields_of(step)]

    @property
    def approval(self) -> o.Approve | None:
        return next((step for step in reversed(self.steps) if isinstance(step, o.Approve)), None)

    def amend(self, **changes: object) -> None:
        place = max(n for n, step in enumerate(self.steps) if isinstance(step, o.Approve))
        self.steps[place] = replace(self.steps[place], **changes)

    async def step(self, text: str, kind: verbs.Kind, when: o.Condition | None) -> o.Step:
        match kind:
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
                deadline = period_in(waits or "")
                rounds = amounts.rounds(text) if revisable else None
                return o.Approve(
                    text=text, when=when, deadline=deadline, revisable=revisable, rounds=rounds
                )
            case "wait":
                return o.Wait(text=text, when=when, delay=period_in(text) or "")
            case "stop":
                return o.Stop(text=text, when=when)
        return o.Act(text=text, when=when)

    async def number(self, words: str) -> str:
        """The model says which number a threshold is for, unless only one can be meant."""
        known = [field.name for field in self.fields if field.kind in o.NUMBERS]
        named = [name for name in known if read.stems(name) & read.stems(words)]
        if not named and self._is_new(words):
            known = []
        if len(named) == 1 or len(known) == 1:
            return (named or known)[0]
        schema = record({"number": one_of(named or known) if known else _NAME})
        question = f"{self.sentence}\nCondition: {words}{self._mend}"
        name: str = (await self._asker.ask("flow_number", question, schema))["number"]
        if known or any(f.name == name and f.kind in o.NUMBERS for f in self.fields):
            return name
        field = Field(self._fresh(name), "number")
        self.steps.append(o.Read(text=f"find the {name.replace('_', ' ')}", fields=(field,)))
        return field.name

    def _is_new(self, words: str) -> bool:
        """Whether they compare a thing that nothing else names, as "the age" beside a price."""
        subject = _SUBJECT.match(words)
        elsewhere = read.stems(self.sentence.replace(words, ""))
        return bool(subject and read.stems(subject[1]).isdisjoint(elsewhere))

    async def judgement(self, words: str) -> str:
        field = Field(self._fresh(_snake(words, 4) or "holds"), "yes_no")
        self.steps.append(o.Read(text=f"decide whether this holds: {words}", fields=(field,)))
        return field.name

    def _fresh(self, name: str) -> str:
        numbered = (f"{name}_{n}" for n in range(2, len(self._names) + 3))
        free = next(each for each in (name, *numbered) if each not in self._names)
        self._names.add(free)
        return free


def period_in(text: str) -> str | None:
    """A time that was passed over would leave a run waiting for ever."""
    found = amounts.period(text)
    if not found and (words := amounts.duration_in(text)):
        raise Unanswered(f'"{words}" cannot be read; write one number of minutes, hours or days')
    return found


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
