"""`runs report`: a run as one HTML file."""

import shlex
from pathlib import Path

from msgspec import Struct

from seatrial.commands.context import TOOL, Context, DryRun
from seatrial.commands.runs.parameters import RunsReport
from seatrial.commands.storage import in_any_store
from seatrial.report.file import free_name, require_free, write_page
from seatrial.runtime.past.reading import read_run
from seatrial.store.runs import find_run


class Reported(Struct, frozen=True):
    run_id: str
    output: str
    bytes: int


@in_any_store
async def report(given: RunsReport, context: Context) -> Reported | DryRun:
    """A report of a run that failed is no error."""
    from seatrial.report.run_page import run_page

    folder = find_run(given.run_id)
    usual = Path(f"run-{folder.id}.html")
    file = usual if given.output is None else Path(given.output)
    hint = shlex.join((TOOL, "runs", "report", folder.id, "--output", str(free_name(usual))))
    require_free(file, hint)
    page = run_page(read_run(folder))
    if given.dry_run:
        return DryRun((f"write {file}",), "nothing was written")
    write_page(file, page, hint)
    return Reported(folder.id, str(file), file.stat().st_size)
