"""What an editor sends, in our own terms: a message, a folder and MCP servers."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema as s

from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.frontends.acp.cards import fence_for
from seatrial.frontends.inputs import require_text
from seatrial.mcp_client.entry import Entry
from seatrial.prompts import prompt

_ORIGIN = Path("the editor's settings")  # where a message says that a server is configured


def workspace_of(cwd: str) -> Path:
    require_text(cwd, "`cwd`")
    if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
        message = f"`cwd` must be the absolute path of a folder, not `{shorten(cwd, 200)}`"
        raise SeatrialError("INVALID_ARGUMENT", message)
    return Path(cwd).resolve()


def message_of(blocks: Sequence[object], workspace: Path) -> str:
    """A resource is named where it was mentioned, and its text follows the message.

    A link is only named, so that the model reads it through the rules.
    """
    words, attached = [], []
    for block in blocks:
        match block:
            case s.TextContentBlock():
                words.append(block.text)
            case s.ResourceContentBlock():
                words.append(f"`{_named(block.uri, workspace)}`")
            case s.EmbeddedResourceContentBlock(resource=resource):
                name = _named(resource.uri, workspace)
                words.append(f"`{name}`")
                if isinstance(resource, s.TextResourceContents):
                    text = resource.text.removesuffix("\n")
                    fence = fence_for(text)
                    attached.append(prompt("chat/attached", name=name, fence=fence, text=text))
            case _:
                message = "a message can hold text and resources, but no image or sound"
                raise SeatrialError("INVALID_ARGUMENT", message)
    text = ""
    for word in words:
        text += word if not text[-1:].strip() or not word[:1].strip() else f" {word}"
    if not text.strip():
        raise SeatrialError("INVALID_ARGUMENT", "the message is empty")
    return "\n\n".join((text.strip(), *attached))


def entries_of(servers: Sequence[object], workspace: Path) -> list[Entry]:
    return [_entry(server, workspace) for server in servers]


def _entry(server: object, workspace: Path) -> Entry:
    match server:
        case s.McpServerStdio():
            env = tuple((each.name, each.value) for each in server.env)
            if "\0" in "".join((server.command, *server.args, *(n + v for n, v in env))):
                raise SeatrialError("INVALID_ARGUMENT", "an MCP server's command holds a NUL")
            return Entry(
                name=server.name,
                file=_ORIGIN,
                scope="user",
                folder=workspace,
                workspace=workspace,
                transport="stdio",
                command=server.command,
                args=tuple(server.args),
                env=env,
            )
        case s.HttpMcpServer() | s.SseMcpServer():
            return Entry(
                name=server.name,
                file=_ORIGIN,
                scope="user",
                folder=workspace,
                workspace=workspace,
                transport=server.type,
                url=server.url,
                headers=tuple((each.name, each.value) for each in server.headers),
            )
    raise SeatrialError("INVALID_ARGUMENT", "an MCP server must use stdio, http or sse")


def _named(uri: str, workspace: Path) -> str:
    """A file by the path that the tools take, with the lines that the editor marks."""
    if not uri.startswith("file:///"):
        return printable(uri)
    parts = urlsplit(uri)
    path = Path(unquote(parts.path))
    shown = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    return printable(f"{shown}#{parts.fragment}" if parts.fragment else str(shown))
