"""The stages of a tool call that need no policy. Whatever goes wrong comes back as a result.

schema, validate, sanitise, backfill    `admit`
hooks, permission                       `gate`
call                                    `call`
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jsonschema_rs
import msgspec
from msgspec.structs import replace

from seatrial.core import strict_json
from seatrial.core.events import Stage
from seatrial.core.history import NO_OUTPUT
from seatrial.core.messages import Image, Json, ToolCall, ToolSpec
from seatrial.core.permissions import Decision
from seatrial.core.problem import DISK_FULL, SeatrialError
from seatrial.core.text import encodable, names, nearest, shorten
from seatrial.runtime.calls.moved import redirected
from seatrial.tools.tool import Denied, Disclosed, Tool, ToolError
from seatrial.workspace.site import Site


class Admitted(msgspec.Struct, frozen=True):
    """`given` is `arguments` as JSON. `observed` is the copy for hooks, with derived fields."""

    call: ToolCall
    tool: Tool[Any]
    arguments: Any
    given: dict[str, Json]
    observed: dict[str, Json]


class Rejected(Exception):
    def __init__(self, stage: Stage, message: str, decision: Decision | None = None) -> None:
        super().__init__(message)
        self.stage, self.decision = stage, decision


class Outcome(msgspec.Struct, frozen=True):
    """`text` may be longer than `cap`. `wrote` says that the stage may have changed."""

    text: str
    cap: int
    failed: bool = False
    rejected: Stage | None = None
    wrote: bool = False
    decision: Decision | None = None
    images: tuple[Image, ...] = ()
    label: str = ""
    tools: tuple[str, ...] = ()


class _Offered:
    def __init__(self, tool: Tool[Any]) -> None:
        self.tool = tool
        self.spec = tool.spec()

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        return self.tool.validator()


class Dispatcher:
    """A tool that is `denied` or `deferred` is not shown, but a call to it gets the reason."""

    def __init__(
        self,
        tools: Sequence[Tool[Any]],
        site: Site | None,
        denied: Callable[[str], bool],
        deferred: Collection[str] = (),
        moves: dict[str, str] | None = None,
    ) -> None:
        self._moves = moves or {}
        self._offered: dict[str, _Offered] = {}
        self._deferred = {tool.name: tool for tool in tools if tool.name in deferred}
        self._site, self._denied = site, denied
        self.specs: tuple[ToolSpec, ...] = ()
        for tool in tools:
            if tool.name not in deferred:
                self.offer(tool)

    def offer(self, tool: Tool[Any]) -> None:
        """It comes after the others, whose bytes stay as they were."""
        if tool.name not in self._offered:
            offered = self._offered[tool.name] = _Offered(tool)
            self.specs += () if self._denied(tool.name) else (offered.spec,)

    def load(self, names: Sequence[str]) -> None:
        for name in names:
            if tool := self._deferred.pop(name, None):
                self.offer(tool)

    def admit(self, call: ToolCall) -> Admitted:
        """Raises `Rejected`."""
        with self.stage("schema"):
            offered = self._find(call.name)
            given = offered.tool.from_text(call.arguments) or _parse(call.arguments)
        return self._admitted(call, offered, redirected(given, self._moves))

    def rewritten(self, admitted: Admitted, given: dict[str, Json] | None) -> Admitted:
        """A hook's rewrite passes the first stages anew. Raises `Rejected`."""
        if given is None:
            return admitted
        try:
            return self._admitted(admitted.call, self._offered[admitted.tool.name], given)
        except Rejected as rejected:
            raise Rejected("hooks", f"a hook rewrote the call wrongly: {rejected}") from None

    async def call(self, admitted: Admitted, room: int) -> Outcome:
        """Raises only for what no model could fix: a lost sandbox, a broken check, a full disk."""
        tool, cap = admitted.tool, min(room, admitted.tool.cap)
        wrote = not tool.read_only(admitted.arguments)
        try:
            answer = await tool.answer(admitted.call.id, admitted.arguments, cap)
            if isinstance(answer, Disclosed):
                return Outcome(_readable(answer.text), cap, label=answer.label, tools=answer.tools)
            text, images = (answer, ()) if isinstance(answer, str) else answer
            return Outcome(_readable(text), cap, wrote=wrote, images=images)
        except Denied as denied:
            return replace(self.refusal(Rejected("permission", str(denied)), cap), wrote=wrote)
        except Exception as error:
            if _is_authorless(error):
                raise
            return Outcome(_readable(self._describe(error)), cap, failed=True, wrote=wrote)

    def refusal(self, rejected: Rejected, room: int) -> Outcome:
        text = f"Not run ({rejected.stage}): {_readable(str(rejected))}"
        cap = min(room, Tool.cap)
        return Outcome(text, cap, True, rejected.stage, decision=rejected.decision)

    def _admitted(self, call: ToolCall, offered: _Offered, given: dict[str, Json]) -> Admitted:
        with self.stage("schema"):
            arguments = _typed(offered, given)
        with self.stage("validate"):
            offered.tool.validate(arguments)
        with self.stage("sanitise"):
            given = _without_private(offered, given)
        with self.stage("backfill"):
            observed = self._backfill(offered.tool, arguments, given)
        return Admitted(call, offered.tool, arguments, given, observed)

    @contextmanager
    def stage(self, stage: Stage) -> Iterator[None]:
        """Whatever the block raises becomes `Rejected` at this stage."""
        try:
            yield
        except Exception as error:
            if _is_authorless(error):
                raise
            raise Rejected(stage, self._describe(error)) from None

    def _find(self, name: str) -> _Offered:
        if name in self._offered:
            return self._offered[name]
        if name in self._deferred:
            raise ToolError(f"`{name}` is not loaded. Call ToolSearch with `select:{name}` first.")
        if not (shown := [spec.name for spec in self.specs]):
            raise ToolError("there are no tools. Reply without a tool call.")
        raise ToolError(
            f"there is no tool `{shorten(name, 80)}`. The nearest is "
            f"`{nearest(name, shown)}`; the tools are {names(shown, 40)}."
        )

    def _backfill(self, tool: Tool[Any], arguments: Any, given: dict[str, Json]) -> dict[str, Json]:
        """Observers get the absolute path, so that they cannot be misled by a relative one."""
        if self._site is None or (path := tool.path(arguments)) is None:
            return given
        key = "file_path" if "file_path" in given else "path"
        try:
            place = self._site.view.locate(path)
        except SeatrialError:
            return given  # the permission stage refuses it
        return given | {key: str(self._site.stage.workspace / place.shown)}

    def _describe(self, error: Exception) -> str:
        ours = isinstance(error, ToolError | SeatrialError)
        text = str(error) if ours else f"{type(error).__name__}: {error}"
        if self._site:
            text = text.replace(str(self._site.stage.root), str(self._site.stage.workspace))
        return text


