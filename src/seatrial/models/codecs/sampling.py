"""Which sampling settings a model is sent. Each that is left out gets a warning."""

import re
from collections.abc import Mapping

from msgspec import to_builtins
from msgspec.structs import fields, replace

from seatrial.core.messages import Json, Sampling
from seatrial.core.text import shorten
from seatrial.models.codecs import families
from seatrial.models.wire import Target

_SHOWN = {field.name: field.encode_name for field in fields(Sampling)}  # as a workflow writes them
_RANDOMNESS = ("temperature", "top_p", "top_k")
# How an error names each. Where it names two that conflict, the earlier one gives way.
_WORDINGS = {
    "top_k": r"top_?k",
    "top_p": r"top_?p",
    "temperature": r"temperature",
    "seed": r"(random_)?seed",
    "stop_sequences": r"stop(_?sequences)?",
}


def sampled(target: Target, keys: Mapping[str, str], warnings: list[str]) -> dict[str, Json]:
    """`keys` has the API's name for each field of `Sampling` that it takes, except the cap."""
    sent = {}
    for name in _WORDINGS:
        if (value := getattr(target.sampling, name)) in (None, ()):
            continue
        if not (key := keys.get(name)):
            warnings.append(not_sent(name, target, "its API has no such setting"))
        elif because := _refusal(name, target):
            warnings.append(not_sent(name, target, because))
        else:
            sent[key] = to_builtins(value)
    return sent


def without_blamed(sampling: Sampling, error: str) -> tuple[str, Sampling] | None:
    """The setting that a provider's error names, and the others."""
    for name, wording in _WORDINGS.items():
        rest = replace(sampling, **{name: getattr(Sampling(), name)})
        if rest != sampling and re.search(rf"\b{wording}\b", error, re.IGNORECASE):
            return name, rest
    return None


def not_sent(name: str, target: Target, because: str) -> str:
    return f"`{_SHOWN[name]}` is not sent to `{shorten(target.model, 80)}`, because {because}"


def _refusal(name: str, target: Target) -> str | None:
    """What is known beforehand. Any other refusal is negotiated."""
    if name not in _RANDOMNESS:
        return None
    claude, gpt = families.claude(target.model), families.gpt(target.model)
    reasons_unasked = gpt >= (5, 0) and not (5, 1) <= gpt <= (5, 4)
    if claude >= (4, 7) or reasons_unasked:
        return "that model does not take it"
    if target.reasoning and (claude or gpt >= (5, 0)):
        return "that model does not take it while it reasons"
    if name == "top_p" and claude >= (4, 5) and target.sampling.temperature is not None:
        return "that model does not take it beside `temperature`"
    return None
