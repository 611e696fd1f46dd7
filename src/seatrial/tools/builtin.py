"""The built-in tools, by name."""

from collections.abc import Collection
from typing import Any

from seatrial.tools.ask_user import AskUserQuestion
from seatrial.tools.edit import Edit
from seatrial.tools.files import Files, FileTool
from seatrial.tools.glob import Glob
from seatrial.tools.grep import Grep
from seatrial.tools.list import List
from seatrial.tools.make_dir import MakeDir
from seatrial.tools.patch import Patch
from seatrial.tools.read import Read
from seatrial.tools.todo_write import TodoWrite
from seatrial.tools.tool import Tool
from seatrial.tools.write import Write

_FILE_TOOLS: dict[str, type[FileTool[Any]]] = {
    tool.name: tool for tool in (Edit, Glob, Grep, List, MakeDir, Patch, Read)
}


def builtin_tools(
    names: Collection[str], files: Files, others: Collection[Tool[Any]]
) -> list[Tool[Any]]:
    """Sorted, so that the prompt's prefix does not depend on the order given.

    `others` are those that need more than the stage, ready made.
    """
    ready = {tool.name: tool for tool in (*others, AskUserQuestion(), TodoWrite())}

    def made(name: str) -> Tool[Any]:
        if name in ready:
            return ready[name]
        if name == Write.name:
            return Write(files, can_read=Read.name in names)
        return _FILE_TOOLS[name](files)

    return [made(name) for name in sorted(set(names))]
