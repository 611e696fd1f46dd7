"""The model, the limits and the permissions that a command's options come to."""

import dataclasses
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from seatrial.commands.building.parameters import Building
from seatrial.commands.context import Context
from seatrial.commands.options import CallParameters, InWorkspace, Permitted, RunParameters
from seatrial.core.budget import Limits, Price
from seatrial.core.duration import seconds_in
from seatrial.core.problem import OptionMissing, SeatrialError
from seatrial.core.text import names, shorten
from seatrial.folder import format as fmt
from seatrial.models.connection import Connection
from seatrial.models.model import ADAPTED, Model, chosen_by_environment, default_name
from seatrial.models.naming import judge_name
from seatrial.models.providers import LOCAL, PROVIDERS
from seatrial.runtime.past.recipe import Recipe
from seatrial.runtime.rights.permissions import Permissions
from seatrial.runtime.spending.caps import changed


def connect(
    given: InWorkspace | Building, own: str | None, context: Context, *, on_workers: bool = False
) -> Connection:
    """Naming the embedded model agrees to its download. A folder that names it does not."""
    folders = [Path(given.workspace), Path()]
    named = named_model(given.model, given.base_url)
    name = default_name(own, folders) if named is None else named
    model = _adjusted(Model(name, base_url=given.base_url), given)
    if getattr(given, "dry_run", False):
        _look_over(model, context, on_workers)
    return Connection(model, folders, context.operator, agreed=given.yes or named is not None)


def named_model(model: str | None, base_url: str | None) -> str | None:
    """The one that `--model` or else the environment names."""
    named = chosen_by_environment() if model is None else model
    if base_url and named is None:
        message = "`--base-url` needs `--model`, the model's name there"
        raise OptionMissing("MISSING_ARGUMENT", message, "--model", "NAME", rehearse=True)
    return named


def reconnect(given: CallParameters, recipe: Recipe, context: Context) -> Connection:
    """The model of an earlier run, except where an option says otherwise."""
    model = earlier = recipe.model.model()
    if given.model is not None and given.model != earlier.name:
        model = _successor(earlier, given.model, given.base_url)
    elif given.base_url:
        model = dataclasses.replace(model, base_url=given.base_url)
    model = _adjusted(model, given)
    if given.fallback_model is None:
        model = dataclasses.replace(model, fallback=_carried_fallback(earlier, model))
    folders = [*map(Path, recipe.key_folders), Path()]
    agreed = recipe.agreed or given.yes or given.model is not None
    if getattr(given, "dry_run", False):
        _look_over(model, context)
    return Connection(model, folders, context.operator, agreed)


def switched(earlier: Connection, name: str, context: Context, dry_run: bool = False) -> Connection:
    """Another model for a chat: at the same server, unless its name says otherwise."""
    model = _successor(earlier.model, name, None)
    model = dataclasses.replace(model, fallback=_carried_fallback(earlier.model, model))
    if dry_run:
        _look_over(model, context)
    return Connection(model, earlier.folders, context.operator, agreed=True)


def limits(given: CallParameters, otherwise: Limits) -> Limits:
    seconds = None if given.max_time is None else duration("--max-time", given.max_time)
    axes = dict(otherwise.axes)
    for text in given.max_axis:
        axis, _, cap = text.rpartition("=")
        try:
            if axis not in axes:
                raise ValueError
            axes[axis] = float(cap)
        except ValueError:
            message = f"`--max-axis` is `NAME=N`, and the axes here are {names(axes) or 'none'}"
            raise SeatrialError("INVALID_ARGUMENT", message) from None
    otherwise = replace(otherwise, axes=axes)
    return changed(otherwise, turns=given.max_turns, usd=given.max_usd, seconds=seconds)


def permissions(given: Permitted) -> Permissions:
    return Permissions(
        mode=given.mode,
        allow=given.allow,
        ask=given.ask,
        deny=given.deny,
        hosts=given.allow_host,
        on_ask=given.on_ask if isinstance(given, RunParameters) else "deny",
        trust=isinstance(given, InWorkspace) and given.trust,
    )


