"""Which file a cited path means, and whether a mention cites a file at all."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from seatrial.audit.citations.document import Mention
from seatrial.audit.citations.lock import Anchor
from seatrial.audit.citations.trees import SECOND_HAND, Tree

# A path that resolves to nothing is a broken citation only if it ends as a source file does.
_ENDINGS = frozenset({
    "bash", "c", "cc", "cfg", "cjs", "clj", "cpp", "cs", "css", "dart", "erl", "ex", "exs",
    "go", "h", "hpp", "hs", "html", "ini", "java", "jl", "js", "json", "jsx", "kt", "lua", "md",
    "mjs", "ml", "php", "pl", "proto", "py", "pyi", "r", "rb", "rs", "rst", "scala", "scss",
    "sh", "sql", "svelte", "swift", "tf", "toml", "ts", "tsx", "txt", "vue", "xml", "yaml",
    "yml", "zig",
})  # fmt: skip
_BARE_NAMES = re.compile(r"[A-Z]\w*file|justfile|README|LICENSE|BUILD|CODEOWNERS|\.\w+")
_DOMAINS = frozenset({
    "ai", "app", "cc", "com", "dev", "in", "io", "local", "md", "ml", "net", "org", "pl", "py",
    "rs", "sh", "tf",
})  # fmt: skip
_PORTS = frozenset({22, 80, 443, 3000, 5000, 8000, 8080, 8443})


class Found(Struct, frozen=True):
    tree: Tree
    file: str


class Index:
    def __init__(self, trees: Sequence[Tree]) -> None:
        self._several = len(trees) > 1
        self._named = defaultdict[str, list[Found]](list)
        for tree in trees:
            for file in tree.files:
                self._named[posixpath.basename(file)].append(Found(tree, file))
        self._endings = _ENDINGS | ({_ending(name) for name in self._named} - _DOMAINS - {""})

    def label(self, found: Found) -> str:
        """A path that cites just this file."""
        return f"{found.tree.name}/{found.file}" if self._several else found.file

    def path_of(self, mention: Mention, document: str) -> str:
        path = mention.path
        if mention.quoted and " " in mention.quoted and self.candidates(mention.quoted):
            path = mention.quoted
        if path.startswith("../"):
            path = posixpath.join(posixpath.dirname(document), path)
        return posixpath.normpath(path.removeprefix(".../") or ".")

    def candidates(self, path: str, anchor: Anchor | None = None) -> list[Found]:
        """The file that it was anchored to, or else those at this path, or else those ending so."""
        named = self._named.get(posixpath.basename(path), [])
        anchored = anchor and (anchor.source, anchor.file)
        if same := [f for f in named if (f.tree.name, f.file) == anchored]:
            return same
        if direct := [f for f in named if f.file == path]:
            return direct
        return [f for f in named if f"{f.tree.name}/{f.file}" == path] or [
            f
            for f in named
            if f.file.endswith(f"/{path}")
            and SECOND_HAND.isdisjoint(f.file.removesuffix(path).split("/"))
        ]

    def is_citation(self, path: str, mention: Mention) -> bool:
        """Hosts with ports, images with tags, times and ratios have the same form."""
        if path.startswith(("/", "~", "$")) or "@" in posixpath.basename(path)[1:-1]:
            return bool(self.candidates(path))
        ending = _ending(path)
        if self.candidates(path):
            return bool(ending or "/" in path or _BARE_NAMES.fullmatch(path))
        if "/" not in path and ending in _DOMAINS and mention.start == mention.end in _PORTS:
            return False
        return ending in self._endings


def _ending(path: str) -> str:
    ending = posixpath.splitext(path)[1][1:].lower()
    return ending if ending[:1].isalpha() else ""
