"""What `cli scaffold` takes."""

from typing import Annotated

from seatrial.commands.options import Parameters, argument, option


class CliScaffold(Parameters, frozen=True, kw_only=True):
    dir: Annotated[
        str | None, argument("The repository. Default: this folder, or with --new a new one.")
    ] = None
    new: Annotated[
        str | None, option("Also write a Python command-line program of this name.", "NAME")
    ] = None
    dry_run: Annotated[bool, option("Show what would be written, and write nothing.")] = False
