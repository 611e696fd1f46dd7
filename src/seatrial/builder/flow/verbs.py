"""Which kinds of step the words of a clause give ground for. The model chooses among those."""

import re
from typing import Literal

from seatrial.builder import sentence as read
from seatrial.builder.flow import amounts

Kind = Literal["write", "extract", "label", "approve", "act", "wait", "stop", "input"]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WRITING = _set(
    """write draft compose summarise summarize translate rewrite redraft revise rephrase shorten
    explain describe outline proofread polish condense generate"""
)
READING = _set(
    """extract pull classify categorise categorize label sort triage rate score grade decide
    determine identify detect judge assess estimate calculate"""
)
# A model that was asked for one of these could only pretend.
_ACTING = _set(
    """send pay refund reimburse publish post email mail text notify alert page forward escalate
    book order ship delete remove archive close cancel charge transfer deploy submit schedule
    upload save store log file issue grant block ban hide invite remind inform call release merge
    approve auto-approve reject decline deny credit dispatch share"""
)
REPLYING = _set("reply respond answer")
_STOPPING = _set("stop end ignore discard drop skip finish")
_TAKING = _set("read take receive accept review screen process handle moderate manage look")
_OTHERS = _set(
    """get have ask let check find give make create open add put mark tag flag route assign tell
    list note record prepare produce turn review wait require
    request obtain seek hold update offer thank suggest propose place raise process pass hand do
    set start run look see work pick choose verify confirm show go try loop repeat keep"""
)
VERBS = _WRITING | READING | _ACTING | REPLYING | _STOPPING | _TAKING | _OTHERS
# In a list, as in "the name, email and order number", these are things.
NOUNS = _set(
    """draft outline label rate score grade estimate refund post email mail text alert page book
    order ship charge transfer schedule store log file issue grant block call release credit end
    check list note record reply answer review request update offer place process start work tag
    route share open drop"""
)
_ADVERBS = _set("first next also just only automatically immediately simply please always then")

_PERSON = (
    r"(?:person|human|someone|somebody|me|staff|team|legal|finance|hr|lead|head|boss|admin|agent"
    r"|counsel|chef|nurse|\w+(?:er|or|ist|ian|ant|yst))s?"
)
_APPROVAL = re.compile(
    r"\b(?:approval|sign-?off|authori[sz]ation|permission|go-ahead|consent)s?\b"
    r"|\bsign(?:s|ed)? (?:\w+ ){0,2}off\b|\b(?:approved|reviewed|confirmed|checked) by\b"
    r"|\b(?:get|have) (?:\w+ ){1,2}(?:approved|reviewed)\b|\bmust be (?:approved|reviewed)\b"
    r"|\bfor (?:\w+ )?review\b|\b(?:human|manual) review\b|\w's (?:ok|okay|review|confirmation)\b"
    r"|\w (?:approves?|authori[sz]es?|okays?)\b|\b(?:has|have) approved\b"
    r"|\bask(?:ing)?(?: \S+){1,3} (?:first|beforehand|for feedback)\b"
    r"|\b(?:needs?|requires?|after|get) (?:[\w']+ ){0,2}review\b(?! (?:is|arrives|comes))"
    # "A customer review" is a thing.
    rf"|(?:\b{_PERSON}(?! reviews?(?:$| and| or| that))|^(?:have|let|ask)(?: \S+){{1,4}}) "
    r"(?:to |must |should |has )?"
    r"(?:review|confirm|check|ok|vet|verify|proofread)(?:s|ed)?\b"
    r"(?= (?:it|them|the|that|this|each|and|or|within)\b|$)"
)
_UNASKED = re.compile(
    r"\b(?:without|no|skip) (?:\w+ ){0,2}(?:approval|review|sign-?off)|auto-approv"
    r"|\bautomatically approv|\bapprov\w+ (?:\w+ ){0,3}automatically"
    r"|\b(?:an|the) approval (?:letter|email|message|notice|date|number|code|status)"
    r"|\bwhether\b"
)
_MAYBE_APPROVAL = re.compile(
    r"\b(?:review|confirm|accept|agree|decide|check|look)|^(?:ask|let) |\bdoes\b"
)
# "Say whether it is paid" asks for a fact, whatever its other words. "Tell me if" may be an alert.
_ASKS_A_FACT = re.compile(
    r"(?:(?:say|state|note|report|tell me) (?:whether|which|who|where|how|what)"
    r"|(?:say|state|note|check|see|work out|find out) (?:if|whether|when))\b"
)
_RECORD = re.compile(
    r"^\w+ an? (?:\S+ ){0,2}(?:ticket|task|issue|event|account|case|order|payment)\b"
)
_REVISION = re.compile(
    r"\b(?:revis|redraft|rework|rewrit|try again)|\bback (?:for|with|to)\b|\bit back\b"
    r"|\b(?:for|requests?|wants?|requested) (?:changes|edits)\b|\bfeedback\b|\buntil\b"
)
_FORBIDS = re.compile(r"\b(?:do not|don['\u2019]t|never) (\w+)")
_NOT_WITHOUT = re.compile(r"(?:\b(?:not|never|cannot)|n['\u2019]t)\b.*\b(?:without|until) (.+)")


