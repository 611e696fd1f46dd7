"""The contract of an authored job: what is given, what is made, and the rules of right work."""

import json
import re
from collections.abc import Sequence
from typing import Literal, get_args

import msgspec
import tomli_w
from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.authored.asking import OBJECT, OPTIONAL_TEXT, TEXT, ask, fenced, quote_case
from seatrial.builder.authored.paths import is_one_file, matching, path_faults
from seatrial.builder.shapes import Schema, one_of, record, several
from seatrial.core.fields import declared_fields
from seatrial.core.messages import Json
from seatrial.core.text import names, shorten
from seatrial.folder import format as fmt
from seatrial.folder.coherence import check_vocabulary
from seatrial.folder.file_formats import format_of
from seatrial.folder.schema import compile_schema, subschemas

Kind = Literal["answer", "files", "vocabulary"]

CHECK_SCRIPT = f"{fmt.CHECKS}/check.py"
COMPILER = f"{fmt.CHECKS}/compile.py"
SCRIPT_TIMEOUT_S = 120
SHOWN_CASES = 2  # to the authors of the contract and the checker; the others test the checker
MOST_RULES = 10  # each needs a known-wrong answer, and all must fit the declaration's one screen

_FILE_TOOLS = ("Bash", "Edit", "Glob", "Grep", "List", "Read", "Write")
_NAME = "^[a-z][a-z0-9]*(-[a-z0-9]+){0,4}$"
_LONGEST_NAME = 40


class Place(Struct, frozen=True):
    """A file or a glob. One that is `required` exists after all right work."""

    path: str
    holds: str
    required: bool = False
    judged: bool = True


class Grounding(Struct, frozen=True):
    field: str
    match: fmt.Match


class PlannedTool(Struct, frozen=True):
    name: str
    purpose: str


class Contract(Struct, frozen=True, kw_only=True):
    """`input` describes the text that each run is given. A file job may need none."""

    kind: Kind
    sentence: str
    name: str
    input: str | None
    reads: tuple[Place, ...] = ()
    writes: tuple[Place, ...] = ()
    schema: dict[str, Json] | None = None
    grounded: tuple[Grounding, ...] = ()
    blind_spots: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    tools: tuple[PlannedTool, ...] = ()
    rules: tuple[str, ...]
    unjudged: tuple[str, ...]
    assumptions: tuple[str, ...]
    left_out: tuple[str, ...]

    @property
    def written(self) -> list[str]:
        return [place.path for place in self.writes]

    def ready_made(self) -> fmt.Manifest:
        """The agent with the checks that need no script."""
        checks: list[fmt.Check] = [fmt.Grounded(each.field, each.match) for each in self.grounded]
        checks += [
            fmt.FileExists(place.path, format_of(place.path))
            for place in self.writes
            if place.required and is_one_file(place.path)
        ]
        checks += [fmt.Unchanged(place.path) for place in self.reads]
        checks += [fmt.Command(command) for command in self.commands]
        # Existing tests are protected wherever a check runs code, but here they are the work.
        tests = (
            path for path in self.written if re.search(r"(?<![a-z])(test|spec)s?\b|test_", path)
        )
        return fmt.Manifest(
            format=fmt.FOLDER_FORMAT,
            name=self.name,
            purpose=self.sentence,
            tools=_FILE_TOOLS if self.kind == "files" else (),
            unprotect=tuple(tests) if self.kind == "files" else (),
            blind_spots=(*self.blind_spots, *(p.path for p in self.writes if not p.judged)),
            output=self.schema,
            checks=tuple(checks),
        )

    def manifest(self) -> fmt.Manifest:
        manifest = self.ready_made()
        script = (fmt.Script(CHECK_SCRIPT, SCRIPT_TIMEOUT_S),) * bool(self.rules)
        manifest = replace(manifest, checks=(*manifest.checks, *script))
        if self.kind != "vocabulary":
            return manifest
        emits = tuple(self.written)
        compiled = fmt.Vocabulary(compiler=COMPILER, emits=emits, timeout=SCRIPT_TIMEOUT_S)
        return replace(manifest, vocabulary=compiled)

    def terms(self, *, with_schema: bool = True) -> str:
        """What the agent is held to, in the same words for every reader."""
        made = "A compiler turns the answer into" if self.kind == "vocabulary" else "Files to write"
        grounded = (f"`{each.field}` (as {each.match})" for each in self.grounded)
        schema = fenced(json.dumps(self.schema)) if self.schema else ""
        sections = {
            "Each run's input": self.input or "",
            "Files to read, which must stay as they are": _places(self.reads),
            "The answer's JSON Schema": schema * with_schema,
            made: _places(self.writes),
            "Values that must occur in the input": _listed(*grounded),
            "Commands that must pass": _listed(*(f"`{each}`" for each in self.commands)),
            "Rules": "\n".join(f"{number}. {rule}" for number, rule in enumerate(self.rules, 1)),
            "Wanted too, though no check can tell": _listed(*self.unjudged),
            "Assumptions": _listed(*self.assumptions),
        }
        return "\n\n".join(f"{title}:\n{body}" for title, body in sections.items() if body)

    def brief(self) -> str:
        return f"# The job\n\n{self.sentence}\n\n# The contract\n\n{self.terms()}"