def checks(commands: tuple[str, ...]) -> tuple[fmt.Command, ...]:
    if not all(command.strip() for command in commands):
        raise SeatrialError("INVALID_ARGUMENT", "`--check` is empty, so it could never fail")
    return tuple(map(fmt.Command, commands))


def duration(option: str, text: str) -> float:
    try:
        return seconds_in(text)
    except ValueError as error:
        message = f"`{option}` must be {error}, not `{shorten(text, 40)}`"
        raise SeatrialError("INVALID_ARGUMENT", message) from None


def _look_over(model: Model, context: Context, on_workers: bool = False) -> None:
    """A dry run asks no server about a name, so it warns of one that looks mistyped."""
    for each in (model, model.fallback):
        if isinstance(each, Model) and not each.base_url:
            if each.name.startswith(f"{LOCAL}/") and not on_workers:  # whose files are their own
                from seatrial.models.local import require_servable

                require_servable(each.name)
            doubt = judge_name(each.name)
            if doubt and doubt.severity == "warning":  # `Connection` raises the errors
                context.operator.note("warn", "MODEL_UNVERIFIED", doubt.message)


def _adjusted(model: Model, given: CallParameters) -> Model:
    stated: dict[str, Any] = {
        "api": given.api,
        "price": None if given.price is None else _price(given.price),
        "window": given.window,
        "reasoning": given.reasoning,
        "stream": False if given.no_stream else None,
    }
    model = dataclasses.replace(model, **{k: v for k, v in stated.items() if v is not None})
    if given.fallback_model is None:
        return model
    return dataclasses.replace(model, fallback=_beside(model, given.fallback_model))


def _successor(earlier: Model, name: str, base_url: str | None) -> Model:
    """A stated price and window describe the earlier model alone, and an API its server."""
    if not base_url:
        model = _beside(earlier, name)
    else:
        stays = _same_url(base_url, earlier.base_url) and not _is_elsewhere(earlier, name)
        model = Model(name, base_url=base_url, api=earlier.api if stays else None)
    return dataclasses.replace(model, reasoning=earlier.reasoning, stream=earlier.stream)


def _carried_fallback(earlier: Model, model: Model) -> Model | None:
    """One that shared the first model's server follows it, but takes no key to a stranger."""
    spare = earlier.fallback
    if not isinstance(spare, Model):
        return None
    shared = _same_url(spare.base_url, earlier.base_url) and not _is_elsewhere(earlier, spare.name)
    if shared and model.base_url and not _is_elsewhere(model, spare.name):
        api = model.api if spare.api == earlier.api else spare.api
        stream = spare.stream and model.stream
        spare = dataclasses.replace(spare, base_url=model.base_url, api=api, stream=stream)
    promoted = (spare.name, spare.base_url) == (model.name, model.base_url)
    return None if promoted and model.name != earlier.name else spare


def _beside(model: Model, name: str) -> Model:
    """Another model at the same server, unless its name says that it is another provider's."""
    if _is_elsewhere(model, name):
        return Model(name)
    return Model(name, base_url=model.base_url, api=model.api, stream=model.stream)


def _is_elsewhere(model: Model, name: str) -> bool:
    provider, earlier = name.partition("/")[0], model.name.partition("/")[0]
    return provider != earlier and provider in (*PROVIDERS, LOCAL, ADAPTED.name)


def _same_url(one: str | None, other: str | None) -> bool:
    return (one or "").rstrip("/") == (other or "").rstrip("/")


def _price(text: str) -> Price:
    try:
        return Price(*(float(part.strip().removeprefix("$")) for part in text.split(",")))
    except (ValueError, TypeError):
        message = f"`--price` must be two to four numbers, as in `3,15`, not `{shorten(text, 40)}`"
        raise SeatrialError("INVALID_ARGUMENT", message) from None
