"""Read an agent folder, and refuse one that does not hold together."""

import os
import re
import shlex
import stat
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import get_args

from seatrial.core import strict_json
from seatrial.core.fields import WHOLE, declared_fields
from seatrial.core.problem import SeatrialError
from seatrial.folder import coherence
from seatrial.folder import format as fmt
from seatrial.folder.records import require_known, require_relative, to_record
from seatrial.folder.schema import compile_schema
from seatrial.folder.text import read_text
from seatrial.paths import real_path


def load_folder(path: Path, *, with_cases: bool = False) -> fmt.Folder:
    """A run does not need `cases/`, so a fault there does not stop one."""
    if not (path / fmt.MANIFEST).is_file():
        raise SeatrialError(
            "NOT_FOUND",
            f"`{path}` is not an agent folder: it has no `{fmt.MANIFEST}`",
            hint="seatrial new --help",
            path=str(path),
        )
    with _blame(path, fmt.MANIFEST) as file:
        manifest = _parse_manifest(_text_of(file))
        check_manifest(manifest, path)
    with _blame(path, fmt.INSTRUCTIONS) as file:
        needless = has_workflow(path)
        instructions = "" if needless and not file.exists() else _text_of(file).strip()
        if not (instructions or needless):
            raise ValueError("it is empty")
    cases = {}
    for name in sorted(_case_names(path)) if with_cases else ():
        with _blame(path, f"{fmt.CASES}/{name}") as file:
            cases[file.stem] = _parse_case(file)
    return fmt.Folder(manifest=manifest, instructions=instructions, cases=cases)


def has_workflow(path: Path) -> bool:
    """Whether a state machine takes the place of the folder's free loop."""
    return os.path.lexists(path / fmt.WORKFLOW)


def require_free_loop(path: Path) -> None:
    """Running the instructions alone would pass over every step and approval of the workflow."""
    if has_workflow(path):
        message = f"`{path}` has a workflow, which only `run` and `Workflow.load` follow"
        hint = f"seatrial run {shlex.quote(str(path))} --help"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=hint)


def check_manifest(manifest: fmt.Manifest, folder: Path | None) -> None:
    """Raises `ValueError` for a check that names a field, file or script that cannot exist."""
    for index, name in enumerate(manifest.tools):
        if not re.fullmatch(fmt.SERVER_TOOLS, name):
            require_known("value", name, get_args(fmt.ToolName), f"tools[{index}]")
    if manifest.output is not None:
        compile_schema(manifest.output)
    fields = declared_fields(manifest.output) if manifest.output else {WHOLE}
    for index, check in enumerate(manifest.checks):
        where = f"checks[{index}]"
        for key in ("field", "left", "right"):
            if (field := getattr(check, key, None)) is not None:
                require_known("field", field, sorted(fields), where)
        for key in ("path", "source"):
            if (path := getattr(check, key, None)) is not None:
                require_relative(path)
        if isinstance(check, fmt.Pattern):
            _check_pattern(check, where)
        if isinstance(check, fmt.Script):
            _check_script(check.path, folder, fmt.CHECKS, where)
    taken = {*get_args(fmt.ToolName), "ReadResult"}
    for index, tool in enumerate(manifest.script_tools):
        _check_tool(tool, folder, taken, f"script_tools[{index}]")
        taken.add(tool.name)
    if vocabulary := manifest.vocabulary:
        coherence.check_vocabulary(vocabulary, manifest.output, manifest.tools)
        finish = [vocabulary.finish.path] if vocabulary.finish else []
        for path in (vocabulary.compiler, *finish):
            require_relative(path)
            _check_script(path, folder, fmt.CHECKS, "vocabulary")
    coherence.check_needs(manifest)
    if folder and has_workflow(folder):
        coherence.check_beside_workflow(manifest)
    _check_subagents(manifest.subagents, folder)


def load_subagent(parent: Path, entry: fmt.Subagent, *, with_cases: bool = False) -> fmt.Folder:
    folder = load_folder(path := parent / entry.path, with_cases=with_cases)
    require_free_loop(path)
    with _blame(path, fmt.MANIFEST):
        coherence.check_subagent(folder.manifest, entry)
    return folder


