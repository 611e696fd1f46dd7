"""MakeDir: a folder and its parents."""

from msgspec import Struct

from seatrial.tools.files import FileTool


class Arguments(Struct):
    path: str


class MakeDir(FileTool[Arguments]):
    name = "MakeDir"
    description = "Create a folder."
    arguments = Arguments

    def path(self, arguments: Arguments) -> str:
        return arguments.path

    def permit(self, arguments: Arguments) -> None:
        self.files.permit(self.files.locate(arguments.path), None)

    async def call(self, arguments: Arguments, cap: int) -> str:
        place = self.files.locate(arguments.path)
        place.real.mkdir(parents=True, exist_ok=True)
        return f"Made `{place.shown}`."
