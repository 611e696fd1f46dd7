"""Turn the words of a condition into tests of values that earlier steps yield."""

import re
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain, product
from math import prod
from typing import Literal

from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.answer.contract import Field
from seatrial.builder.asker import Unanswered
from seatrial.builder.flow import amounts
from seatrial.builder.flow.outline import Condition, Test

Labels = list[tuple[re.Match[str], Test]]
Answer = Literal["approved", "rejected", "expired"]
FieldFor = Callable[[str], Awaitable[str]]
"""Gives the name of the value that some words are about, and adds a step for it if need be."""

_MOST_ALTERNATIVES = 64  # of one condition, which a negation multiplies
_OPENING = re.compile(
    r"^(?:only )?(?:if|when|whenever|unless|in case|provided|as long as|for|where|once|after"
    r"|on|upon)\b(?: that)? ?",
    re.IGNORECASE,
)
_NOT = re.compile(r"\b(?:not|no|non)\b|n['\u2019]t\b")
_DENIAL = re.compile(
    r"(?:n['\u2019]t|\b(?:not|cannot|never|other than|except|excluding|apart from))\b", re.I
)
# A denial of what comes next, as in "is not marked as spam" and "does not cost more than 100".
_DENIES_NEXT = re.compile(
    rf"{_DENIAL.pattern} (?:(?:an?|as|for|to|about|like|very|be|been|go|come|cost|total|amount"
    r"|worth|score|look|seem|marked|labell?ed|classified|flagged|tagged|rated|those|ones) ){0,3}$",
    re.IGNORECASE,
)
_DENIES_VERB = re.compile(r"(?:n['\u2019]t|(?<!^do) not) \w+ $", re.I)  # "not priced over 100"
_SO = re.compile(r"so|yes|(?:it|they|there) (?:is|are|does|do|has)(?: not|n't)?")
_SILENCE = re.compile(
    r"\b(?:nobody|no[ -]one|no|not|never)\b.*\b(?:answer|respon|repl|deci|react)"
    r"|n't (?:answer|re[sp])|\btimes? out\b|\btimeout\b|\bexpires\b|\bdeadline passes\b"
)
_YES = re.compile(r"\b(?:approv|accepts?\b|accepted|agree|confirm|sign\w* (?:it )?off|says? yes)")
_NO = re.compile(r"\b(?:reject|declin|den[yi]|refus|says? no\b|turn\w* (?:it )?down)")
_STATES = re.compile(r"\b(?:is|are|was|were|has|have|does|looks)\b|'s ")
_REST = re.compile(
    r"\b(?:the (?:rest|others|remainder)|(?:every|any)(?:thing|one) else|all others?"
    r"|(?:other|remaining|larger|bigger|smaller|higher|lower|cheaper) (?:ones|\w+s))\b"
)
# A label picks out cases as a subject, as a verb's object or after "for", but not as an addressee.
_PICKS_OUT = re.compile(r"(?:^(?:\S+ )?|\bfor |^(?:reply|respond) to )(?:the |all |any |only )*$")
_ADDRESSEE = re.compile(r" (?:team|department|desk|lead|manager|staff)\b")


def answer_in(words: str) -> Answer | None:
    """What a person did with an approval, if that is the condition."""
    words = words.casefold()
    doubts = bool(_NOT.search(words) or re.search(r"\bnobody\b|^unless\b", words))
    if _SILENCE.search(words) or (doubts and _YES.search(words) and amounts.duration_in(words)):
        return "expired"
    if _NO.search(words):
        return "approved" if doubts else "rejected"
    if _YES.search(words):
        return "rejected" if doubts else "approved"
    return None


def answers_in(words: str) -> list[Answer]:
    """Raises `Unanswered` if an answer is mixed with another condition, which would be lost."""
    if not (whole := answer_in(words)):
        return []
    if len(parts := _split(words, "and|or|but")) == 1:
        return [whole]
    stating = [p for p in parts if answer_in(p) or _STATES.search(p) or amounts.comparisons(p)]
    answers = list(dict.fromkeys(map(answer_in, stating)))
    if len(answers) < 2:
        return [whole]
    if set(answers) != {"rejected", "expired"}:
        fix = 'give each a step, as in "if it is over 100, get approval; then pay it"'
        raise Unanswered(f'"{words}" mixes an approval with another condition; {fix}')
    return ["rejected", "expired"]


