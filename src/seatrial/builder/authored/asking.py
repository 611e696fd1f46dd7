"""Put one of the authored path's questions, and quote text inside it."""

import json
import re
from collections.abc import Iterator

from seatrial.builder.asker import Asker, Stopped, Unanswered
from seatrial.builder.shapes import Schema, record
from seatrial.core.exits import Exit
from seatrial.core.messages import Json
from seatrial.core.text import head_and_tail
from seatrial.folder import format as fmt
from seatrial.functions import Function, call_function
from seatrial.prompts import prompt

QUOTED_CHARACTERS = 6000  # of one file or answer; only a user's own example is ever longer

# It must not be blank. That is checked here, since some decoders match a pattern against the whole.
TEXT: Schema = {"type": "string"}
ANY_TEXT: Schema = {"type": "string"}
OPTIONAL_TEXT: Schema = {"type": ["string", "null"]}
CONTENT: Schema = {"type": ["string", "null"]}  # of a file, which null deletes
OBJECT: Schema = {"type": "object"}
FILE = record({"path": TEXT, "content": ANY_TEXT})


async def ask(
    asker: Asker, step: str, kind: str, parts: list[str], schema: Schema, lint: Function
) -> Json:
    """The prompt is the step's, around what it says for this kind of job."""
    specifics = prompt(f"builder/authored/{step}_{kind}")
    question = "\n\n".join(filter(None, parts))

    async def checked(reply: Json) -> Json:
        blank = [f"`{key}` is blank" for key in dict.fromkeys(_blanks(schema, reply, "reply"))]
        return blank or await call_function(lint, reply)

    try:
        return await asker.ask(f"authored/{step}", question, schema, checked, specifics=specifics)
    except Stopped as stopped:
        problem = stopped.result.problem
        cut_off = problem and "cut off by the output limit" in problem.message
        if stopped.result.exit is Exit.CONTEXT_EXHAUSTED or cut_off:
            raise Unanswered("the question and its answer are too long for the model") from None
        raise


def _blanks(schema: Json, value: Json, key: str) -> Iterator[str]:
    if schema is TEXT or schema is OPTIONAL_TEXT:
        yield from [key] * (value is not None and not value.strip())
    elif isinstance(schema, dict) and isinstance(value, dict):
        for name, item in value.items():
            yield from _blanks(schema.get("properties", {}).get(name), item, name)
    elif isinstance(schema, dict) and isinstance(value, list):
        for item in value:
            yield from _blanks(schema.get("items"), item, key)


def fenced(text: str) -> str:
    """In a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = head_and_tail(text, QUOTED_CHARACTERS).removesuffix("\n")
    return f"{fence}\n{body}\n{fence}"


def quote_case(title: str, case: fmt.Case, sentence: str) -> str:
    parts = [f"## {title}"]
    if case.input != sentence:
        parts.append(f"Input:\n{fenced(case.input)}")
    parts += [f"At the start, `{path}`:\n{fenced(text)}" for path, text in case.files.items()]
    return "\n\n".join([*parts, quote_work("Right work", case.reference)])


def quote_work(title: str, work: fmt.Work) -> str:
    parts = [
        f"{title} deletes `{path}`."
        if text is None
        else f"{title} writes `{path}`:\n{fenced(text)}"
        for path, text in work.files.items()
    ]
    if work.output is not None:
        parts.append(f"{title} answers:\n{fenced(json.dumps(work.output, ensure_ascii=False))}")
    return "\n\n".join(parts) or f"{title} changes nothing."