async def ask_contract(
    kind: Kind, sentence: str, examples: Sequence[fmt.Case], workspace: str, asker: Asker
) -> Contract:
    """`workspace` describes the user's own, if the job has one."""

    def contract_of(reply: Json) -> Contract:
        return msgspec.convert(reply | {"kind": kind, "sentence": sentence}, Contract)

    def lint(reply: Json) -> list[str]:
        contract = contract_of(reply)
        return _faults(contract) or _misfits(contract, examples)

    parts = [f"# The job\n\n{sentence}", workspace]
    if examples:
        parts.append(
            f"# The user's own examples, {len(examples)} in all, which the contract must fit"
        )
        parts += [
            quote_case(f"Example {number}", case, sentence)
            for number, case in enumerate(examples[:SHOWN_CASES], 1)
        ]
    return contract_of(await ask(asker, "contract", kind, parts, _schema(kind), lint))


def _schema(kind: Kind) -> Schema:
    notes, place, flag = several(TEXT, 0, 8), {"path": TEXT, "holds": TEXT}, {"type": "boolean"}
    tool = record(
        {"name": {"type": "string", "pattern": "^[a-z][a-z0-9_]{1,39}$"}, "purpose": TEXT}
    )
    grounding = record({"field": TEXT, "match": one_of(get_args(fmt.Match))})
    specific: dict[Kind, dict[str, Schema]] = {
        "files": {
            "input": OPTIONAL_TEXT,
            "reads": several(record(place), 0, 8),
            "writes": several(record(place | {"required": flag, "judged": flag}), 1, 8),
            "commands": several(TEXT, 0, 3),
            "tools": several(tool, 0, 3),
        },
        "answer": {
            "input": TEXT,
            "schema": OBJECT,
            "grounded": several(grounding, 0, 20),
            "blind_spots": several(TEXT, 0, 20),
        },
        "vocabulary": {"input": TEXT, "schema": OBJECT, "writes": several(record(place), 1, 8)},
    }
    return record(
        {
            "name": {"type": "string", "pattern": _NAME},
            **specific[kind],
            "rules": several(TEXT, 0 if kind == "files" else 1, MOST_RULES),
            **dict.fromkeys(("unjudged", "assumptions", "left_out"), notes),
        }
    )


def _faults(contract: Contract) -> list[str]:
    read, written = [place.path for place in contract.reads], contract.written
    if faults := path_faults([*read, *written], patterns=True):
        return faults
    if len(contract.name) > _LONGEST_NAME:
        faults.append(f"`name` is longer than {_LONGEST_NAME} characters")
    if both := [*matching(read, written), *matching(written, read)]:
        faults.append(
            f"{names(both)} is under `reads` and `writes`; what may change is `writes` only"
        )
    if contract.writes and not any(place.judged for place in contract.writes):
        faults.append("no file is `judged`, so nothing could tell right work from wrong")
    if not (contract.rules or contract.commands):
        faults.append("there is no rule and no command, so nothing could judge the work")
    for what, listed in (("path", [*read, *written]), ("tool", [t.name for t in contract.tools])):
        if len(set(listed)) < len(listed):
            faults.append(f"a {what} is listed twice")
    if len(set(contract.commands)) < len(contract.commands):
        faults.append("a command is listed twice")
    return faults if contract.schema is None else faults + _schema_faults(contract, contract.schema)


def _schema_faults(contract: Contract, schema: dict[str, Json]) -> list[str]:
    try:
        compile_schema(schema, "schema")
        if vocabulary := contract.manifest().vocabulary:
            check_vocabulary(vocabulary, schema, ())
    except ValueError as error:
        return [str(error)]
    if schema.get("type") != "object" or not schema.get("properties"):
        return ["`schema` must be an object with `properties`"]
    if any(key.startswith("$") for _, part in subschemas(schema) for key in part):
        return [
            "`schema` must be written out, without `$ref` or any other key that starts with `$`"
        ]
    if faults := null_faults(schema, "schema"):
        return faults
    fields = declared_fields(schema)
    named = [*(each.field for each in contract.grounded), *contract.blind_spots]
    faults = [
        f"`{field}` is no field of the schema, which has {names(sorted(fields), 40)}"
        for field in named
        if field not in fields
    ]
    values = {f for f in fields if not any(other.startswith(f"{f}.") for other in fields)}
    if values <= set(contract.blind_spots):
        faults.append("every field is a blind spot, so nothing could tell right work from wrong")
    return faults


def null_faults(schema: Json, name: str) -> list[str]:
    """A schema is stored as TOML, which has no null."""
    try:
        tomli_w.dumps(schema)
    except TypeError:
        return [f'`{name}` cannot hold a bare null; allow one with {{"type": "null"}} in `anyOf`']
    return []


def _misfits(contract: Contract, examples: Sequence[fmt.Case]) -> list[str]:
    """The user's examples outrank the contract."""
    validator = compile_schema(contract.schema) if contract.schema else None
    faults = []
    for case in examples:
        if validator and (error := next(validator.iter_errors(case.reference.output), None)):
            faults.append(f"the schema refuses an example's answer: {shorten(error.message, 200)}")
        if contract.kind == "files" and (stray := strays(contract, case)):
            faults.append(f"an example changes {names(stray)}, which `writes` does not cover")
    return list(dict.fromkeys(faults))


def strays(contract: Contract, case: fmt.Case) -> list[str]:
    """The files that a case's right work changes, though the contract does not let it."""
    changed = [path for path, text in case.reference.files.items() if text != case.files.get(path)]
    return sorted(set(changed) - set(matching(contract.written, changed)))


def _places(places: Sequence[Place]) -> str:
    return _listed(*(f"`{place.path}`: {place.holds}" for place in places))


def _listed(*items: str) -> str:
    return "\n".join(f"- {item}" for item in items)
