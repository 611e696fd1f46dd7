"""Hold an outline against its sentence."""

from seatrial.builder.flow import amounts, verbs
from seatrial.builder.flow import outline as o


def omissions(outline: o.Outline) -> list[str]:
    """An approval or a threshold that is lost would let through what the sentence holds back."""
    sentence, steps = outline.sentence, outline.steps
    found = []
    unread = sentence
    for step in steps:
        unread = unread.replace(step.text, "") if isinstance(step, o.Read) else unread
    if verbs.asks_approval(unread) and not any(isinstance(step, o.Approve) for step in steps):
        found.append("the sentence asks for a person's approval, and no step does")
    tested = {test.value for step in steps if step.when for test in step.when.tests}
    told = " ".join(step.text for step in steps if not isinstance(step, o.Act | o.Stop))
    judged = " ".join(step.text for step in steps if isinstance(step, o.Read | o.Write))
    for each in amounts.comparisons(sentence):
        words = sentence[each.start : each.end]
        is_period = amounts.period(sentence[each.start : each.end + len(" business days")])
        if not (each.bounds[0][1] in tested or words in told or is_period):
            found.append(f'no step depends on "{words}"')
    lost = (words for words in amounts.unread(sentence) if words not in judged)
    return found + [f'"{words}" cannot be read; write it in plain digits' for words in lost]


def contradictions(outline: o.Outline) -> list[str]:
    """Actions that one input would set off twice, or against the sentence's own word.

    For an outline without faults.
    """
    found = []
    for taken in dict.fromkeys(route.taken for route in outline.routes()):
        steps = [outline.steps[place] for place in taken]
        acts = [step for step in steps if isinstance(step, o.Act)]
        banned = {verb: step for step in steps for verb in verbs.forbidden(step.text)}
        for act in acts:
            if (ban := banned.get(verbs.verb_of(act.text), act)) is not act:
                found.append(f'"{act.text}" is done in spite of "{ban.text}"; use "unless"')
            if any(other.text == act.text and other.when != act.when for other in acts):
                found.append(f'some input leads to "{act.text}" twice; keep its conditions apart')
    return list(dict.fromkeys(found))
