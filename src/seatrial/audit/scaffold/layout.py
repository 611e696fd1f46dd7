"""What the names of the files and the README tell: languages, folders and a purpose."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from markdown_it import MarkdownIt

from seatrial.audit.scaffold.facts import Place
from seatrial.audit.scaffold.markup import listed
from seatrial.audit.scaffold.tree import Folder, Tree

_SUFFIXES = {
    "Python": "py pyi pyx", "JavaScript": "js jsx mjs cjs", "TypeScript": "ts tsx mts cts",
    "Rust": "rs", "Go": "go", "C": "c", "C++": "cc cpp cxx hpp", "C#": "cs", "Java": "java",
    "Kotlin": "kt", "Swift": "swift", "Ruby": "rb", "PHP": "php", "Elixir": "ex exs",
    "Scala": "scala", "Haskell": "hs", "Lua": "lua", "Zig": "zig", "Dart": "dart", "Vue": "vue",
    "Svelte": "svelte", "Shell": "sh bash", "SQL": "sql",
}  # fmt: skip
_LANGUAGES = {f".{suffix}": name for name, each in _SUFFIXES.items() for suffix in each.split()}
_MINOR = 0.1  # the share of source files below which a language is not named
_ROLES = {
    "tests": "tests", "test": "tests", "__tests__": "tests", "testing": "tests",
    "e2e": "end-to-end tests", "testdata": "data for tests", "fixtures": "data for tests",
    "docs": "documentation", "doc": "documentation", "examples": "examples", "example": "examples",
    "benchmarks": "benchmarks", "benches": "benchmarks", "bench": "benchmarks",
    "scripts": "scripts", "migrations": "database migrations", "fuzz": "fuzzing",
    "typings": "type declarations",
}  # fmt: skip
ASIDE = frozenset(_ROLES) | {"templates", "samples", "demo"}
"""A manifest below one of these is no part of the product."""
_HOLDERS = ("src", "packages", "crates", "apps", "cmd", "services", "libs")
_MAX_PLACES = 24
_README_CHARACTERS = 20_000  # parsing Markdown is slow, and the purpose stands at the top


def languages(files: Iterable[str]) -> list[str]:
    """The commonest first."""
    names = (_LANGUAGES.get(posixpath.splitext(file)[1]) for file in files if ".d." not in file)
    counts = Counter(filter(None, names))
    return [name for name, count in counts.most_common(4) if count >= _MINOR * counts.total()]


def places(tree: Tree, purposes: dict[str, str]) -> list[Place]:
    """The folders at the top, or in one that only holds packages. `purposes` is by folder."""
    held = defaultdict[str, list[str]](list)
    loose = {posixpath.dirname(file) for file in tree.files if languages([file])}
    for file in tree.files:
        *folders, _ = file.split("/")
        if folders and not file.startswith("."):
            deeper = folders[0] in _HOLDERS and folders[0] not in loose
            held["/".join(folders[: 1 + deeper])].append(file)
    found = []
    for folder, files in held.items():
        written = listed(languages(files))
        holds = purposes.get(folder) or _ROLES.get(folder) or (written and f"{written} source")
        found += [Place(f"{folder}/", holds)] if holds else []
    found.sort(key=lambda place: place.path.count("/"))
    return sorted(found[:_MAX_PLACES], key=lambda place: place.path)


def readme_purpose(top: Folder) -> str:
    """The first paragraph of prose before any second heading, without its markup."""
    file = next(iter(top.matching(r"(?i)readme(\.md|\.markdown)?")), "")
    tokens = MarkdownIt().parse(top.text(file)[:_README_CHARACTERS])
    headings = 0
    for opening, inline in pairwise(tokens):
        if (headings := headings + (opening.type == "heading_open")) > 1:
            break
        if opening.type != "paragraph_open" or opening.level > 1 or opening.hidden:
            continue
        words, unlinked, depth = "", "", 0
        for token in inline.children or ():
            depth += (token.type == "link_open") - (token.type == "link_close")
            piece = token.content if token.type in ("text", "code_inline") else ""
            words += " " if token.type.endswith("break") else piece
            unlinked += "" if depth else piece
        if sum(word[0].isalpha() for word in unlinked.split()) >= 3 and not words.startswith("[!"):
            return words.strip()
    return ""
