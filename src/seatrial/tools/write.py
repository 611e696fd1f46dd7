"""Write: a whole file."""

from msgspec import Struct

from seatrial.core.text import encodable
from seatrial.tools.files import Files, FileTool
from seatrial.tools.text import Text
from seatrial.tools.tool import ToolError
from seatrial.workspace.diff import text_diff


class Arguments(Struct):
    file_path: str
    content: str


class Write(FileTool[Arguments]):
    name = "Write"
    description = "Create a file, or replace all of one."
    arguments = Arguments

    def __init__(self, files: Files, *, can_read: bool) -> None:
        """An agent that has no `Read` cannot be asked to read a file before it replaces it."""
        super().__init__(files)
        self._can_read = can_read

    def path(self, arguments: Arguments) -> str:
        return arguments.file_path

    def permit(self, arguments: Arguments) -> None:
        self.files.permit(self.files.locate(arguments.file_path), arguments.content.encode())

    def preview(self, arguments: Arguments) -> str | None:
        place = self.files.locate(arguments.file_path)
        try:
            old = self.files.peek(place.shown).text if place.real.exists() else ""
        except (ToolError, OSError):  # the call itself will say what is wrong
            return None
        return text_diff(encodable(old), arguments.content, place.shown)

    async def call(self, arguments: Arguments, cap: int) -> str:
        place = self.files.locate(arguments.file_path)
        data = plain = arguments.content.encode()
        if self._can_read and place.real.is_file():
            old = Text(self.files.read_bytes(place.shown, seen_before=True)[1])
            data = plain if old.is_binary else old.rewritten(arguments.content)
        kept = "" if data == plain else " It keeps its encoding and line ends."
        return f"Wrote `{place.shown}`.{kept}{self.files.write(place, data)}"
