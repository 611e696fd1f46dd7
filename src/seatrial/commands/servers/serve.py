"""`mcp` and `acp`. Their options are checked here, before any client is heard."""

from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from seatrial.commands.choices import limits, permissions
from seatrial.commands.context import TOOL, Context
from seatrial.commands.servers.parameters import Acp, Mcp
from seatrial.commands.unused import refuse_unused
from seatrial.core.budget import Limits
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.folder.load import load_folder, require_free_loop
from seatrial.mcp_client.pool import missing_sdk
from seatrial.runtime.rights.governance import govern
from seatrial.store.extras import extra_command
from seatrial.workspace.survey import require_workspace


async def acp(given: Acp, context: Context) -> None:
    if find_spec("acp") is None:
        raise _missing("acp", extra_command("acp"))
    if given.agent is not None:
        load_folder(Path(given.agent))
        require_free_loop(Path(given.agent))
    await _serve(given, context)


async def mcp(given: Mcp, context: Context) -> None:
    if command := missing_sdk():
        raise _missing("mcp", command)
    if given.agent is not None:
        refuse_unused(given, context, ["compact"], "`--agent` serves one tool")
    workspace = Path(given.workspace).resolve()
    if given.agent is None:  # a caller may name any path in it
        try:
            require_workspace(workspace)
        except SeatrialError as error:
            hint = f"{TOOL} mcp --workspace DIR"
            raise SeatrialError(error.problem.code, error.problem.message, hint=hint) from None
    await _serve(replace(given, workspace=str(workspace)), context)


async def _serve(given: Acp | Mcp, context: Context) -> None:
    govern(Path.cwd(), permissions(given), Operator(), files=False, record=False)
    limits(replace(given, max_axis=()), Limits())
    assert context.serve, "only a command line can start a server"
    await context.serve(given, context)


def _missing(extra: str, command: str) -> SeatrialError:
    message = f"`{TOOL} {extra}` needs the extra `{extra}`, which is not installed"
    return SeatrialError("DEPENDENCY_MISSING", message, hint=command)
