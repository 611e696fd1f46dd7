"""Which MCP servers a run may start. One that came with a clone needs its user's trust."""

import os
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from seatrial.core.permissions import is_wholly_denied
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, printable
from seatrial.hooks.hook import Command, McpCall
from seatrial.hooks.neighbours import importable_beside
from seatrial.hooks.scripts import scripts_run_by
from seatrial.mcp_client.config import configured
from seatrial.mcp_client.entry import Entry, Expansion
from seatrial.mcp_client.names import label_of, needs
from seatrial.runtime.job import Job, Options
from seatrial.runtime.rights.governance import Governance, Grants
from seatrial.settings import trust

# With these options, Python looks for every module in the working folder first.
_FROM_HERE = re.compile(r"\bpython[\d.]*\s+(?:-\w+\s+)*-[a-zA-Z]*[mc]")
# With one of these files, the working folder has a say in what such a launcher runs.
_STEERING = {
    r"np[mx]|pnp[mx]|yarn|bunx?|deno": ("package.json", ".npmrc", "node_modules", "bunfig.toml"),
    r"uv|poetry|pdm|hatch": ("pyproject.toml", "uv.toml", ".venv"),
}


class Candidate:
    """`scripts` are the files that it runs, where a clone or a model could have put them.

    Raises `SeatrialError` if one cannot be read.
    """

    def __init__(self, entry: Entry) -> None:
        expanded = Expansion(entry).entry
        commands = [Command(expanded.command, expanded.args)] * (entry.transport == "stdio")
        tops = dict.fromkeys((entry.folder, entry.workspace))
        run = [script for top in tops for script in scripts_run_by(commands, top)]
        line = " ".join((expanded.command, *expanded.args))
        from_here = bool(_FROM_HERE.search(line))
        own_module = from_here and any(script.suffix == ".py" for script in run)
        roots = (*run, *[entry.folder / "__main__.py"] * own_module)
        self.entry = replace(entry, safe_path=from_here and not own_module)
        self.scripts = tuple(dict.fromkeys((*run, *importable_beside(roots))))
        self._needs_trust = entry.scope != "user" or bool(run) or _is_steered(line, entry.folder)
        texts = [str(entry.file), entry.transport, entry.command, entry.url]
        written = [*texts, entry.args, entry.env, entry.headers]
        self._fingerprint = trust.server_fingerprint(written, self.scripts)

    @property
    def is_trusted(self) -> bool:
        granted = trust.trusted_server(self.entry.folder, self.entry.label)
        return not self._needs_trust or granted == self._fingerprint

    def record(self) -> None:
        trust.record_server(self.entry.folder, self.entry.label, self._fingerprint)


def with_servers(
    governance: Governance, job: Job, options: Options, given: Sequence[Entry] = ()
) -> Governance:
    """With those that the job or a hook names. In a dry run, new trust is not recorded.

    Those `given` by the operator need no trust, and take the place of others of their names.
    """
    hooks = (*governance.hooks, *chain(*governance.subagent_hooks.values()))
    hooked = {label_of(h.handler.server) for h in hooks if isinstance(h.handler, McpCall)}
    if not (options.settings and (job.servers or hooked)):
        return governance
    asked: set[str] = set()

    def wanted(label: str) -> bool:
        asked.add(label)
        denied = is_wholly_denied(governance.policy, f"mcp__{label}__*")
        return label in hooked or (needs(job.servers, label) and not denied)

    own = {entry.label: entry for entry in given if wanted(entry.label)}
    found = configured(options.workspace, job.folder, lambda at: at not in own and wanted(at))
    note = options.operator.note
    for problem in found.problems:
        note("warn", problem.code, problem.message)
    if unknown := [c for c in job.servers if c.split("__")[1] not in (*asked, "*")]:
        note("warn", "MCP_TOOL_MISSING", f"no MCP server is configured for {names(unknown)}")
    candidates = []
    for entry in (*own.values(), *found.entries):
        try:
            candidates.append(Candidate(entry))
        except SeatrialError as error:
            why = Expansion(entry).in_failure(str(error))
            note("warn", "MCP_CONFIG", f"{entry.title} is left out: {printable(why)}")
    waiting = [each for each in candidates if not (each.entry.label in own or each.is_trusted)]
    withheld = waiting if waiting and not _granted(waiting, options) else []
    allowed = [each for each in candidates if each not in withheld]
    return replace(
        governance,
        servers=tuple(each.entry for each in allowed),
        servers_withheld=bool(withheld),
        scripts=(*governance.scripts, *chain(*(each.scripts for each in allowed))),
    )


def _granted(waiting: list[Candidate], options: Options) -> bool:
    """A warning only names them, since an entry may hold a key."""
    entries = [each.entry for each in waiting]
    places = [printable(f"{e.name} ({_shown(e.file, options.workspace)})") for e in entries]
    lines = tuple(f"MCP server {p}: {e.action}" for p, e in zip(places, entries, strict=True))
    question = "Trust these MCP servers? They run as you, outside the sandbox."
    if not (options.permissions.trust or options.operator.confirm(question, Grants(lines))):
        message = f"`--trust` is needed for the MCP servers {', '.join(places)}, so they stay off"
        options.operator.note("warn", "UNTRUSTED", message)
        return False
    for each in () if options.dry_run else waiting:
        each.record()
    return True


def _is_steered(line: str, folder: Path) -> bool:
    return any(
        os.path.lexists(folder / file)
        for launchers, files in _STEERING.items()
        if re.search(rf"(?<![\w.-])(?:{launchers})(?!\S)", line)
        for file in files
    )


def _shown(file: Path, workspace: Path) -> str:
    return os.path.relpath(file, workspace) if file.is_relative_to(workspace) else str(file)