def verb_of(clause: str) -> str:
    """The first word that is no adverb, with "sending" as "send"."""
    word = next((w for w in read.words(clause.casefold()) if w not in _ADVERBS), "")
    stem = word.removesuffix("ing")
    forms = (word, stem, f"{stem}e" if stem != word else "", stem[:-1])  # "not" is no "note"
    return next((form for form in forms if form in VERBS), word)


def asks_approval(text: str) -> bool:
    """Whether a person must say yes, unlike in "approve it automatically"."""
    text = text.casefold()
    return bool(_APPROVAL.search(text)) and not _UNASKED.search(text)


def is_action(clause: str) -> bool:
    return verb_of(clause) in _ACTING


def forbidden(clause: str) -> list[str]:
    """The actions of "do not pay it" and "never refund"."""
    return [verb for verb in _FORBIDS.findall(clause.casefold()) if verb in _ACTING]


def forbids_unless_approved(clause: str) -> bool:
    hit = _NOT_WITHOUT.search(clause.casefold())
    return hit is not None and (asks_approval(hit[1]) or "approved" in hit[1])


def asks_revision(text: str) -> bool:
    return _REVISION.search(text.casefold()) is not None


def kinds_of(clause: str, is_first: bool) -> list[Kind]:
    verb, text = verb_of(clause), clause.casefold()
    if _ASKS_A_FACT.match(text) and not asks_approval(text):
        return ["extract", "label"]
    if asks_approval(text) and verb not in _WRITING - {"revise", "redraft", "rewrite"} | READING:
        return ["approve"]
    if verb == "wait":
        return ["wait"] if amounts.duration_in(text) else ["approve"]
    if verb in _STOPPING or re.search(
        r"^do nothing|^give up|\b(?:is|are) (?:ignored|discarded)", text
    ):
        return ["stop"]
    if verb in _WRITING | REPLYING:
        return ["write"]
    if verb in READING:
        return ["extract", "label"]
    if verb in _ACTING or (len(text.split()) == 1 and not is_first):
        return ["act"]
    if re.search(r"\b(?:is|are|be|being) (?:paid|sent)\b|\bgo(?:es)? to\b", text):
        return ["act"]
    if verb in ("create", "open", "raise", "make") and _RECORD.search(text):
        return ["act"]
    if (
        verb in _TAKING
        and is_first
        and re.fullmatch(r"\w+ (?:at )?(?:an?|each|the)(?: [\w-]+){1,3}", text)
    ):
        return ["input"]
    kinds: list[Kind] = ["write", "extract", "label", "act"]
    return [*kinds, "approve"] if _MAYBE_APPROVAL.search(text) else kinds