@contextmanager
def _blame(folder: Path, name: str) -> Iterator[Path]:
    file = folder / name
    try:
        yield file
    except (ValueError, RecursionError, OSError, SeatrialError) as error:
        reason = str(getattr(error, "strerror", None) or error)
        if isinstance(error, RecursionError):
            reason = "it is nested too deeply"
        raise SeatrialError(
            "INVALID_AGENT",
            f"`{file}`: {reason[0].lower()}{reason[1:]}",
            hint=f"seatrial check {shlex.quote(str(folder))}",
            path=str(file),
        ) from None


def _text_of(file: Path) -> str:
    if not stat.S_ISREG(file.stat().st_mode):  # a pipe would be waited on for ever
        raise ValueError("it is not a regular file")
    return read_text(file)


def _parse_manifest(text: str) -> fmt.Manifest:
    table = tomllib.loads(text)
    found = table.get("format", fmt.FOLDER_FORMAT)
    if type(found) is not int:
        quotes = ", without quotes" * isinstance(found, str)
        raise ValueError(f"`format` must be the number {fmt.FOLDER_FORMAT}{quotes}")
    if found != fmt.FOLDER_FORMAT:
        raise ValueError(f"it has format `{found}`; this version reads format {fmt.FOLDER_FORMAT}")
    return to_record(table, fmt.Manifest)


def _case_names(folder: Path) -> list[str]:
    """A folder that cannot be listed must not pass for one without cases."""
    with _blame(folder, fmt.CASES) as cases:
        names = os.listdir(cases) if os.path.lexists(cases) else []
    return [name for name in names if not name.startswith(".")]


def _parse_case(file: Path) -> fmt.Case:
    if file.suffix.lower() != ".json":
        raise ValueError("a case is a `.json` file")
    case = to_record(strict_json.parse(_text_of(file)), fmt.Case)
    check_case(case)
    return case


def check_case(case: fmt.Case) -> None:
    """Raises `ValueError` unless the case's files can all be written inside one folder."""
    trees = [(*case.files, *work.files) for work in (case.reference, *case.wrong)]
    for tree in (*trees, case.truth.files if case.truth else ()):
        paths = set(map(PurePosixPath, tree))
        for path in paths:
            require_relative(str(path))
            if not paths.isdisjoint(path.parents):
                raise ValueError(f"`{path}` lies under a path that is a file")


def _check_pattern(check: fmt.Pattern, where: str) -> None:
    if check.field and check.path:
        raise ValueError(f"`{where}` has both `field` and `path`")
    try:
        re.compile(check.regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"`{where}.regex` is not a regular expression: {error}") from None


def _check_tool(tool: fmt.ScriptTool, folder: Path | None, taken: set[str], where: str) -> None:
    if not re.fullmatch(fmt.TOOL_NAME, tool.name):
        raise ValueError(f"`{where}.name` must be up to 64 letters, digits, `_` and `-`")
    if tool.name in taken:
        raise ValueError(f"`{where}.name` is `{tool.name}`, which another tool has")
    require_relative(tool.path)
    _check_script(tool.path, folder, fmt.TOOLS, where)
    compile_schema(tool.input, f"{where}.input")
    compile_schema(tool.output or {}, f"{where}.output")
    if tool.input.get("type") != "object":
        raise ValueError(f'`{where}.input` must have `type = "object"`')


def _check_subagents(entries: tuple[fmt.Subagent, ...], folder: Path | None) -> None:
    taken = set()
    for index, entry in enumerate(entries):
        where = f"subagents[{index}]"
        for path in filter(None, (entry.path, entry.saves)):
            require_relative(path)
        if not folder or real_path(folder / entry.path).parent != real_path(folder) / fmt.AGENTS:
            raise ValueError(f"`{where}.path` must be a folder right under `{fmt.AGENTS}/`")
        if (name := load_subagent(folder, entry).manifest.name) in taken:
            raise ValueError(f"`{where}` is named `{name}`, as another subagent is")
        taken.add(name)


def _check_script(path: str, folder: Path | None, under: str, where: str) -> None:
    script = real_path(folder / path) if folder else None
    if not (folder and script and script.is_relative_to(real_path(folder) / under)):
        raise ValueError(f"the script `{path}` of `{where}` must lie under `{under}/`")
    if not script.is_file():
        raise ValueError(f"the script `{path}` of `{where}` does not exist")
