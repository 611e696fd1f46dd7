"""Commas and spaces that stand between two values, although digits touch them on both sides."""

import re

_DATE = r"(?<![\d.])(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))(?!\d)"
_TIME = r"(?<!\d)\d\d?:\d\d"
_IDENTIFIER = r"(?:(?<=[A-Z])(?:[-/]\d++){1,6}|#\d++)"
_AFTER_A_LABEL = re.compile(rf"({_DATE}|{_TIME}|{_IDENTIFIER})[, \u00a0](?=\d)")
_BEFORE_A_LABEL = re.compile(rf",(?={_DATE}|{_TIME})")

_NAME = r'(?:"[^\W\d][^"\n]*+"|[^\W\d][^,"\n]*+)'
_HEADER = re.compile(rf"\ufeff?{_NAME}(?:,{_NAME})++\r?")
_QUOTED_OR_COMMA = re.compile(r'"[^"]*+"|,')


def separated(text: str) -> str:
    """At the same length, with `;` between a table's cells, and beside a date or an identifier."""
    text = _BEFORE_A_LABEL.sub(";", _with_cells_apart(text))
    return _AFTER_A_LABEL.sub(r"\1;", text)


def _with_cells_apart(text: str) -> str:
    """Under `id,amount`, the row `7,150` has two numbers. A row of another width ends the table."""
    lines, width = text.split("\n"), 0
    for number, line in enumerate(lines):
        commas = _QUOTED_OR_COMMA.findall(line).count(",")
        if width and commas == width:
            lines[number] = _QUOTED_OR_COMMA.sub(lambda c: ";" if c[0] == "," else c[0], line)
        else:
            width = commas if _HEADER.fullmatch(line) else 0
    return "\n".join(lines)
