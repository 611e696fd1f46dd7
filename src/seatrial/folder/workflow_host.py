"""What an agent folder supplies to its workflow."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from seatrial.folder import format as fmt
from seatrial.workflow.lint.host import Host, ModelJudge
from seatrial.workflow.machine import Machine


def folder_host(
    path: Path, manifest: fmt.Manifest, machine: Machine, models: ModelJudge | None = None
) -> Host:
    """A script tool serves as the guard, the action, the actor and the tool of its name."""
    names = frozenset(tool.name for tool in manifest.script_tools)
    return Host(
        guards=names,
        actions=names,
        actors=names,
        tools=names,
        agents=agents_near(path, machine),
        inputs=inputs_of(manifest.script_tools),
        models=models,
    )


def inputs_of(scripts: Iterable[fmt.ScriptTool]) -> tuple[tuple[str, str], ...]:
    return tuple((tool.name, json.dumps(tool.input)) for tool in scripts)


def agents_near(path: Path, machine: Machine) -> frozenset[str]:
    """Those that the machine's actors name, and that are there. `path` is the workflow's folder."""
    actors = machine.document.get("actors", {}).values()
    named = (actor["agent"] for actor in actors if "agent" in actor)
    # Unlike `Path.is_file`, this does not raise for a name that is too long.
    return frozenset(name for name in named if os.path.isfile(path / name / fmt.MANIFEST))
