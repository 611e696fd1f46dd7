"""Refuse an option that would have no effect in the mode that a call has chosen."""

from collections.abc import Collection
from itertools import islice

from msgspec.structs import replace

from seatrial.commands.context import Context
from seatrial.commands.options import Parameters, declarations
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names


def refuse_unused(given: Parameters, context: Context, keys: Collection[str], why: str) -> None:
    """Only the caller's own words count, since a server adds its options to every call."""
    declared = declarations(type(given))
    options = {each.label: each for each in declared if not each.is_argument}
    kept: list[str] = []
    unused: dict[str, None] = {}
    words = iter(context.arguments)
    for word in words:
        label, is_joined, _ = word.partition("=")
        if word == "--":
            kept += (word, *words)
        elif option := options.get(label):
            values = [*islice(words, 0 if option.type is bool else option.width - bool(is_joined))]
            if option.key in keys:
                unused[label] = None
            else:
                kept += (word, *values)
        else:
            kept.append(word)
    if unused:
        rest = replace(context, arguments=tuple(kept))
        hint = rest.rehearsal() if "--dry-run" in options else rest.again()
        message = f"{why}, so {names(unused)} would have no effect"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=hint)
