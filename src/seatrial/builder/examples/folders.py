"""Examples from a folder, in the layouts that people keep them in."""

import re
from collections.abc import Iterator
from pathlib import Path

from seatrial.builder.examples.columns import INPUT
from seatrial.builder.examples.example import Example, Faults, Refused, require_few
from seatrial.builder.examples.rows import flattened
from seatrial.builder.files.contract import paths_in
from seatrial.core import strict_json
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.folder.load import check_case
from seatrial.folder.records import to_record
from seatrial.folder.text import MAX_FILE_BYTES, read_text
from seatrial.tables import column_key
from seatrial.workspace.ignore import is_secret

MAX_CASE_FILES = 200  # a case is a small workspace, and must fit in one case file

_BEFORE = ("before", "input", "inputs", "in", "given", "prompt", "task", "question")
_AFTER = ("after", "expected", "output", "outputs", "out", "answer", "reference", "golden")
_SIDE = "|".join((*_BEFORE, *_AFTER))
_MARKED = re.compile(rf"(?:^|[._ -])(?:expected[._ -])?({_SIDE})(?=$|[._ -]|\d)", re.IGNORECASE)
_TASKS = ("task.txt", "task.md", "prompt.txt", "prompt.md")
_CLUTTER = re.compile(r"__pycache__|__MACOSX|node_modules|Thumbs\.db|desktop\.ini|\.DS_Store|\.git")
_LAYOUTS = (
    "case files; pairs such as `01.txt` and `01.expected.json`; a subfolder for each label; "
    "or a subfolder for each case, with `before/` and `after/`"
)

Found = Example | tuple[str, fmt.Case]
"""An example of an answer job, or a case of a file job with its origin."""


def read_folder(path: Path, sentence: str) -> list[Found]:
    if (path / fmt.MANIFEST).is_file() and (path / fmt.CASES).is_dir():
        path = path / fmt.CASES
    reader = _Reader(sentence)
    found = []
    for each in reader.walk(path):
        found.append(each)
        require_few(len(found), path)
    reader.faults.require_none()
    return found


class _Reader:
    def __init__(self, sentence: str) -> None:
        self._sentence = sentence
        self.faults = Faults()

    def walk(self, top: Path) -> Iterator[Found]:
        files, folders = _entries(top)
        if sides := _sides(folders):
            if sides[0].name == "before" or _holds_named(sides[0], self._sentence):
                yield from self._trees(top, *sides)
            else:
                yield from self._pairs([f for side in sides for f in _entries(side)[0]], sides)
        elif files and folders:
            both = f"files ({names(f.name for f in files[:3])}) and subfolders"
            raise Refused(f"`{top}` has both {both}; it may hold {_LAYOUTS}")
        elif folders:
            for folder in folders:
                yield from self._subfolder(folder)
        elif all(file.suffix.lower() == ".json" and not _side(file) for file in files):
            for file in files:
                yield from self._case_file(file)
        elif len(files) == 1 and files[0].suffix.lower() in (".csv", ".tsv", ".jsonl"):
            raise Refused(f"`{top}` holds one table; give that", (), ("--examples", str(files[0])))
        else:
            yield from self._pairs(files)

    def _subfolder(self, folder: Path) -> Iterator[Found]:
        files, folders = _entries(folder)
        if sides := _sides(folders):
            yield from self._trees(folder, *sides)
        elif folders:
            self.faults.add(f"`{folder}`", "it has subfolders, but not `before/` and `after/`")
        elif len(files) == 2 and sorted(map(_side, files)) == ["after", "before"]:
            yield from self._pair(*sorted(files, key=_side, reverse=True))
        elif named := paths_in(self._sentence):
            after = [file for file in files if file.name == named[-1]]
            before = [file for file in files if file not in after]
            if before and after:
                yield from self._files(folder, {f.name: f for f in before}, {named[-1]: after[0]})
            else:
                self.faults.add(f"`{folder}`", f"it needs `{named[-1]}` and its input")
        else:
            for file in files:
                if (text := self._text(file)) is not None:
                    yield Example(f"`{file}`", {INPUT: text, "label": folder.name})

    def _pairs(self, files: list[Path], sides: tuple[Path, Path] | None = None) -> Iterator[Found]:
        groups: dict[str, list[Path]] = {}
        for file in files:
            name = file.stem if sides else _MARKED.sub("", file.name, 1)
            stem = name if sides or _MARKED.fullmatch(file.suffix) else Path(name).stem
            groups.setdefault(stem.strip("._ -").casefold(), []).append(file)
        for group in groups.values():
            ranked = group if sides else sorted(group, key=self._rank)
            if len(group) != 2 or (sides and group[0].parent == group[1].parent):
                fault = "it has no partner" if len(group) == 1 else "several files have its name"
                self.faults.add(f"`{group[0]}`", f"{fault}; a folder may hold {_LAYOUTS}")
            elif not sides and self._rank(ranked[0]) == self._rank(ranked[1]):
                fix = f"put `.expected` in the name of it or of `{group[1].name}`"
                self.faults.add(f"`{group[0]}`", f"it could be the input or the answer; {fix}")
            else:
                yield from self._pair(*ranked)

    def _rank(self, file: Path) -> tuple[int, bool]:
        """Inputs sort first: by a word in the name, then by the suffix that an answer has."""
        answer = Path((paths_in(self._sentence) or ["answer.json"])[-1]).suffix
        return {"before": 0, "": 1, "after": 2}[_side(file)], file.suffix.lower() == answer

    def _pair(self, given: Path, expected: Path) -> Iterator[Found]:
        """In a job on files, they stand for the first and the last file of the sentence."""
        if named := paths_in(self._sentence):
            if len(named) > 2:
                fix = "give each case a subfolder with `before/` and `after/`"
                raise Refused(f"the sentence names more files than a pair has; {fix}")
            yield from self._files(given, {named[0]: given}, {named[-1]: expected})
            return
        text, answer = self._text(given), self._text(expected)
        if text is None or answer is None:
            return
        try:
            is_json = expected.suffix.lower() == ".json"
            value = strict_json.parse(answer) if is_json else answer.strip()
            yield Example(f"`{expected}`", flattened({INPUT: text, "answer": value}))
        except ValueError as error:
            self.faults.add(f"`{expected}`", str(error))

    def _trees(self, folder: Path, before: Path, after: Path) -> Iterator[Found]:
        task = next((self._text(folder / n) for n in _TASKS if (folder / n).is_file()), None)
        yield from self._files(folder, _tree(before), _tree(after), task)

    def _files(
        self, place: Path, before: dict[str, Path], after: dict[str, Path], task: str | None = None
    ) -> Iterator[Found]:
        """`after` is all that is left if it repeats a file unchanged, and otherwise the changes."""
        start = {name: self._text(file) or "" for name, file in before.items()}
        end = {name: self._text(file) or "" for name, file in after.items()}
        changes: dict[str, str | None] = {n: t for n, t in end.items() if t != start.get(n)}
        if len(changes) < len(end):
            changes |= dict.fromkeys(name for name in start if name not in end)
        if not changes:
            self.faults.add(f"`{place}`", "its files are the same before and after")
            return
        task = (task or "").strip() or self._sentence
        yield f"`{place}`", fmt.Case(input=task, files=start, reference=fmt.Work(files=changes))

    def _case_file(self, file: Path) -> Iterator[Found]:
        if (text := self._text(file)) is None:
            return
        try:
            value = strict_json.parse(text)
            if not isinstance(value, dict):
                raise ValueError("it is not one JSON object; give a file of rows by its own name")
            reference = value.get("reference")
            if not (isinstance(reference, dict) and reference.keys() & {"output", "files"}):
                yield Example(f"`{file}`", flattened({column_key(k): v for k, v in value.items()}))
                return
            check_case(case := to_record(value, fmt.Case))
            if case.files or case.reference.files:
                yield f"`{file}`", case
            else:
                cells = flattened({INPUT: case.input, "answer": case.reference.output})
                yield Example(f"`{file}`", cells, case)
        except ValueError as error:
            self.faults.add(f"`{file}`", str(error))

    def _text(self, file: Path) -> str | None:
        try:
            if not file.is_file():
                raise ValueError("it is not a regular file")
            if "\0" in (text := read_text(file)):
                raise ValueError("it is not text")
            file.name.encode()
            return text
        except (ValueError, OSError) as error:
            self.faults.add(f"`{file}`", str(getattr(error, "strerror", None) or error))
            return None


