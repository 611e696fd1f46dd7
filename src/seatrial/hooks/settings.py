"""Read the `hooks` object of a settings file."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

import msgspec

from seatrial.core.messages import Json
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import nearest
from seatrial.hooks.events import (
    ABOUT_TOOL,
    AFTER_TOOL,
    BLOCKING,
    NOT_FIRED,
    HookEvent,
    default_timeout,
)
from seatrial.hooks.hook import Command, Handler, Hook, Http, Judged, McpCall, matches

T = TypeVar("T")
Keys = tuple[str | int, ...]

_CODE = "INVALID_SETTINGS"
_JUDGED = ("prompt", "agent")
_JUDGE_SECONDS = 600.0  # on every event, since a local model reads for minutes
_GROUP_FIELDS = ("matcher", "hooks", "description")
_COMMON_FIELDS = ("type", "timeout", "if", "statusMessage", "once", "description")
_FIELDS = {
    "command": (*_COMMON_FIELDS, "command", "args", "async", "asyncRewake", "shell"),
    "http": (*_COMMON_FIELDS, "url", "headers", "allowedEnvVars"),
    "mcp_tool": (*_COMMON_FIELDS, "server", "tool", "input"),
    **dict.fromkeys(_JUDGED, (*_COMMON_FIELDS, "prompt", "model")),
}
_Word = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e9)]  # the bound keeps infinity out


def parse_hooks(
    value: Json, where: Callable[..., str]
) -> tuple[tuple[Hook, ...], tuple[Problem, ...]]:
    """The hooks and the warnings. `where(*keys)` is the `file:line` of a part of `value`.

    Every error is raised, since a guard that cannot be read must stop the run.
    """
    reader = _Reader(where)
    hooks = tuple(reader.events(value))
    return hooks, tuple(reader.warnings)


class _Reader:
    def __init__(self, where: Callable[..., str]) -> None:
        self._where = where
        self.warnings: list[Problem] = []

    def events(self, value: Json) -> Iterator[Hook]:
        if not isinstance(value, dict):
            raise self._error((), "`hooks` must be an object whose keys are events")
        known = [event.value for event in HookEvent]
        for name, groups in value.items():
            if name in NOT_FIRED:
                advice = f"the nearest event that is fired is `{nearest(name, known)}`"
                self._warn((name,), f"`{name}` is never fired, so its hooks do not run; {advice}")
            elif name not in known:
                advice = f"did you mean `{nearest(name, [*known, *NOT_FIRED])}`?"
                raise self._error((name,), f"`{name}` is not a hook event; {advice}")
            elif not isinstance(groups, list):
                raise self._error((name,), f"`{name}` must be a list of matcher groups")
            else:
                for index, group in enumerate(groups):
                    yield from self._group(HookEvent(name), group, (name, index))

    def _group(self, event: HookEvent, group: Json, at: Keys) -> Iterator[Hook]:
        if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
            shape = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "..."}]}'
            raise self._error(at, f"each entry of `{event}` must look like `{shape}`")
        self._check_fields(group, at, _GROUP_FIELDS)
        matcher = self._field(group, at, "matcher", str, "a string") or ""
        try:
            matches(matcher, "")
        except (re.error, OverflowError, RecursionError) as error:
            message = f"the matcher `{matcher}` is not a regular expression: {error}"
            raise self._error((*at, "matcher"), message) from None
        for index, entry in enumerate(group["hooks"]):
            if hook := self._hook(event, matcher, entry, (*at, "hooks", index)):
                yield hook

    def _hook(self, event: HookEvent, matcher: str, entry: Json, at: Keys) -> Hook | None:
        if not isinstance(entry, dict):
            raise self._error(at, "a hook must be an object with a `type`")
        kind = self._text(entry, at, "type")
        if kind not in _FIELDS:
            advice = f"did you mean `{nearest(kind, _FIELDS)}`?"
            raise self._error((*at, "type"), f"`{kind}` is not a type of hook; {advice}")
        self._check_fields(entry, at, _FIELDS[kind])
        if (shell := self._field(entry, at, "shell", str, "a string")) not in (None, "bash"):
            self._cannot_run(event, (*at, "shell"), f"a hook for the shell `{shell}`")
            return None
        if kind in _JUDGED and event not in BLOCKING | AFTER_TOOL:
            self._warn(at, f"`{event}` has nothing for a model to decide, so this hook is skipped")
            return None
        readers = {"command": self._command, "http": self._http, "mcp_tool": self._mcp_call}
        handler = readers.get(kind, self._judged)(entry, at)
        timeout = self._field(entry, at, "timeout", _Seconds, "a number of seconds above zero")
        condition = self._field(entry, at, "if", str, "one permission rule") or None
        if condition and event not in ABOUT_TOOL:
            self._warn((*at, "if"), f"`{event}` has no call for `if`, so this hook never runs")
            return None
        return Hook(
            event=event,
            source=self._where(*at),
            handler=handler,
            timeout=timeout or (_JUDGE_SECONDS if kind in _JUDGED else default_timeout(event)),
            matcher=matcher,
            condition=condition,
        )

    def _command(self, entry: Json, at: Keys) -> Handler:
        flags = [self._field(entry, at, key, bool, "a boolean") for key in ("async", "asyncRewake")]
        args = self._field(entry, at, "args", tuple[_Word, ...], "a list of strings")
        return Command(self._text(entry, at, "command"), args, any(flags))

    def _judged(self, entry: Json, at: Keys) -> Handler:
        model = self._field(entry, at, "model", str, "a string")
        return Judged(self._text(entry, at, "prompt"), model, entry["type"] == "agent")

    def _mcp_call(self, entry: Json, at: Keys) -> Handler:
        given = self._field(entry, at, "input", dict[str, Json], "an object") or {}
        server, tool = self._text(entry, at, "server"), self._text(entry, at, "tool")
        return McpCall(server, tool, json.dumps(given, sort_keys=True))

    def _http(self, entry: Json, at: Keys) -> Handler:
        url = self._text(entry, at, "url")
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise self._error((*at, "url"), "`url` must look like `https://HOST/PATH`")
        headers = self._field(entry, at, "headers", dict[str, str], "an object of strings")
        variables = self._field(entry, at, "allowedEnvVars", tuple[str, ...], "a list of names")
        return Http(url, tuple((headers or {}).items()), variables or ())

    def _text(self, entry: Json, at: Keys, key: str) -> str:
        text = self._field(entry, at, key, _Word, "a string with no NUL character")
        if not text or text.isspace():
            raise self._error(at, f"this hook needs a `{key}`")
        return text

    def _field(self, entry: Json, at: Keys, key: str, shape: type[T], wanted: str) -> T | None:
        try:
            return None if entry.get(key) is None else msgspec.convert(entry[key], shape)
        except (msgspec.ValidationError, UnicodeError):
            raise self._error((*at, key), f"`{key}` must be {wanted}") from None

    def _check_fields(self, entry: Json, at: Keys, known: Collection[str]) -> None:
        for key in entry:
            if key not in known:
                advice = f"the nearest known field is `{nearest(key, known)}`"
                self._warn((*at, key), f"`{key}` is ignored; {advice}")

    def _cannot_run(self, event: HookEvent, at: Keys, what: str) -> None:
        if event in BLOCKING:
            message = f"{what} cannot be run, and `{event}` must not go unguarded"
            raise self._error(at, f"{message}; use a `command` for bash, or `http`")
        self._warn(at, f"{what} cannot be run, so it is skipped")

    def _warn(self, at: Keys, message: str) -> None:
        place = self._where(*at)
        self.warnings.append(Problem(_CODE, f"{place}: {message}", place, severity="warning"))

    def _error(self, at: Keys, message: str) -> SeatrialError:
        place = self._where(*at)
        return SeatrialError(_CODE, f"{place}: {message}", path=place)