def means_the_rest(clause: str) -> bool:
    return _REST.search(clause.casefold()) is not None


async def stated(
    words: str, fields: Sequence[Field], number_for: FieldFor, judgement_for: FieldFor
) -> Condition:
    """What is neither a label nor a threshold becomes a question for a model."""
    negated, words = words.casefold().startswith("unless"), _OPENING.sub("", words)
    words = re.sub(r"\b(anything|everything|all) but\b", r"\1 other than", words)
    if not (amounts.comparisons(words) or _labels(words, fields)):
        return Condition(((await _judged(words, fields, judgement_for),),), negated)
    words = re.sub(r",? nor\b", " and not", re.sub(r"\bneither\b", "not", words))
    alternatives: list[tuple[Test, ...]] = []
    for either in _split(words, "or|,"):
        tests: list[Test] = []
        for part in _split(either, "and|but"):
            labels, earlier = _labels(part, fields), tests or (alternatives or [()])[-1]
            if earlier and " but " not in words and _extends_denial(part, labels, earlier[-1]):
                tests = [*(tests or alternatives.pop()), replace(labels[0][1], op="!=")]
                continue
            found = []
            if not _has_loose_denial(part, labels):
                found = [test for _, test in labels] + await _bounds(part, number_for)
            for test in found or [await _judged(part, fields, judgement_for)]:
                # "For bugs and questions" means either.
                if test.op == "==" and any((t.field, t.op) == (test.field, "==") for t in tests):
                    alternatives.append(tuple(tests))
                    tests = [each for each in tests if each.field != test.field]
                tests.append(test)
        alternatives.append(tuple(tests))
    return Condition(tuple(alternatives), negated)


async def implied(clause: str, fields: Sequence[Field], number_for: FieldFor) -> Condition | None:
    """As in "escalate urgent ones", or "refunds over 100 need approval"."""
    text = clause.casefold()
    labels = _labels(text, fields)
    first = labels[0][0] if labels else None
    is_named = labels and re.match(r"\S* ones\b", text[labels[-1][0].end() :])
    if not first or not (is_named or _PICKS_OUT.search(text[: first.start()])):
        labels = []
    named = [test for hit, test in labels if not _ADDRESSEE.match(text, hit.end())]
    bounds = await _bounds(clause, number_for)
    either = [test for test in named if test.field == named[0].field]
    also = [test for test in named if test not in either] + bounds
    if (either or also) and _is_denied_loosely(text, labels):
        raise Unanswered(f'what "{clause}" denies is unclear; state it with "if" or "unless"')
    if either:
        return Condition(tuple((test, *also) for test in dict.fromkeys(either)))
    return Condition((tuple(also),)) if also else None


def all_of(*conditions: Condition) -> Condition:
    """One that holds where each of them does, and is not `negated`."""
    factors: list[Sequence[tuple[Test, ...]]] = []
    for each in conditions:
        denials = [[(test.opposite,) for test in tests] for tests in each.alternatives]
        factors += denials if each.negated else [each.alternatives]
    if prod(map(len, factors)) > _MOST_ALTERNATIVES:
        raise Unanswered("the sentence has too many conditions")
    joined = (tuple(dict.fromkeys(chain(*picked))) for picked in product(*factors))
    return Condition(tuple(dict.fromkeys(joined)))


def _split(words: str, joints: str) -> list[str]:
    kept = amounts.comparisons(words)
    parts, start = [], 0
    for hit in re.finditer(rf"(?:\s*(?:\b|(?=,))(?:{joints})(?:\s+|$))+", words):
        if not any(each.start <= hit.start() < each.end for each in kept):
            parts.append(words[start : hit.start()])
            start = hit.end()
    return [part for part in (*parts, words[start:]) if part.strip()] or [words]


