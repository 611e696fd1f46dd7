"""Checks on the JSON that a tool prints."""

import json
import math
import re
from contextlib import suppress
from datetime import datetime

from seatrial.audit.cli.bench import BASE_VARIABLES
from seatrial.audit.cli.checks.signs import Fault, Held, Signs, judged, lacking, unusable
from seatrial.audit.cli.observation import Observation, lines_of, loaded, member, walk
from seatrial.audit.cli.subject import AGENT, JSON, PERSON, READING_VERBS, Subject
from seatrial.core.messages import Json
from seatrial.core.text import names, shorten

_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:Z|[+-][\d:]+)?")
_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z")
_OWN_TIMES = (".metadata.timestamp", ".error.timestamp", ".diagnostic.timestamp")
_CLOCK_SLACK_SECONDS = 120  # far less than the offset of the calls' time zone
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_TRIED_COMMANDS = 8


async def json_output(subject: Subject) -> Signs:
    for sign in unusable(await subject.readers()):
        yield sign
    for number, sample in enumerate(await subject.working_readers()):
        seen = await subject.vary(sample, *JSON)
        if not seen.ok or seen.document is None:
            other = f", though `{' '.join(sample.flag)}` does" if sample.flag[1:] else ""
            yield Fault(f"does not print JSON{other}", seen)
        elif not isinstance(seen.document, dict) or "data" not in seen.document:
            yield Fault("prints JSON without the `metadata` and `data` envelope", seen)
        else:
            wanted = ("tool", "version", "command", "timestamp")
            missing = lacking(member(seen.document, "metadata"), wanted)
            yield judged(seen, missing and f"has no {missing} in its `metadata`")
        if number == 0 and seen.document is not None:  # a pipe may get JSON whatever the flag
            seen = await subject.vary(sample, *JSON, env=PERSON, terminal=True)
            yield judged(seen, None if seen.document is not None else "ignores it on a terminal")


async def stdout_data_only(subject: Subject) -> Signs:
    for seen in await subject.errors():
        if seen.stdout:
            yield Fault(f"exits {seen.status}, and yet prints on stdout", seen)
    for seen in await subject.verbose_runs():
        yield judged(seen, "mixes other text with its JSON" if seen.document is None else None)
    for sample in await subject.samples():
        if sample.seen.ok and sample.seen.document is not None:
            yield Held(sample.seen)


async def utc_timestamps(subject: Subject) -> Signs:
    for seen in await subject.corpus():
        for _, document in seen.documents():
            for place, value in walk(document):
                if place in _OWN_TIMES or (isinstance(value, str) and _DATE_TIME.fullmatch(value)):
                    yield judged(seen, _time_fault(place, str(value), seen))


def _time_fault(place: str, text: str, seen: Observation) -> str | None:
    said = f"gives `{shorten(text, 40)}` at `{place}`"
    with suppress(ValueError):
        if _UTC.fullmatch(text):
            moment = datetime.fromisoformat(text).timestamp()
            off = max(seen.began - moment, moment - seen.ended) > _CLOCK_SLACK_SECONDS
            wrong = f"{said}, which is not the time in UTC, under TZ={BASE_VARIABLES['TZ']}"
            return wrong if off and place in _OWN_TIMES else None
    return f"{said}, not YYYY-MM-DDTHH:MM:SSZ"


async def utf8(subject: Subject) -> Signs:
    runs = [*await subject.corpus(), await subject.run(["--help"])]
    in_c = [await subject.run(["--naïve-日本"], AGENT | {"LC_ALL": "C"})]
    for sample in (await subject.working_readers())[:1]:
        in_c.append(await subject.vary(sample, *sample.flag, env=AGENT | {"LC_ALL": "C"}))
    for seen in (*in_c, *runs):
        for name, raw in (("stdout", seen.raw_stdout), ("stderr", seen.raw_stderr)):
            if raw.startswith(_BOMS):
                yield Fault(f"starts its {name} with a byte-order mark", seen)
            elif raw.decode(errors="replace").encode() != raw:
                yield Fault(f"prints bytes on {name} that are not UTF-8", seen)
            elif raw:
                yield Held(seen)


async def no_nulls(subject: Subject) -> Signs:
    for seen in await subject.corpus():
        for _, document in seen.documents():
            nulls = (place for place, value in walk(document) if value is None)
            fields = dict.fromkeys(place for place in nulls if not place.endswith("[]"))
            yield judged(seen, f"prints null for {names(fields, 3)}" if fields else None)


async def compact_json(subject: Subject) -> Signs:
    for seen in await subject.corpus():
        for text, _ in seen.documents():
            padded = re.search(r"\s", _STRING.sub("", text.strip()))
            yield judged(seen, "pads its JSON with whitespace on a pipe" if padded else None)


async def portable_json(subject: Subject) -> Signs:
    for seen in await subject.corpus():
        for text, document in seen.documents():
            yield judged(seen, _unportable(text, document))


def _unportable(text: str, document: Json) -> str | None:
    objects: list[list[str]] = []
    json.loads(text, object_pairs_hook=lambda pairs: objects.append([key for key, _ in pairs]))
    if any("" in keys or len({key.casefold() for key in keys}) < len(keys) for keys in objects):
        return "prints a key that is empty, or repeats apart from case"
    for place, value in walk(document):
        if isinstance(value, float) and not math.isfinite(value):
            return f"prints a number that JSON lacks at `{place}`"
        if re.search("[\ud800-\udfff]", place + (value if isinstance(value, str) else "")):
            return f"prints half a surrogate pair at `{place}`"
    return None


async def fields(subject: Subject) -> Signs:
    readers = [sample for sample in await subject.working_readers() if sample.seen.data]
    chosen = [sample for sample in readers if sample.named or sample.verb in READING_VERBS]
    for sample in (chosen or readers)[:_TRIED_COMMANDS]:
        records = _records(sample.seen.data)
        keys = [key for key in records[0] if key.isprintable()] if records else []
        if len(keys) < 2:
            continue
        seen = await subject.vary(sample, *sample.flag, "--fields", keys[0])
        left = {key for record in _records(seen.data) for key in record}
        if not seen.ok:
            yield Fault(f"exits {seen.status}", seen)
        else:
            yield judged(seen, None if left == {keys[0]} else f"gives {names(sorted(left), 5)}")


def _records(data: Json) -> list[dict[str, Json]]:
    return [each for each in (data if isinstance(data, list) else [data]) if isinstance(each, dict)]


async def jsonl(subject: Subject) -> Signs:
    samples = await subject.working_readers()
    lists = [sample for sample in samples if isinstance(sample.seen.data, list)]
    for sample in (lists or samples)[:_TRIED_COMMANDS]:
        option = sample.flag[0] if sample.flag[1:] else "--format"
        seen, data = await subject.vary(sample, option, "jsonl"), sample.seen.data
        lines = [loaded(line) for line in lines_of(seen.stdout)]
        headed = bool(lines and member(lines[0], "metadata"))
        if not seen.ok:
            yield Fault(f"exits {seen.status}", seen)
        elif not all(isinstance(line, dict) for line in lines):
            yield Fault("prints a line that is not a JSON object", seen)
        elif isinstance(data, list) and len(lines) - headed != len(data):
            yield Fault(f"prints {len(lines) - headed} lines for {len(data)} records", seen)
        elif data and lines:
            yield Held(seen)