def _readable(text: str) -> str:
    return NO_OUTPUT if not text or text.isspace() else encodable(text)


def _is_authorless(error: Exception) -> bool:
    if isinstance(error, SeatrialError):
        fatal = "SANDBOX_UNAVAILABLE", "CHECK_UNAVAILABLE", "INVALID_RESERVATION"
        return error.problem.code in fatal
    return isinstance(error, OSError) and error.errno in DISK_FULL


def _parse(text: str) -> dict[str, Json]:
    try:
        given = strict_json.parse(text)
    except ValueError as error:
        raise ToolError(
            f"the arguments are not valid JSON, or were cut off ({error}). Send the call again."
        ) from None
    if not isinstance(given, dict):
        raise ToolError("the arguments must be a JSON object. Send the call again.")
    return given


def _without_private(offered: _Offered, given: dict[str, Json]) -> dict[str, Json]:
    """Keys that start with an underscore belong to the harness, unless the tool declares them."""
    declared = offered.spec.schema.get("properties", ())
    return {key: value for key, value in given.items() if key in declared or key[:1] != "_"}


def _typed(offered: _Offered, given: dict[str, Json]) -> Any:
    schema = offered.spec.schema
    required = schema.get("required", ())
    kept = {
        key: value
        for key, value in _without_private(offered, given).items()
        if value is not None or key in required or offered.tool.takes_null(key)
    }
    faults = [
        "".join(f"`{part}`: " for part in error.instance_path[:1]) + shorten(error.message, 160)
        for error in offered.validator.iter_errors(kept)
    ]
    try:
        if not faults:
            return offered.tool.typed(kept)
    except msgspec.ValidationError as error:
        faults.append(str(error))
    raise ToolError(
        f"{'; '.join(faults[:5])}. You sent {names(given) or 'no keys'}; "
        f"{offered.tool.name} takes {names(schema.get('properties', ()), 40) or 'none'}."
    )