async def _bounds(words: str, number_for: FieldFor) -> list[Test]:
    found = amounts.comparisons(words)
    name = await number_for(words) if found else ""
    tests = [Test(name, op, value) for each in found for op, value in each.bounds]
    leads = (words[: each.start] for each in found)
    if not any(_DENIES_NEXT.search(lead) or _DENIES_VERB.search(lead) for lead in leads):
        return tests
    if len(tests) > 1:
        raise Unanswered(f'"{words}" denies a range; write it as "under 10 or over 20"')
    return [test.opposite for test in tests]


def _extends_denial(part: str, labels: Labels, before: Test) -> bool:
    """As the last words of "not a bug or a question" do, which means neither."""
    if len(labels) != 1 or (before.field, before.op) != (labels[0][1].field, "!="):
        return False
    hit = labels[0][0]
    return (part[: hit.start()] + part[hit.end() :]).strip() in ("", "a", "an")


def _has_loose_denial(part: str, labels: Labels) -> bool:
    """Whether it has a denial that no label or threshold takes up, so that code cannot read it."""
    spans = [hit.span() for hit, _ in labels]
    spans += ((each.start, each.end) for each in amounts.comparisons(part))
    taken = [
        range(denial.start() if (denial := _DENIES_NEXT.search(part[:start])) else start, end)
        for start, end in spans
    ]
    return any(all(hit.start() not in span for span in taken) for hit in _DENIAL.finditer(part))


def _is_denied_loosely(clause: str, labels: Labels) -> bool:
    """A denial that opens the clause is of its step, and not of its condition."""
    leads = (clause[: each.start] for each in amounts.comparisons(clause))
    rest = re.sub(r"^(?:do not|don.t|never)\b", lambda hit: "#" * len(hit[0]), clause)
    return _has_loose_denial(rest, labels) and not any(map(_DENIES_VERB.search, leads))


def _labels(words: str, fields: Sequence[Field]) -> Labels:
    """In the order of their mention. "Not urgent" is found before "urgent" can be."""
    options: list[tuple[str, str, str | bool]] = [
        (option, field.name, option) for field in fields for option in field.options
    ]
    options += (
        (re.sub("^(?:is|has)_", "", field.name).replace("_", " "), field.name, True)
        for field in fields
        if field.kind == "yes_no"
    )
    # Of "low, medium or high risk", the last is also just "high".
    firsts = [said.split()[0] for said, _, _ in options]
    options += [
        (first, name, value)
        for first, (said, name, value) in zip(firsts, options, strict=True)
        if first != said and value is not True and firsts.count(first) == 1
        if read.is_telling(first) and not _NOT.match(first)
    ]
    text, found = words.casefold(), []
    for said, name, value in sorted(options, key=lambda option: -len(option[0])):
        stem = re.escape(re.sub("(?<=...)(?:s|y)$", "", said.casefold())).replace(r"\ ", "[ -]")
        if hit := re.search(rf"(?<!\w)(not |non-|n't )?(?:an? )?{stem}(?:s|es|y|ies)?(?!\w)", text):
            hit = hit if hit[1] else re.compile(rf"(){stem}\w*").search(text, hit.start()) or hit
            text = text[: hit.start()] + "#" * len(hit[0]) + text[hit.end() :]
            denied = hit[1] or _DENIES_NEXT.search(text[: hit.start()])
            found.append((hit, Test(name, "!=" if denied else "==", value)))
    return sorted(found, key=lambda each: each[0].start())


async def _judged(words: str, fields: Sequence[Field], judgement_for: FieldFor) -> Test:
    asked = [field.name for field in fields if field.kind == "yes_no"]
    if asked and _SO.fullmatch(words.casefold()):
        return Test(asked[-1], "!=" if _NOT.search(words.casefold()) else "==", True)
    for name in reversed(asked):
        if read.stems(words) <= read.stems(name):
            return Test(name, "==", True)
    return Test(await judgement_for(words), "==", True)
