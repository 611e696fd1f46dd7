"""What `runs report` takes."""

from typing import Annotated

from seatrial.commands.options import option
from seatrial.commands.parameters import OneRun


class RunsReport(OneRun, frozen=True, kw_only=True):
    output: Annotated[str | None, option("The file. Default: run-RUN_ID.html.", "FILE")] = None
    dry_run: Annotated[bool, option("Make the report, but write nothing.")] = False
