"""`describe`: what this tool is and who it thinks is reading. It imports no other handler."""

from importlib.util import find_spec
from typing import Any, Literal

from msgspec import Struct

from seatrial.commands.context import TOOL, Context
from seatrial.commands.global_options import FORMATS, GLOBAL_OPTIONS, GlobalOption
from seatrial.commands.installation.parameters import Describe
from seatrial.commands.table import COMMANDS, Command
from seatrial.core.version import VERSION
from seatrial.shipped import SKILL

ABOUT = "One sentence becomes an agent and the checker for its work."
LICENSE = "Apache-2.0"


class Traits(Struct, frozen=True, kw_only=True):
    supports_json: bool
    supports_dry_run: bool
    idempotent: bool
    destructive: bool
    writes: bool
    reaches_outside: bool
    needs: Literal["terminal", "client"] | None


class Summary(Traits, frozen=True):
    name: str
    description: str


class Description(Struct, frozen=True, kw_only=True):
    """`profile`, `format`, `color` and `interactive` are as resolved for this call."""

    tool: str
    version: str
    description: str
    license: str
    profile: str
    format: str
    color: bool
    interactive: bool
    invoking_agent: str | None
    commands: tuple[Summary, ...]
    global_flags: tuple[GlobalOption, ...]
    output_formats: tuple[str, ...]
    mcp_available: bool
    schema_command: str
    context_files: tuple[str, ...]


async def describe(given: Describe, context: Context) -> Description:
    setting = context.setting
    return Description(
        tool=TOOL,
        version=VERSION,
        description=ABOUT,
        license=LICENSE,
        profile=setting.profile,
        format=setting.format,
        color=setting.color,
        interactive=setting.interactive,
        invoking_agent=setting.agent,
        commands=tuple(
            Summary(name=each.name, description=each.description, **traits(each))
            for each in COMMANDS
        ),
        global_flags=GLOBAL_OPTIONS,
        output_formats=tuple(FORMATS),
        mcp_available=find_spec("mcp") is not None,
        schema_command=f"{TOOL} schema",
        context_files=(str(SKILL / "SKILL.md"),),
    )


def traits(command: Command) -> dict[str, Any]:
    return {name: getattr(command, name) for name in Traits.__struct_fields__}