def _entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its files and its subfolders, with 2 before 10, and without what is no example."""
    kept = [
        each
        for each in folder.iterdir()
        if not (each.name.startswith(".") or _CLUTTER.fullmatch(each.name))
        if each.is_dir() or each.stem.casefold() not in ("readme", "license")
    ]
    kept.sort(key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(20), each.name.casefold()))
    return [each for each in kept if not each.is_dir()], [each for each in kept if each.is_dir()]


def _side(file: Path) -> str:
    marked = _MARKED.search(file.name)
    return "" if not marked else "before" if marked[1].casefold() in _BEFORE else "after"


def _sides(folders: list[Path]) -> tuple[Path, Path] | None:
    """Labels may be called `question` and `answer`, so those two name no sides here."""
    by_name = {folder.name.casefold(): folder for folder in folders}
    before = [by_name[name] for name in _BEFORE[:5] if name in by_name]
    after = [by_name[name] for name in _AFTER if name in by_name]
    return (before[0], after[0]) if len(folders) == 2 and before and after else None


def _holds_named(folder: Path, sentence: str) -> bool:
    return any((folder / path).exists() for path in paths_in(sentence))


def _tree(top: Path) -> dict[str, Path]:
    """A link is refused, since what it points at would be copied into a folder to be shared."""
    found: dict[str, Path] = {}
    size, waiting = 0, [top]
    while waiting:
        for each in sorted(waiting.pop().iterdir()):
            if _CLUTTER.fullmatch(each.name) or each.name in (".venv", ".pytest_cache"):
                continue
            if is_secret(each.name):
                continue
            if each.is_symlink():
                raise Refused(f"`{each}` is a link; put the file itself there")
            if each.is_dir():
                waiting.append(each)
                continue
            found[each.relative_to(top).as_posix()] = each
            size += each.stat().st_size
            if len(found) > MAX_CASE_FILES or size > MAX_FILE_BYTES:
                most = f"{MAX_CASE_FILES} files or {MAX_FILE_BYTES:,} bytes"
                raise Refused(f"`{top}` holds more than {most}; a case must be small")
    return found
