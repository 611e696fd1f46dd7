"""Whether `new` builds a workflow. Code decides, so the choice is the same on every model."""

import re

from seatrial.builder.flow import conditions, verbs
from seatrial.builder.flow.clauses import OTHERWISE, clauses

_NAMES_FILES = re.compile(
    r"`|\w\.[a-z]{1,5}\b(?<!e\.g)(?<!i\.e)|\b(?:tests?|pytest|code)\b.*\bpass"
)
# Weaker signs: with an approval, "save it in the folder" is only one action of a workflow.
_ABOUT_FILES = re.compile(
    r"\b(?:files|(?:the|an?|each|every|one|new|[A-Z]{2,}|[Mm]arkdown|text|log|source) file"
    r"|folders?|director(?:y|ies)|repo(?:sitory)?|codebase|workspace|docstrings?"
    r"|README|CHANGELOG|Makefile|Dockerfile|migrations?|unit tests|source code)\b"
    r"|\w/(?:\s|$|[,;.])|\*\.\w"
)


def calls_for_workflow(sentence: str) -> bool:
    """Whether it has an approval, or steps that one answer could not stand for."""
    found = clauses(sentence)
    if _NAMES_FILES.search(sentence):
        return False
    kinds = [verbs.kinds_of(clause.text, not place) for place, clause in enumerate(found)]
    asked = any(verbs.asks_approval(clause.condition or "") for clause in found)
    if (asked and kinds == [["act"]]) or (len(found) > 1 and (asked or ["approve"] in kinds)):
        return True
    if _ABOUT_FILES.search(sentence):
        return False
    if any(c.condition == OTHERWISE or conditions.means_the_rest(c.text) for c in found[2:]):
        return True
    thinks = any(each in (["write"], ["extract", "label"]) for each in kinds)
    if thinks and len(found) > 2 and found[-1].link in ("then", "finally"):
        return True
    return any(
        (each == ["act"] and (thinks or bool(clause.condition)))
        or (each in (["write"], ["stop"]) and bool(clause.condition))
        or (each == ["write"] and clause.link == "then" and thinks)
        for clause, each in zip(found[1:], kinds[1:], strict=True)
    )
