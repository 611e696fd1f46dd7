"""Checks that look only at the answer and the input."""

import json
import operator
import re
from collections.abc import Iterator
from itertools import product

import jsonschema_rs

from seatrial.checks.grounding import Source
from seatrial.core.fields import WHOLE, is_blank, leaves, name_of, places_of, values_of
from seatrial.core.messages import Json
from seatrial.core.problem import Problem
from seatrial.core.text import shorten
from seatrial.folder import format as fmt

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def schema(validator: jsonschema_rs.Draft202012Validator, output: Json) -> Iterator[Problem]:
    for error in validator.iter_errors(output):
        field = name_of(tuple(error.instance_path))
        yield Problem(
            "SCHEMA", f"`{field}` breaks the schema: {shorten(error.message, 200)}", field
        )


def grounded(check: fmt.Grounded, output: Json, source: Source) -> Iterator[Problem]:
    for value in values_of(output, check.field):
        if fault := source.fault(value, check.match, check.field):
            message = f"`{check.field}` is {shown(value)}, which {fault}"
            yield Problem("NOT_GROUNDED", message, check.field)


def not_empty(output: Json) -> Iterator[Problem]:
    if all(is_blank(value) for _, value in leaves(output)):
        yield Problem("EMPTY", "every field of the answer is empty", WHOLE)


def compare(check: fmt.Compare, output: Json) -> Iterator[Problem]:
    """Two fields of a list's items are compared within each item."""
    sides = (places_of(output, check.left), places_of(output, check.right))
    for (here, left), (there, right) in product(*sides):
        parting = next((a for a, b in zip(here, there, strict=False) if a != b), None)
        if isinstance(parting, int):
            continue
        try:
            holds = _OPERATORS[check.op](left, right)
        except TypeError:
            holds = False
        if not holds:
            rule = f"`{check.left}` must be {check.op} `{check.right}`"
            yield Problem(
                "RULE", f"{rule}, but they are {shown(left)} and {shown(right)}", check.left
            )


def pattern(check: fmt.Pattern, output: Json) -> Iterator[Problem]:
    field = check.field or WHOLE
    for value in values_of(output, check.field) if check.field else [output]:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not re.search(check.regex, text):
            message = f"`{field}` is {shown(value)}, which does not match `{check.regex}`"
            yield Problem("PATTERN", message, field)


def shown(value: Json) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 100)
