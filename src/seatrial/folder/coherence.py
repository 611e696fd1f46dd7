"""Refuse a vocabulary, a budget or a subagent that a manifest declares but could not honour."""

import math
import re
from collections.abc import Collection, Iterable

from seatrial.actions.findings import CODE
from seatrial.actions.rules import Reference
from seatrial.actions.waivers import WAIVERS
from seatrial.core.fields import declared_fields
from seatrial.core.messages import Json
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.folder.records import require_known, require_relative

_READERS = ("Glob", "Grep", "List", "Read")
_HIDING = ("UNKNOWN_REFERENCE", "CYCLE")  # behind one, more cycles and unreachable names go unseen
_MODULE = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_PACKAGE = r"[A-Za-z0-9][\w.-]*(?:\[[\w,.-]+\])?[\w<>=!~,.* ]*"  # never an option or an address


def check_vocabulary(
    vocabulary: fmt.Vocabulary, schema: dict[str, Json] | None, tools: Collection[str]
) -> None:
    """Raises `ValueError`."""
    if schema is None:
        raise ValueError("a vocabulary needs `output`, the schema of what the model writes")
    if editing := sorted(fmt.EDITING_TOOLS.intersection(tools)):
        raise ValueError(
            f"an agent with a vocabulary cannot have {names(editing)}: "
            "only its compiler writes files"
        )
    for pattern in vocabulary.derived:
        require_relative(pattern)
        parts = pattern.split("/")
        if parts[-1] in ("", "**") or any("**" in part != "**" for part in parts):
            raise ValueError(f"`emits` names files, as `views/*.png` does, and not `{pattern}`")
    finished = vocabulary.finish.emits if vocabulary.finish else ()
    if both := sorted(set(vocabulary.emits).intersection(finished)):
        raise ValueError(f"`finish` cannot emit {names(both)}, which the checks have judged")
    fields = sorted(declared_fields(schema))
    for field in (*vocabulary.unique, *vocabulary.clamp):
        require_known("field", field, fields, "vocabulary")
    for field, (low, high) in vocabulary.clamp.items():
        if not -math.inf < low <= high < math.inf:  # a journal cannot hold infinity
            raise ValueError(f"`vocabulary.clamp` of `{field}` must be `[low, high]`, both finite")
    for index, reference in enumerate(vocabulary.references):
        _check_reference(reference, fields, f"vocabulary.references[{index}]")
    for code in vocabulary.waivable:
        if not re.fullmatch(CODE, code):
            raise ValueError(f"the code `{code}` in `vocabulary.waivable` is not like `TOO_WIDE`")
        if code in _HIDING and vocabulary.references:
            raise ValueError(
                f"`{code}` cannot be waivable, since other findings wait on its repair"
            )
    if vocabulary.waivable and WAIVERS in schema.get("properties", [WAIVERS]):
        raise ValueError(f"with `waivable`, `output` has `properties`, and `{WAIVERS}` is added")


def check_needs(manifest: fmt.Manifest) -> None:
    """Raises `ValueError` for a requirement or an estimate that could never be met."""
    for module, package in manifest.requires.items():
        if not (re.fullmatch(_MODULE, module) and re.fullmatch(_PACKAGE, package)):
            raise ValueError('`requires` maps a module to its package, as `yaml = "pyyaml>=6"`')
    for script in manifest.programs:
        for axis, estimate in script.spends.items():
            if (cap := manifest.limits.axes.get(axis)) is None:
                raise ValueError(f"`{script.path}` spends `{axis}`, which `limits.axes` must cap")
            if estimate > cap:
                message = f"`{script.path}` spends {estimate:g} `{axis}`, over its cap of {cap:g}"
                raise ValueError(message)
    if manifest.subagents and "Delegate" not in manifest.tools:
        raise ValueError("`subagents` needs `Delegate` in `tools`")
    editing = sorted(fmt.EDITING_TOOLS.intersection(manifest.tools))
    if editing and any(entry.saves for entry in manifest.subagents):
        raise ValueError(
            f"an agent whose subagent `saves` cannot have {names(editing)}: "
            "it could write answers that no check has seen"
        )


def check_beside_workflow(manifest: fmt.Manifest) -> None:
    used = _used(manifest, ("vocabulary", "subagents", "approve_plan"))
    used += ["spends"] * any(script.spends for script in manifest.programs)
    if used:
        raise ValueError(f"a folder with `{fmt.WORKFLOW}` cannot have {names(used)}")


def check_subagent(manifest: fmt.Manifest, entry: fmt.Subagent) -> None:
    """A subagent of the folder hands back an answer, and does nothing else."""
    if manifest.output is None:
        raise ValueError("a subagent needs `output`, the schema of its answer")
    used = _used(manifest, ("vocabulary", "subagents", "approve_plan", "advise"))
    used += ["access"] * bool(manifest.access.hosts)
    used += [tool for tool in manifest.tools if tool not in _READERS]
    used += [tool.name for tool in manifest.script_tools if not tool.read_only]
    if used:
        raise ValueError(f"a subagent only reads and answers, so it cannot have {names(used)}")
    reading = (fmt.Command, fmt.FileExists, fmt.GroundedFile, fmt.Unchanged)
    reads_files = any(
        isinstance(check, reading) or (isinstance(check, fmt.Pattern) and check.path is not None)
        for check in manifest.checks
    )
    if entry.cache and (manifest.tools or manifest.script_tools or reads_files):
        raise ValueError("a cached subagent cannot read files, since they are not in its key")


def _used(manifest: fmt.Manifest, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if getattr(manifest, key)]


def _check_reference(rule: Reference, fields: list[str], where: str) -> None:
    if not rule.fields:
        raise ValueError(f"`{where}.field` is empty")
    for field in (*rule.fields, rule.to, rule.source or rule.to):
        require_known("field", field, fields, where)
    for end in filter(None, (rule.reach, rule.start)):
        require_known("field or name of `also`", end, [*rule.also, *fields], where)
    item = (rule.source or rule.to).rpartition(".")[0]
    is_linked = all(field.startswith(f"{item}." if item else "") for field in rule.fields)
    if (rule.acyclic or rule.reach or rule.start) and not is_linked:
        raise ValueError(f"`{where}` needs `source`: the field of the same item that a link leaves")
