"""Make pydantic-ai's model for a name, or say what is missing."""

import inspect
import pkgutil
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seatrial.core.problem import SeatrialError
from seatrial.core.text import nearest, shorten
from seatrial.models import model as named
from seatrial.models.failure import doctor_command
from seatrial.models.keys import every_key, first_key, redact
from seatrial.store.extras import install_command

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from pydantic_ai.providers import Provider

_DISTRIBUTION = "pydantic-ai-slim"
_OWN_SDK = (
    *("anthropic", "bedrock-mantle", "bedrock", "cohere", "google", "groq", "huggingface"),
    *("mistral", "xai"),
)
_NAMED_EXTRA = re.compile(rf"{_DISTRIBUTION}\[([\w,-]+)\]")
_URL_PARAMETERS = ("base_url", "azure_endpoint")
_STAND_IN_KEY = "no-key"  # given none, an SDK would send the one in its own variable


def require_library(name: str) -> None:
    """`name` is `PROVIDER:NAME`. Imports nothing."""
    if find_spec("pydantic_ai") is None:
        raise _missing(name, "")


def load_model(name: str, url: str | None, key: str | None, folders: Sequence[Path]) -> "Model":
    """Slow, as it imports an SDK. Raises `SeatrialError`."""
    require_library(name)
    try:
        from pydantic_ai.models import infer_model

        _require_provider(name, url)
        return infer_model(name, lambda provider: _provider(provider, url, key, folders))
    except ImportError as error:
        raise _missing(name, str(error)) from None
    except SeatrialError:
        raise
    except Exception as error:  # each SDK has its own errors for a setting that it lacks
        said = redact(str(error), [*every_key(folders, of_sdks=True), *filter(None, [key])])
        code = "MISSING_KEY" if re.search("api.?key", said, re.IGNORECASE) else "INVALID_ARGUMENT"
        message = f"pydantic-ai cannot use `{name}`: {shorten(said, 400).rstrip('.')}"
        raise SeatrialError(code, message, hint=_examining(name, url)) from None


def _require_provider(name: str, url: str | None) -> None:
    from pydantic_ai import providers
    from pydantic_ai.models import known_model_names

    provider, _, rest = name.partition(":")
    if _is_provider(provider):
        return
    # The library publishes no list of providers, so these are candidates to put to it.
    likely = {known.partition(":")[0] for known in known_model_names()}
    likely |= {module.name.replace("_", "-") for module in pkgutil.iter_modules(providers.__path__)}
    while (closest := nearest(provider, likely)) and not _is_provider(closest):
        likely.remove(closest)
    message = f"pydantic-ai has no provider `{shorten(provider, 80)}`; the nearest is `{closest}`"
    raise SeatrialError("INVALID_ARGUMENT", message, hint=_examining(f"{closest}:{rest}", url))


def _is_provider(name: str) -> bool:
    from pydantic_ai.providers import infer_provider_class

    try:
        infer_provider_class(name)
    except ImportError:  # it is known, and only its SDK is missing
        return True
    except ValueError:
        return False
    return True


def _examining(name: str, url: str | None) -> str:
    return doctor_command(named.Model(f"{named.ADAPTED.name}/{name}", base_url=url))


def _provider(
    name: str, url: str | None, key: str | None, folders: Sequence[Path]
) -> "Provider[Any]":
    from pydantic_ai.providers import infer_provider, infer_provider_class

    if name.startswith("gateway/") and not (url or key):
        return infer_provider(name)
    kind = infer_provider_class(name)
    takes = inspect.signature(kind).parameters
    if url:
        key = key or _STAND_IN_KEY
    elif key is None and (found := first_key(kind.credential_env_vars, folders)):
        key = found.value
    options = {}
    for parameters, value, what in ((_URL_PARAMETERS, url, "base URL"), (("api_key",), key, "key")):
        if value is None:
            continue
        parameter = next((each for each in parameters if each in takes), None)
        if parameter is None or name.startswith("gateway/"):
            raise SeatrialError("INVALID_ARGUMENT", f"pydantic-ai's `{name}` takes no {what}")
        options[parameter] = value
    return kind(**options)


def _missing(name: str, said: str) -> SeatrialError:
    provider = name.partition(":")[0].removeprefix("gateway/")
    usual = next((extra for extra in _OWN_SDK if provider.startswith(extra)), "openai")
    wanted = f"{_DISTRIBUTION}[{found[1] if (found := _NAMED_EXTRA.search(said)) else usual}]"
    return SeatrialError(
        "DEPENDENCY_MISSING",
        f"`pydantic-ai/{name}` needs `{wanted}`, which is not installed",
        hint=install_command([wanted]),
    )
