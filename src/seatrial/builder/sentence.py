"""What code can read off an English sentence, to narrow a model's choices and to check them."""

import re
from itertools import dropwhile, pairwise, takewhile

from seatrial.core.text import names

_SMALL_WORDS = frozenset(
    """a an the its it it's is are was be as of to in into on at by for from with and or if any
    whether either that this their them they each all every one me my please what which who when
    where how there has have about up out""".split()  # noqa: SIM905
)
_REQUEST_WORDS = frozenset(
    """read given take look extract pull find get give return say tell list name show identify
    decide check output report note also then text message input present available possible
    answer json""".split()  # noqa: SIM905
)
_LINKS = frozenset(("based", "depending", "according", "using", "then", "so", "but", "like"))
_WORD = re.compile(r"[^\W_]+(?:[-'\u2019_+#&.][^\W_]+)*[+#]*")
_BREAK = re.compile(r"[,;:()/\"`|\u201c\u201d]|\.(?:\s|$)|\b(?:or|and)\b", re.IGNORECASE)
_BETWEEN_OPTIONS = re.compile(r"\W*(?:\b(?:or|and)\b\W*)?(?:(?:as|an?|the|for|to|in|about) )*\W*")
_BEFORE_LABELS = re.compile(r"(?:\b(?:into|as|among|between|of|categories|labels)\b:?|[(:])\W*$")
_OPTIONAL = re.compile(r"\bif (?:any|present|given|available|stated|there is one|it has one)\b")
_QUESTION = re.compile(
    r"\?|\b(?:whether|if|is it|is the|is this|does|flag|detect|check|spot|mark|or not|yes|true)\b"
)
_ARITHMETIC = re.compile(r"\b(?:count|sum|calculate|compute|average|add up|estimate|convert)\b")
_ALTERNATIVES = re.compile(
    r"(?:\w, \w+(?: \w+)?,?|\b(?:as|is|whether|into)\b[^,.;(]*\w) or (?!not\b)\w", re.IGNORECASE
)
# The clause ends where another request begins: as in "and explain the", "then say if".
_EXTRACTION = re.compile(
    r"\b(?:extract|pull|copy)\b(.*?)(?=\b(?:and|then) \w+ (?:a|an|the|it|its|if|whether)\b|;|$)"
)
_ITEM = r"(?:(?!\b(?:or|and)\b)[^,;:()/|])+"
_SHORT_ITEM = r"[\"'`]?(?!or\b|and\b)[\w&+#'-]+(?: (?!or\b|and\b)[\w&+#'-]+){0,3}[\"'`]?"
_LIST = re.compile(
    rf"{_ITEM}(?:(?:(?:, | or |, or ){_SHORT_ITEM})*,? ?\bor {_ITEM}|(?: ?[/|] ?{_SHORT_ITEM})+)"
    rf"|(?<=\binto ){_SHORT_ITEM}(?:, {_SHORT_ITEM})*,? and {_SHORT_ITEM}"
    rf"|(?<=\(){_SHORT_ITEM}(?:, {_SHORT_ITEM})+(?=\))"
)
_STEM_LETTERS = 4  # enough to tell words apart, few enough to join "urgent" and "urgency"
_PHRASE_WORDS = 4


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def is_telling(word: str) -> bool:
    """Whether it says something of the job, unlike "the" or "give"."""
    return word not in _SMALL_WORDS and word not in _REQUEST_WORDS


def slug(text: str, most: int = 4) -> str:
    kept = [w for w in words(text.casefold()) if w not in _SMALL_WORDS][:most]
    return re.sub(r"[\W_]+", "-", re.sub(r"['\u2019]s\b", "", " ".join(kept)))[:60] or "agent"


def phrases(sentence: str) -> list[str]:
    """Each run of a few words that neither starts nor ends with a small word."""
    found = [
        " ".join(run)
        for part in map(words, _BREAK.split(sentence))
        for size in range(1, _PHRASE_WORDS + 1)
        for run in (part[start : start + size] for start in range(len(part) - size + 1))
        if len(part) == 1 or _SMALL_WORDS.isdisjoint({run[0].casefold(), run[-1].casefold()})
    ]
    return list(dict.fromkeys(found))


def things(sentence: str) -> list[str]:
    """The phrases that could name a thing: not the opening verb, and nothing with an article."""
    opening = words(sentence)[0]
    named = [
        phrase
        for phrase in phrases(sentence)
        if words(phrase)[0] != opening and {"a", "an", "the"}.isdisjoint(phrase.split())
    ]
    return [*named, "text"]


def integers(sentence: str) -> list[int]:
    return sorted({int(number) for number in re.findall(r"(?<![\w.])\d{1,6}(?!\w)", sentence)})


def may_list_options(sentence: str) -> bool:
    return re.search(r"\bor\b|[,/|]|\b(?:into|between)\b.*\band\b", sentence.casefold()) is not None


def lists_alternatives(sentence: str) -> bool:
    """Whether it has the form "x, y or z" or "as x or y", nearly always a set of labels."""
    return _ALTERNATIVES.search(sentence) is not None


def asks_to_extract(name: str, sentence: str) -> bool:
    """Whether the thing called `name` stands in a clause such as "pull out the x and the y"."""
    clauses = " ".join(_EXTRACTION.findall(sentence.casefold()))
    return not stems(name).isdisjoint(stems(clauses))


