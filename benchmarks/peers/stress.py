"""Inject one fault per run, with each library's default limits, and print what happened."""

import argparse
import subprocess
from itertools import product
from typing import Any

from launch import TIMEOUT_S, append_json, launch, print_header, print_row
from libraries import FLOOR, REQUIREMENTS, Library, add_arguments, installed
from server import FAULT_AT, Conversation, Fault, MockServer, Script
from workload import FINAL_TEXT


def outcome(report: dict[str, Any], seen: Conversation) -> str:
    """State the facts; whether an exception counts as a clean stop is for the reader."""
    if "request_cap" in seen.refusals:
        return "unbounded"
    if report["error"]:
        return f"raised {report['error'][:130]!r}"
    if report["outputs"] == [FINAL_TEXT]:
        return "recovered"
    return f"returned {report['outputs'][0][:130]!r}"


def provoke(
    server: MockServer, library: Library, fault: Fault, options: argparse.Namespace
) -> None:
    script = Script(8 if fault is Fault.OVERFLOW else 3, fault)
    try:
        report = launch(server, library, script, stream=options.stream)
    except subprocess.TimeoutExpired:
        report = {"error": f"still running after {TIMEOUT_S} s", "tool_calls": []}
    if 1 not in script.jobs:
        raise RuntimeError(f"{library.name} sent no request: {report['error']}")
    seen = script.jobs[1]
    around = seen.arrivals[FAULT_AT - 1 : FAULT_AT + 1] or [0]
    label = {"library": library.name, "fault": fault.value, "outcome": outcome(report, seen)}
    append_json(options.out, {**label, **report, **vars(seen)})
    facts = len(seen.sizes), max(seen.sizes) // 1024, f"{around[-1] - around[0]:.1f}"
    print_row([*label.values(), *facts, report["tool_calls"][:9]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser, [name for name in REQUIREMENTS if name != FLOOR])
    parser.add_argument("--faults", nargs="+", type=Fault, choices=list(Fault), default=list(Fault))
    parser.add_argument("--stream", action="store_true", help="make every library stream")
    options = parser.parse_args()
    server = MockServer()
    with installed(options.libraries, options.venvs) as libraries:
        print_header(
            "library", "fault", "outcome", "requests", "largest KB", "wait s", "tool ran with"
        )
        for library, fault in product(libraries, options.faults):
            provoke(server, library, fault, options)


if __name__ == "__main__":
    main()
