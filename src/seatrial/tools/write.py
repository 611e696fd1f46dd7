"""Write: a whole file."""

from msgspec import Struct

from seatrial.tools.files import FileTool


class Arguments(Struct):
    file_path: str
    content: str


class Write(FileTool[Arguments]):
    name = "Write"
    description = "Create a file, or replace all of one."
    arguments = Arguments

    def path(self, arguments: Arguments) -> str:
        return arguments.file_path

    def permit(self, arguments: Arguments) -> None:
        self.files.permit(self.files.locate(arguments.file_path), arguments.content.encode())

    async def call(self, arguments: Arguments, cap: int) -> str:
        place = self.files.locate(arguments.file_path)
        remark = self.files.write(place, arguments.content.encode())
        return f"Wrote `{place.shown}`.{remark}"
