"""A script of the agent folder as a tool: JSON in, JSON out, in the sandbox."""

import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from seatrial.core import strict_json
from seatrial.core.messages import Json, ToolSpec
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, shorten
from seatrial.folder import format as fmt
from seatrial.folder.schema import compile_schema
from seatrial.tools.tool import Tool, ToolError
from seatrial.workspace.changes import remove
from seatrial.workspace.scripts import MAX_RESULT_BYTES, run_script, why_unlaunchable
from seatrial.workspace.site import Site

PRINTED_CHARACTERS = 4000

Kind = Literal[
    "invalid_request", "policy_violation", "timeout", "crash", "invalid_payload", "artifact_error"
]


class ScriptError(ToolError):
    def __init__(self, kind: Kind, message: str, printed: str = "") -> None:
        tail = printed.rstrip()[-PRINTED_CHARACTERS:].lstrip("\n")
        super().__init__(f"{kind}: {message}." + (f" It printed:\n{tail}" if tail else ""))


async def script_tools(
    declared: Sequence[fmt.ScriptTool], agent: Path | None, site: Site | None
) -> list["ScriptTool"]:
    """Sorted by name. Raises `SeatrialError` if one could not be started."""
    if not declared:
        return []
    assert agent and site, "only a folder declares scripts, and a run of one has a site"
    if not (agent / fmt.TOOLS).is_dir():
        raise SeatrialError("TOOL_UNAVAILABLE", f"`{agent / fmt.TOOLS}` is gone")
    private = site.shared.with_name("private")  # the model's own commands cannot read it
    shutil.copytree(agent / fmt.TOOLS, private / fmt.TOOLS, symlinks=True)
    tools = [ScriptTool(each, private, site) for each in sorted(declared, key=lambda t: t.name)]
    for tool in tools:
        await tool.require_launchable()
    return tools


class ScriptTool(Tool[dict[str, Json]]):
    """Reads its arguments on stdin, and writes its result to the file `$SEATRIAL_RESULT`."""

    arguments = dict[str, Json]
    contained = True

    def __init__(self, declared: fmt.ScriptTool, private: Path, site: Site) -> None:
        self.name, self.description = declared.name, declared.description
        self._declared, self._private, self._site = declared, private, site
        self._input = compile_schema(declared.input)
        self._output = compile_schema(declared.output or {})

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, {"properties": {}} | self._declared.input)

    def read_only(self, arguments: dict[str, Json]) -> bool:
        return self._declared.read_only

    def concurrent(self, arguments: object) -> bool:
        """Holding a script to its word needs the stage to itself."""
        return False

    def validate(self, arguments: dict[str, Json]) -> None:
        """Dispatch has applied the schema, but not its formats."""
        if error := next(self._input.iter_errors(arguments), None):
            raise ScriptError("invalid_request", shorten(error.message, 200))

    async def require_launchable(self) -> None:
        if why := await why_unlaunchable(self._site, self._private, self._declared.path):
            raise SeatrialError("TOOL_UNAVAILABLE", f"the tool `{self.name}` cannot run: {why}")

    async def call(self, arguments: dict[str, Json], cap: int) -> str:
        result = await self.value(arguments)
        return result if isinstance(result, str) else msgspec.json.encode(result).decode()

    async def value(self, arguments: dict[str, Json]) -> Json:
        """Raises `ScriptError`."""
        request = self._private / f"{secrets.token_hex(8)}.json"
        timeout, revision = self._declared.timeout, self._site.stage.revision
        try:
            request.write_bytes(msgspec.json.encode(arguments))
            done = await run_script(self._site, self._private, self._declared, stdin=request)
        finally:
            remove(request)
        printed = done.printed
        if self._declared.read_only:
            self._require_unchanged(revision)
        if done.timed_out:
            raise ScriptError("timeout", f"the tool ran for over {timeout:g} s", printed)
        if done.status:
            raise ScriptError("crash", f"the tool exited with {done.status}", printed)
        if done.result is None:
            raise ScriptError("artifact_error", "its result is not a readable file", printed)
        return self._result(done.result, printed)

    def _require_unchanged(self, revision: str) -> None:
        """Permissions trust the declaration, so it is enforced."""
        stage = self._site.stage
        before = set(stage.changes)
        stage.settle()
        if stage.revision != revision:
            paths = names(sorted({change.path for change in before ^ set(stage.changes)}))
            stage.restore(revision)
            message = f"the tool is read-only, so its change to {paths} is undone"
            raise ScriptError("policy_violation", message)

    def _result(self, payload: str, printed: str) -> Json:
        if len(payload.encode()) > MAX_RESULT_BYTES:
            message = f"its result is larger than {MAX_RESULT_BYTES:,} bytes"
            raise ScriptError("artifact_error", message, printed)
        if not payload.strip():
            raise ScriptError("invalid_payload", "it wrote nothing to `$SEATRIAL_RESULT`", printed)
        try:
            result = strict_json.parse(payload)
        except ValueError as error:
            raise ScriptError(
                "invalid_payload", f"its result is not JSON: {error}", printed
            ) from None
        if fault := next(self._output.iter_errors(result), None):
            message = f"its result has the wrong shape: {shorten(fault.message, 200)}"
            raise ScriptError("invalid_payload", message, printed)
        return result
