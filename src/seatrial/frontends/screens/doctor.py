"""What the report of `doctor` looks like to a person."""

from seatrial.commands.installation.doctor import Report
from seatrial.core.findings import distinct
from seatrial.frontends.amounts import usd
from seatrial.frontends.screens.layout import Line, Row, labelled, problem_lines


def lines(report: Report) -> list[Line]:
    count = str(len(distinct(report.problems)) or "none")
    return labelled([*_rows(report), ("problems", count)]) + problem_lines(report.problems)


def _rows(report: Report) -> list[Row]:
    sandbox, local = report.sandbox, report.local
    state = "ready" if local.ready else "not downloaded"
    rows: list[Row] = [
        ("version", f"{report.version} on Python {report.python}"),
        ("state", report.state_folder),
        ("sandbox", sandbox.backend or "none"),
        ("backends", [f"{p.name}: {'works' if p.works else p.reason}" for p in sandbox.backends]),
        ("enforced", sandbox.enforced),
        ("not enforced", sandbox.not_enforced),
        ("caps", [f"{cap}: {means}" for cap, means in sandbox.caps.items()]),
        ("keys", [f"{key}: {'set' if found else 'not set'}" for key, found in report.keys.items()]),
        ("model", report.model),
        ("local model", f"{state if local.installed else 'extra not installed'} ({local.path})"),
        ("mcp", [f"{s.name}: {s.transport}, {s.state} ({s.file})" for s in report.mcp_servers]),
    ]
    if seen := report.examined:
        call = seen.call
        rates = f"${seen.price.input:g} in, ${seen.price.output:g} out, for a million tokens"
        rows += [
            ("api", seen.api),
            ("server", seen.url),
            ("catalogue", seen.catalogue),
            ("window", f"{seen.window:,} tokens" if seen.window else "unknown"),
            ("price", f"{rates} ({seen.price_source})"),
            ("call", f"answered by {call.model} ({usd(call.cost)})" if call else None),
        ]
    return rows
