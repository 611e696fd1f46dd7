"""Rust: Cargo.toml."""

import posixpath
from collections.abc import Iterator

from seatrial.audit.scaffold.facts import Entry, Part
from seatrial.audit.scaffold.tree import Folder, Node

MANIFESTS = ("Cargo.toml",)


def read(folder: Folder, manifest: str) -> Part | None:
    cargo = folder.data(manifest)
    if not (cargo["package"] or cargo["workspace"]):
        return None
    every = " --workspace" * bool(cargo["workspace.members"].texts)
    recipes = [
        folder.recipe("set_up", "cargo fetch", manifest, "cargo"),
        folder.recipe("build", f"cargo build{every}", manifest, "cargo build"),
        folder.recipe("test", f"cargo test{every}", manifest, "cargo test"),
        folder.recipe("type_check", f"cargo check{every}", manifest, "cargo check"),
    ]
    # These two are optional parts of the toolchain, and not every project keeps to them.
    lints = cargo["lints.clippy"] or cargo["workspace.lints.clippy"]
    if (file := folder.first("clippy.toml", ".clippy.toml")) or lints or folder.automates("clippy"):
        command = f"cargo clippy{every} --all-targets"
        recipes.append(folder.recipe("lint", command, file or manifest, "cargo clippy"))
    if (file := folder.first("rustfmt.toml", ".rustfmt.toml")) or folder.automates(
        "(cargo |rust)fmt"
    ):
        recipes.append(folder.recipe("format", "cargo fmt --all", file or manifest, "cargo fmt"))

    def said(key: str) -> str:
        return cargo[f"package.{key}"].text or cargo[f"workspace.package.{key}"].text

    return Part(
        manifest=folder.full(manifest),
        manager="cargo",
        name=said("name"),
        purpose=said("description"),
        requires=said("rust-version") and f"Rust >={said('rust-version')}",
        recipes=tuple(recipes),
        entries=tuple(_entries(folder, cargo, said("name"))),
        members=tuple(cargo["workspace.members"].texts),
    )


def _entries(folder: Folder, cargo: Node, name: str) -> Iterator[Entry]:
    programs = {"src/main.rs": name}
    for file in folder.matching(r"src/bin/[^/]+\.rs"):
        programs[file] = posixpath.basename(file).removesuffix(".rs")
    for declared in cargo["bin"].items:
        program = declared["name"].text
        usual = folder.first(f"src/bin/{program}.rs", f"src/bin/{program}/main.rs", "src/main.rs")
        programs[declared["path"].text or usual] = program
    for file, program in programs.items():
        if program and folder.first(file):
            yield Entry("program", program, folder.full(file))
    if name and (file := folder.first(cargo["lib.path"].text or "src/lib.rs")):
        yield Entry("library", cargo["lib.name"].text or name.replace("-", "_"), folder.full(file))
