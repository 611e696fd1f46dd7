"""What a scaffold looks like to a person."""

from collections import Counter

from seatrial.commands.repository.scaffold import Scaffolded, ScaffoldPreview
from seatrial.frontends.screens.layout import Line

_COLORS = {"created": "green", "to_merge": "yellow", "kept": "yellow"}
_DIFF_COLORS = {"+": "green", "@": "cyan"}


def lines(data: Scaffolded | ScaffoldPreview) -> list[Line]:
    shown: list[Line] = []
    for file in data.files:
        is_planned = isinstance(data, ScaffoldPreview) and file.status == "created"
        status = "to_create" if is_planned else file.status
        why = f": {file.reason}" if file.reason else ""
        shown.append((f"{status:<11}{file.path}{why}", _COLORS.get(file.status)))
    if isinstance(data, Scaffolded):
        shown += [(f"{each.task:<11}{each.command}", None) for each in data.commands]
        shown += [(f"{'unknown':<11}{gap}", "yellow") for gap in data.gaps]
        shown += [(f"{'next':<11}{data.next}", "cyan")] if data.next else []
    for diff in filter(None, (file.diff for file in data.files)):
        rows = diff.replace("\r\n", "\n").split("\n")[:-1]
        shown += [("", None), *((row, _DIFF_COLORS.get(row[:1])) for row in rows)]
    return shown


def outcome(data: Scaffolded) -> str:
    counts = Counter(file.status for file in data.files)
    merge = f"; left for you to merge: {counts['to_merge']}" if counts["to_merge"] else ""
    return f"files written: {counts['created']}{merge}"