def asks_yes_or_no(sentence: str) -> bool:
    return _QUESTION.search(_OPTIONAL.sub("", sentence.casefold())) is not None


def asks_for_arithmetic(sentence: str) -> bool:
    return _ARITHMETIC.search(re.sub(r"\bthe \w+", "", sentence.casefold())) is not None


def list_fault(options: list[str], sentence: str) -> str | None:
    """Why `options` are not exactly a list that the sentence gives, if they are not."""
    if len({option.casefold() for option in options}) < len(options):
        return "an option is repeated"
    # Remarks in brackets may explain the options, or the brackets may hold the list itself.
    faults = [_list_fault(options, text) for text in (sentence, re.sub(r"\(.*?\)", "", sentence))]
    return None if None in faults else faults[0]


def _list_fault(options: list[str], sentence: str) -> str | None:
    longest_first = sorted(options, key=len, reverse=True)
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)"
    text, hits = sentence.casefold(), list(re.finditer(pattern, sentence))
    for start in range(len(hits) - len(options) + 1):
        run = hits[start : start + len(options)]
        gaps = [text[left.end() : right.start()] for left, right in pairwise(run)]
        joined = all(_BREAK.search(gap) and _BETWEEN_OPTIONS.fullmatch(gap) for gap in gaps)
        if not joined or {hit[0] for hit in run} != set(options):
            continue
        before, after = text[: run[0].start()], text[run[-1].end() :]
        closed = re.search(r"\b(?:or|and)\b", gaps[-1])
        if re.search(r"(?:\bor|[,/|])\W*$", before) or re.match(r"\W*(?:or\b|[/|])", after):
            return "the sentence lists more options than these"
        if not closed and re.match(r"\W*,\W*(?!and\b|then\b)\w", after) and ")" not in after[:2]:
            return "the sentence lists more options than these"
        if re.search(r"\bor\b|[/|]", "".join(gaps)) or _BEFORE_LABELS.search(before):
            return None
    return f"the sentence does not list {names(options)} as options to choose from"


def listed_with(labels: list[str], sentence: str) -> list[str]:
    """The sentence's list of options that has most of `labels`, or nothing if none has any."""
    wanted = {label.casefold() for label in labels}
    lists = [
        options
        for text in (sentence, re.sub(r" ?\(.*?\)", "", sentence))
        for found in _LIST.finditer(text)
        if len(options := _options(found[0], wanted)) > 1
        if not wanted.isdisjoint(option.casefold() for option in options)
    ]
    return max(lists, key=lambda each: len(wanted & {o.casefold() for o in each}), default=[])


def _options(listed: str, wanted: set[str]) -> list[str]:
    """The first part still has the words that lead up to the list, and the last what follows."""
    parts = [words(part) for part in re.split(r"[,/|]| or | and ", listed)]
    if len(parts := [part for part in parts if part]) < 2:
        return []
    options = []
    for place, part in enumerate(parts):
        runs = [part[n:] for n in range(len(part))] if place < len(parts) - 1 else []
        runs = runs or [part[n:m] for n in range(len(part)) for m in range(len(part), n, -1)]
        if known := next((run for run in runs if " ".join(run).casefold() in wanted), None):
            part = known
        elif place == 0:
            small = [n for n, word in enumerate(part) if word.casefold() in _SMALL_WORDS]
            part = part[small[-1] + 1 :] if small else part[-1:]
        else:
            part = list(takewhile(_is_large, dropwhile(lambda word: not _is_large(word), part)))
        options.append(" ".join(part or parts[place][-1:]))
    return [] if "not" in options else list(dict.fromkeys(options))


def _is_large(word: str) -> bool:
    return word.casefold() not in _SMALL_WORDS and word not in _LINKS


def subject(sentence: str) -> str:
    """What the job reads, as "receipt" in "Extract the total from a receipt"."""
    for opening in (r"(?:from|of|in) (?:an?|each|every)", "an?|each|every", "(?:from|in) the"):
        for found in re.finditer(rf"\b(?:{opening}) ([\w -]+)", sentence.casefold()):
            if named := list(takewhile(_is_large, words(found[1])))[:3]:
                return " ".join(named)
    return "text"


def stems(text: str) -> set[str]:
    parts = re.findall(r"[^\W_]+", text.casefold())
    return {part[:_STEM_LETTERS].rstrip("s") for part in parts if part not in _SMALL_WORDS} - {""}


def uncovered(sentence: str, covered: str) -> list[str]:
    """The items of the sentence's lists that share no word with `covered`."""
    known, filler = stems(covered), stems(" ".join(_REQUEST_WORDS))
    parts = re.split(r"[,;]|\band\b", re.sub(r"\(.*?\)", "", sentence))
    return [
        part.strip(" .")
        for part in parts[1:]
        if stems(part) - filler and stems(part).isdisjoint(known)
    ]


def echoes(text: str, sentence: str, run: int = 5) -> bool:
    """Whether `text` repeats `run` words of the sentence in a row."""
    said, asked = " ".join(words(text.casefold())), words(sentence.casefold())
    return any(" ".join(asked[i : i + run]) in said for i in range(len(asked) - run + 1))
