"""Cut an English sentence into clauses, in the order of their doing. No word of it is dropped."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder import sentence as read
from seatrial.builder.flow import amounts, verbs

Link = Literal["start", "and", "then", "before", "same", "finally"]

OTHERWISE = "otherwise"

_I = re.IGNORECASE
_SEGMENT = re.compile(r";|(?<!e\.g)(?<!i\.e)[.!](?:\s+|$)|\s[-\u2013]\s|\u2014|->|\u2192")
_EXCEPT = re.compile(r",? (?:except|but not|but never) (?=(?:if|when|whenever)\b)\w+", _I)
_HEADING = re.compile(r"^((?:handle|process|manage)(?: [\w-]+){2,4}) by (?=\w+ing\b)", _I)
_PROTECTED = re.compile(r"\(.*?\)|\".*?\"|\u201c.*?\u201d|`.*?`|\b(?:\w+thing|all) but\b")
_JOINT = re.compile(
    r"(?:(?:,(?!\d{3})|:(?!\d)|\b(?:and|then|but|finally|afterwards|after that|either way"
    r"|in (?:any|every|either) case|in (?:all|both) cases|or(?= (?:else|otherwise)\b))\b(?!-)"
    r"|(?<=\w )(?=otherwise\b))\s*)+",
    _I,
)
_FINALLY = re.compile(r"finally|either|case", _I)
_IF = r"(?:only )?(?:if|when|whenever|unless|in case|provided|as long as)\b"
_TIMES = r"(?:every|each) (?:\w*day|morning|evening|night|hour|week|month|time)"
_OCCASION = re.compile(rf"(?:when|whenever|once|after|on|upon|{_TIMES})\b", _I)
_LEADING = re.compile(rf"{_IF}|(?:only )?{_OCCASION.pattern}|(?:for|where|given|from|before)\b", _I)
_ARRIVAL = re.compile(r"\b(?:received|submitted|filed|opened|created|uploaded|posted|sent)\b", _I)
_ATTRIBUTE = re.compile(
    r"\S+(?:$| (?:number|id|date|address|amount|type|name|code|status|reason|value|total|time"
    r"|from|of)s?\b)"
)
# Fields that read like steps, as "pay period" and "the address it is sent to" do.
_FIELD = re.compile(
    r"\S+ (?:date|period|year|count|duration|price|limit|reference|size|method)s?"
    r"(?:$| (?:of|from|in)\b)|(?:the|its) (?:\w+ ){1,3}(?:it|they) (?:is|are|was|were|go|goes)\b"
)
_ELSE = re.compile(r"(?:otherwise|else|if not(?=$| (?:\w+ (?:it|the|an?)\b)))\b ?", _I)
_TRAILING = re.compile(rf" (?={_IF})", _I)
_ASKING = re.compile(r"\b(?:check|see|decide|say|determine|tell|detect|out|note|judge|ask)$", _I)
_OPTIONAL = re.compile(r"(?:if|when) (?:any|present|given|available|stated|there is one)$", _I)
_ORDER = re.compile(r" (?:only )?(before|after|once|with|subject to|pending) ", _I)
_AGREES = re.compile(r"(?:\S+ ){1,4}(?:approves?|signs? (?:it )?off|approved)(?: it)?", _I)
_OBJECT = re.compile(r"\S+ (?:out |up |off )?(?:it|them|the|an?|its|their|this|those|me)\b", _I)
_FINITE = re.compile(
    r"\w (?:needs?|must|should|go|goes|gets?|requires?|(?:is|are) \w+(?:ed|aid|ent))\b", _I
)
# As the second part of "send bugs to Ann and praise to Bob", which borrows the verb.
_GAPPED = re.compile(r"\S+(?: \S+){0,3}?( to | for )\w", _I)


class Clause(Struct, frozen=True):
    """`condition` is the words of its own one, which `leads` if they stand in front of it.

    A clause that was moved in front of another is `about` that one, whose link is `same`.
    One that `is_else` has an "otherwise" as well as a condition.
    """

    text: str
    link: Link
    condition: str | None = None
    leads: bool = False
    about: str = ""
    is_else: bool = False


def clauses(sentence: str) -> list[Clause]:
    found: list[Clause] = []
    sentence = _EXCEPT.sub(" unless", _HEADING.sub(r"\1; ", sentence))
    for segment in _cut(_SEGMENT, sentence)[1::2]:
        found += _of_segment(segment.strip(), is_opening=not found)
    found = [part for clause in found for part in _ordered(clause)]
    for place, clause in enumerate(found[1:]):
        # In "ask before paying over 500", the threshold is for the asking.
        if clause.link == "before" and amounts.comparisons(clause.text):
            found[place] = replace(found[place], condition=found[place].condition or clause.text)
    return found


def occasion(sentence: str) -> str | None:
    """The opening words that say when the job starts, as in "when an invoice arrives"."""
    pieces = _pieces(_cut(_SEGMENT, sentence)[1].strip())
    if not pieces or not _OCCASION.match(pieces[0][1]):
        return None
    words = _split_leading(pieces[0][1])[0]
    return words if _names_input(words) else None


def _cut(pattern: re.Pattern[str], text: str) -> list[str]:
    """Joints and pieces in turn. Nothing is cut in brackets, quotations or comparisons."""
    kept = [hit.span() for hit in _PROTECTED.finditer(text)]
    kept += ((each.start, each.end) for each in amounts.comparisons(text))
    parts, start = [""], 0
    for hit in pattern.finditer(text):
        if not any(low < hit.start() < high for low, high in kept):
            parts += [text[start : hit.start()], hit[0]]
            start = hit.end()
    return [*parts, text[start:]]


def _of_segment(segment: str, is_opening: bool) -> list[Clause]:
    found: list[Clause] = []
    waiting: str | None = None  # a condition whose step is still to come
    later: list[Clause] = []  # as in "before paying, ask a manager"
    link: Link = "start"
    for joint, piece in _pieces(segment):
        if waiting is None:
            then: Link = "then" if re.search("then|after", joint, _I) else "and"
            link = "finally" if _FINALLY.search(joint) else then if found else "start"
        if hit := _ELSE.match(piece):
            waiting, piece = OTHERWISE, piece[hit.end() :]
        elif piece.casefold() == "if not":
            waiting, piece = OTHERWISE, ""
        if _LEADING.match(piece):
            condition, piece = _split_leading(piece)
            if condition.casefold().startswith("before "):
                later.append(Clause(condition[len("before ") :], "before"))
            elif not (is_opening and not found and _names_input(condition)):
                waiting = f"{waiting} and {condition}" if waiting else condition
        if piece:
            found.append(Clause(piece, link, waiting, leads=waiting is not None))
            waiting = None
    if waiting and found and not found[-1].condition:
        found[-1] = replace(found[-1], condition=waiting)
    elif waiting:
        found.append(Clause(waiting, link))
    return [*(_with_else(_with_trailing(clause)) for clause in found), *later]


def _pieces(segment: str) -> list[tuple[str, str]]:
    """Each with the joint before it. A piece that starts no step stays with the one before."""
    parts = _cut(_JOINT, segment)
    cut = [(j, p.strip()) for j, p in zip(parts[::2], parts[1::2], strict=True) if p.strip()]
    pieces: list[tuple[str, str]] = []
    for place, (joint, piece) in enumerate(cut):
        before = pieces[-1][1] if pieces else ""
        if verbs.asks_approval(before) and piece.startswith("from ") and "then" in joint:
            pieces.append((joint, f"get approval {piece}"))
        elif not pieces or _starts_step(joint, piece, before, [p for _, p in cut[place:]]):
            if before.casefold() in verbs.VERBS and joint.strip() == "and" and " " in piece:
                pieces[-1] = pieces[-1][0], f"{before} {piece.split(' ', 1)[1]}"
            pieces.append((joint, piece))
        elif (gap := _GAPPED.match(piece)) and gap[1] in before and _has_verb(before):
            pieces.append((joint, f"{verbs.verb_of(before)} {piece}"))
        else:
            space = " " * joint[:1].isalpha()
            pieces[-1] = pieces[-1][0], f"{before}{space}{joint}{piece}"
    return pieces


def _has_verb(piece: str) -> bool:
    return verbs.verb_of(piece) in verbs.VERBS - verbs.READING


def _starts_step(joint: str, piece: str, before: str, rest: list[str]) -> bool:
    if _OPTIONAL.match(piece):
        return False
    if re.search("then|finally|after|either|case", joint, _I) or _ELSE.match(piece):
        return True
    verb = verbs.verb_of(piece)
    if _ELSE.fullmatch(before) or (_LEADING.match(before) and not _split_leading(before)[1]):
        return "and" not in joint or verb in verbs.VERBS - verbs.NOUNS
    if _LEADING.match(piece) or (verb in ("never", "don't") and verbs.forbidden(piece)):
        return True
    if verbs.asks_approval(before) and re.fullmatch(r"approves?(?: or reject)?(?: it)?", piece):
        return False
    agrees = _AGREES.fullmatch(piece) and verb not in verbs.VERBS
    if agrees and joint.strip() == "and" and _TRAILING.search(before):
        return False  # it is part of the condition, and must not become a step after the action
    lists = verbs.kinds_of(before, False) not in (["act"], ["approve"], ["write"], ["stop"])
    if lists and _FIELD.match(piece) and not verbs.asks_approval(piece):
        return False
    if verbs.asks_approval(piece) or _FINITE.search(piece):
        return not re.match("whether|how|what|who|which", piece)
    if _OBJECT.match(piece) and (verb in verbs.VERBS or read.is_telling(verb)):
        return verb not in ("including", "using")
    options = re.match(r"(?:\S+(?: \S+)?, )*(?:\S+ ){0,2}or \S+", ", ".join(rest))
    is_thing = verb in verbs.NOUNS and _ATTRIBUTE.match(piece)
    return verb in verbs.VERBS and not (lists and (options or is_thing))


def _split_leading(piece: str) -> tuple[str, str]:
    """ "If it is late send a reminder" has no comma, so the step starts at its verb."""
    words = piece.split()
    for place in range(2, len(words)):
        word, rest = words[place].casefold(), " ".join(words[place:])
        follows = words[place - 1].casefold()
        if word not in verbs.VERBS or re.fullmatch(
            "an?|the|to|they|we|you|i|not|\\w+n't|or|and|each|every|new|nobody", follows
        ):
            continue
        is_clear = word not in verbs.NOUNS and word not in ("have", "do", "approve", "reject", "go")
        is_clear = is_clear or rest.startswith("go back")
        if _OBJECT.match(rest) or (is_clear and not rest.startswith("ask for")):
            return " ".join(words[:place]), rest
    return piece, ""


def _names_input(condition: str) -> bool:
    """As "when an invoice arrives" does."""
    is_test = re.match(r"(?:only )?(?:if|unless)\b", condition, _I)
    if re.match(r"when.* (?:is|are|looks|sounds|mentions|contains) ", condition, _I):
        return _ARRIVAL.search(condition) is not None
    return not (is_test or amounts.comparisons(condition) or verbs.asks_approval(condition))


def _with_trailing(clause: Clause) -> Clause:
    text, *rest = _cut(_TRAILING, clause.text)[1::2]
    if not rest or _ASKING.search(text) or _OPTIONAL.match(rest[0]):
        return clause
    condition = " ".join(rest)
    if clause.condition:
        condition = f"{clause.condition} and {condition}"
    return replace(clause, text=text, condition=condition)


def _with_else(clause: Clause) -> Clause:
    words = clause.condition and clause.condition.removeprefix(f"{OTHERWISE} and ")
    return replace(clause, condition=words, is_else=words != clause.condition)


def _ordered(clause: Clause) -> list[Clause]:
    """ "Pay once a manager agrees" is two steps, and the second comes first."""
    relative = re.fullmatch(r"(.+?) (?:that|which) ((?:an?|the) .+)", clause.text)
    if relative and verbs.asks_approval(relative[2]) and not verbs.asks_approval(relative[1]):
        return [replace(clause, text=relative[1]), *_ordered(Clause(relative[2], "and"))]
    made, _, asked = clause.text.rpartition(" for ")
    if (
        made
        and verbs.kinds_of(clause.text, False) == ["write"]
        and verbs.asks_approval(f"for {asked}")
    ):
        return [replace(clause, text=made), Clause(f"ask for {asked}", "and")]
    parts = _cut(_ORDER, clause.text)
    for place in range(2, len(parts), 2):
        left, right = "".join(parts[:place]), "".join(parts[place + 1 :])
        word = parts[place].split()[-1].casefold()
        is_step = right.split(" ")[0].endswith("ing") and verbs.verb_of(right) in verbs.VERBS
        if word == "before" and (is_step or verbs.asks_approval(left)):
            return [replace(clause, text=left), Clause(right, "before")]
        if word in ("after", "once") and re.fullmatch(r"(?:it(?: is|'s) )?approv\w+", right):
            return [replace(clause, text=left, condition=clause.condition or f"once {right}")]
        if word != "before" and (verbs.asks_approval(right) or (is_step and word == "after")):
            return [replace(clause, text=right, about=left), Clause(left, "same")]
    return [clause]
