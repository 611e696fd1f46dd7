"""Measure what Seatrial and other agent libraries cost, against a scripted server on loopback.

    python benchmarks/peers/run.py [LIBRARY ...] [--samples cold short long crowd] [--repeats 3]

It needs Linux, and neither a key nor a model. Each sample is a fresh process, and the libraries
take turns, so that a machine whose speed drifts slows them all alike. Figures are medians.
"""

import argparse
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from launch import append_json, launch, print_header, print_row
from libraries import FLOOR, OURS, REQUIREMENTS, SYNCHRONOUS, Library, add_arguments, installed
from server import MockServer, Script
from workload import FINAL_TEXT


class Sample(NamedTuple):
    turns: int
    agents: int = 1
    warm_up: bool = True
    stream: bool = False


class Column(NamedTuple):
    """`target` is the most that Seatrial's figure may be, as a share of the best peer's."""

    title: str
    sample: str
    figure: str
    digits: int
    target: float | None = None


SAMPLES = {
    "cold": Sample(1, warm_up=False),
    "short": Sample(20),
    "streamed": Sample(20, stream=True),
    "long": Sample(200),
    "crowd": Sample(10, agents=100),
}
COLUMNS = (
    Column("cold start, s", "cold", "since_spawn_s", 2, 0.4),
    Column("CPU ms a turn, 20 turns", "short", "ms_a_turn", 2, 0.5),
    Column("the same, all streaming", "streamed", "ms_a_turn", 2),
    Column("CPU ms a turn, 200 turns", "long", "ms_a_turn", 2, 0.2),
    Column("100 agents at once, s", "crowd", "wall_s", 2, 0.4),
    Column("memory, MB", "cold", "rss_mb", 0, 0.7),
    Column("memory at 200 turns, MB", "long", "rss_mb", 0),
    Column("install, MB", "install", "megabytes", 0, 0.7),
    Column("packages", "install", "packages", 0),
)

Figures = dict[Column, dict[str, float]]  # by library


def take(server: MockServer, library: Library, sample: Sample) -> dict[str, float]:
    script, (turns, agents, warm_up, stream) = Script(sample.turns), sample
    report = launch(server, library, script, agents=agents, warm_up=warm_up, stream=stream)
    if fault := fault_in(script, report, agents):
        sys.exit(f"{library.name} did not do the work: {fault}")
    return {key: value for key, value in report.items() if isinstance(value, float)} | {
        "ms_a_turn": 1000 * report["cpu_s"] / (agents * (turns + 1)),
        "last_request_kb": script.jobs[1].sizes[-1] / 1024,
    }


def fault_in(script: Script, report: dict[str, Any], agents: int) -> str | None:
    """Every agent must make N+1 requests, send back N results and get the answer."""
    if report["outputs"] != [FINAL_TEXT] * agents:
        return f"its output was {report['error'] or set(report['outputs'])}"
    for job in range(1, agents + 1):
        requests, results = len(script.jobs[job].sizes), script.jobs[job].results_seen
        if (requests, results) != (script.turns + 1, script.turns):
            return f"job {job} sent {requests} requests and {results} results"
    return None


def measure(
    libraries: list[Library], samples: list[str], repeats: int, out: Path | None
) -> Figures:
    server = MockServer()
    taken: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for library in libraries:
        size = {"megabytes": library.megabytes, "packages": len(library.packages)}
        taken["install"][library.name].append(size)
        append_json(out, {"library": library.name, **size, "versions": library.packages})
    for repeat, name in product(range(repeats), samples):
        print(f"Round {repeat + 1} of {repeats}: {name}", file=sys.stderr)
        for library in libraries:
            if SAMPLES[name].agents == 1 or library.name not in SYNCHRONOUS:
                taken[name][library.name].append(report := take(server, library, SAMPLES[name]))
                append_json(out, {"library": library.name, "sample": name, **report})
    return {
        column: {
            name: median(report[column.figure] for report in reports)
            for name, reports in taken[column.sample].items()
        }
        for column in COLUMNS
        if column.sample in taken
    }


def print_figures(libraries: list[Library], figures: Figures) -> None:
    print_header("library", *(column.title for column in figures))
    for name, _ in libraries:
        cells = (
            f"{values[name]:.{column.digits}f}" if name in values else "synchronous"
            for column, values in figures.items()
        )
        print_row([name, *cells])


def print_ratios(figures: Figures) -> None:
    """The floor checks nothing and is no library, so it is nobody's best peer."""
    rows = []
    for column, values in figures.items():
        peers = [(value, name) for name, value in values.items() if name not in (OURS, FLOOR)]
        if column.target and peers and OURS in values:
            (best, peer), digits = min(peers), column.digits
            ratio = values[OURS] / best
            shown = f"{values[OURS]:.{digits}f}", f"{best:.{digits}f} ({peer})", f"{ratio:.2f}"
            verdict = "met" if ratio <= column.target else "missed"
            rows.append([column.title, *shown, column.target, verdict])
    if rows:
        print()
        print_header("measure", "Seatrial", "best peer", "ratio", "target", "result")
    for row in rows:
        print_row(row)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_arguments(parser, list(REQUIREMENTS))
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with installed(options.libraries, options.venvs) as libraries:
        figures = measure(libraries, options.samples, options.repeats, options.out)
    print_figures(libraries, figures)
    print_ratios(figures)


if __name__ == "__main__":
    main()
