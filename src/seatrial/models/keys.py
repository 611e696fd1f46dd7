"""Find a key in the environment or in `.env`, without putting it anywhere else."""

import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from seatrial.core.problem import SeatrialError
from seatrial.core.text import KEY_MARK
from seatrial.folder.text import read_text
from seatrial.models.providers import CUSTOM, PROVIDERS, Provider

_ALSO_KNOWN_AS = {"GEMINI_API_KEY": ("GOOGLE_API_KEY",)}
# How the variables end that the SDKs behind pydantic-ai sign in with.
_SDK_VARIABLE = re.compile(r"_(API_KEY|ACCESS_KEY|TOKEN|TOKEN_BEDROCK|CLIENT_SECRET)$")
_TELLING_LENGTH = 12  # this much of a key is no ordinary word


class Key(Struct, frozen=True):
    """`source` is the variable or the argument that holds it."""

    source: str
    value: str

    def __repr__(self) -> str:
        return f"Key({self.source})"


def key_variables(provider: Provider) -> tuple[str, ...]:
    return (provider.key_variable, *_ALSO_KNOWN_AS.get(provider.key_variable, ()))


@cache
def known_variables() -> tuple[str, ...]:
    """Every variable in which a key is looked for."""
    providers = (*PROVIDERS.values(), CUSTOM)
    return tuple(dict.fromkeys(name for each in providers for name in key_variables(each)))


def find_key(variable: str, folders: Sequence[Path]) -> str | None:
    key = first_key([variable], folders)
    return key.value if key else None


def provider_key(provider: Provider, folders: Sequence[Path]) -> Key | None:
    return first_key(key_variables(provider), folders)


def first_key(variables: Sequence[str], folders: Sequence[Path]) -> Key | None:
    """The environment first, then `.env` in each of `folders`. Blank means unset."""
    for folder in (None, *folders):
        place = os.environ if folder is None else _read(folder)
        for variable in variables:
            if value := (place.get(variable) or "").strip():
                return Key(variable, value)
    return None


def every_key(folders: Sequence[Path], *, of_sdks: bool) -> list[str]:
    """Those too that another one overrides. Never raises."""
    places: list[Mapping[str, str | None]] = [os.environ]
    for folder in folders:
        with suppress(SeatrialError):
            places.append(_read(folder))
    known = known_variables()
    found = [(place.get(name) or "").strip() for place in places for name in known]
    for place in places if of_sdks else ():
        likely = ((place[name] or "").strip() for name in place if _SDK_VARIABLE.search(name))
        found += (value for value in likely if len(value) >= _TELLING_LENGTH)
    return list(filter(None, found))


def redact(text: str, keys: Iterable[str]) -> str:
    """Also hides a key that was cut short. A stand-in such as `x` is hidden only as a word."""
    for key in sorted(keys, key=len, reverse=True):
        if len(key) < _TELLING_LENGTH:
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", KEY_MARK, text)
        else:
            start = re.escape(key[:_TELLING_LENGTH])
            text = re.sub(rf"{start}[\w.+/=-]*", KEY_MARK, text.replace(key, KEY_MARK))
    return text


def _read(folder: Path) -> Mapping[str, str | None]:
    file = folder / ".env"
    if not os.path.isfile(file):
        return {}
    try:
        text = read_text(file, errors="replace")
    except (ValueError, OSError) as error:
        message = f"`{file}` cannot be read: {getattr(error, 'strerror', error)}"
        raise SeatrialError("INVALID_ARGUMENT", message, path=str(file)) from None
    return _parsed(text)


@lru_cache(maxsize=8)  # every run reads the file again, and seldom finds it changed
def _parsed(text: str) -> Mapping[str, str | None]:
    from dotenv.parser import parse_stream

    # The parser alone: the library's loader logs to stderr and expands other variables.
    return {line.key: line.value for line in parse_stream(io.StringIO(text)) if line.key}
