"""Go: go.mod."""

import posixpath
import re

from seatrial.audit.scaffold.facts import Entry, Part
from seatrial.audit.scaffold.markup import code
from seatrial.audit.scaffold.tree import Folder

MANIFESTS = ("go.mod",)


def read(folder: Folder, manifest: str) -> Part | None:
    text = folder.text(manifest)
    if not (module := re.search(r'(?m)^[ \t]*module[ \t]+"?([^\s"]+)', text)):
        folder.tree.gaps.append(f"{code(folder.full(manifest))} names no module.")
        return None
    name = re.sub(r"/v\d+$", "", module[1]).rpartition("/")[2]
    recipes = [
        folder.recipe("set_up", "go mod download", manifest, "go"),
        folder.recipe("build", "go build ./...", manifest, "go build"),
        folder.recipe("format", "go fmt ./...", manifest, "go fmt"),
        folder.recipe("type_check", "go vet ./...", manifest, "go vet"),
    ]
    if folder.matching(r".*_test\.go"):
        recipes.append(folder.recipe("test", "go test ./...", manifest, "go test"))
    if files := folder.matching(r"\.golangci\.(ya?ml|toml|json)"):
        recipes.append(folder.recipe("lint", "golangci-lint run", files[0], "golangci-lint"))
    entries = [
        Entry("program", posixpath.basename(posixpath.dirname(file)) or name, folder.full(file))
        for file in folder.matching(r"(cmd/[^/]+/)?main\.go")
        if re.search(r"(?m)^package main\b", folder.text(file))
    ]
    if folder.matching(r"[^/]+\.go") and not folder.first("main.go"):
        entries.append(Entry("library", module[1], folder.full("") or "./"))
    version = re.search(r"(?m)^[ \t]*go[ \t]+(\d\S*)", text)
    return Part(
        manifest=folder.full(manifest),
        manager="go",
        name=name,
        requires=f"Go >={version[1]}" if version else "",
        recipes=tuple(recipes),
        entries=tuple(entries),
    )
