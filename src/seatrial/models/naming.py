"""Judge a model by its name, without a key or the network."""

from seatrial.core.messages import Request, Sampling, User
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import shorten
from seatrial.models.address import OLLAMA
from seatrial.models.codecs import codec_for
from seatrial.models.listed import look_up
from seatrial.models.model import ADAPTED, Model, split_name
from seatrial.models.providers import PROVIDERS
from seatrial.models.wire import Target


def judge_name(name: str) -> Problem | None:
    """An error if no call could be made. A warning if the price table may just be out of date."""
    try:
        provider, rest = split_name(Model(name))
    except SeatrialError as error:
        return error.problem
    # Only their own servers know which models the others have.
    if provider.name not in PROVIDERS or provider.name == OLLAMA or rest == provider.default_model:
        return None
    if look_up(provider.name, provider.base_url, rest.removeprefix("models/")).periods:
        return None
    message = f"the price table, which may be out of date, has no `{shorten(name, 80)}`"
    return Problem("INVALID_ARGUMENT", message, severity="warning")


def judge_sampling(name: str, sampling: Sampling) -> tuple[str, ...]:
    """The warnings that a run would give. Only pydantic-ai knows what its models take."""
    try:
        provider, rest = split_name(Model(name))
    except SeatrialError:
        return ()
    if provider == ADAPTED:
        return ()
    cap = sampling.max_output_tokens
    target = Target(provider=provider, model=rest, output_tokens=cap, sampling=sampling)
    return codec_for(provider.api).encode(Request("", (User("?"),)), target).warnings
