"""JavaScript and TypeScript: package.json."""

from collections.abc import Iterator

from seatrial.audit.scaffold.facts import TASK_NAMES, Entry, Part, Recipe, Task
from seatrial.audit.scaffold.tree import Folder, Node

MANIFESTS = ("package.json",)

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_OF_A_PROJECT = ("name", "scripts", "dependencies", "devDependencies", "workspaces")
_EXECUTE = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}
# For a task without a script: the dependency, the file that configures it, and its command.
_TOOLS: tuple[tuple[Task, str, str, str], ...] = (
    ("test", "vitest", r"vitest\.config\.\w+", "vitest run"),
    ("test", "jest", r"jest\.config\.\w+", "jest"),
    ("lint", "eslint", r"eslint\.config\.\w+|\.eslintrc(\.\w+)?", "eslint ."),
    ("lint", "@biomejs/biome", r"biome\.jsonc?", "biome lint ."),
    ("lint", "xo", r"package\.json", "xo"),
    ("format", "prettier", r"prettier\.config\.\w+|\.prettierrc(\.\w+)?", "prettier --write ."),
    ("format", "@biomejs/biome", r"biome\.jsonc?", "biome format --write ."),
    ("type_check", "typescript", r"tsconfig\.json", "tsc --noEmit"),
)


def read(folder: Folder, manifest: str) -> Part | None:
    if not (package := folder.data(manifest)):
        return None
    if folder.path and not any(package[key] for key in _OF_A_PROJECT):
        return None  # it only tells Node.js how to load the files beside it
    lock, declared = folder.first(*_LOCKS), package["packageManager"].text.partition("@")[0]
    manager = declared if declared in _EXECUTE else _LOCKS.get(lock, folder.manager or "npm")
    install = "npm ci" if manager == "npm" == _LOCKS.get(lock) else f"{manager} install"
    evidence = lock if _LOCKS.get(lock) == manager else manifest
    members = package["workspaces"].texts or package["workspaces.packages"].texts
    version = package["engines.node"].text
    return Part(
        manifest=folder.full(manifest),
        manager=manager,
        name=package["name"].text,
        purpose=package["description"].text,
        requires=version and f"Node.js {version}",
        recipes=(folder.recipe("set_up", install, evidence), *_recipes(folder, package, manager)),
        entries=tuple(_entries(folder, package)),
        members=tuple(members or folder.data("pnpm-workspace.yaml")["packages"].texts),
    )


def _recipes(folder: Folder, package: Node, manager: str) -> Iterator[Recipe]:
    scripts = {name: script.text for name, script in package["scripts"].table.items()}
    real = {name for name, body in scripts.items() if body and "no test specified" not in body}
    installed = package["devDependencies"].table | package["dependencies"].table
    for task, names in TASK_NAMES.items():
        if task == "set_up":
            continue  # a script called `install` is a hook
        if name := next((name for name in names if name in real), None):
            short = name in ("test", "start") and manager != "bun"  # `bun test` is bun's own
            command = f"{manager} {name}" if short else f"{manager} run {name}"
            yield folder.recipe(task, command, "package.json")
            continue
        for of, dependency, pattern, command in _TOOLS:
            if of == task and dependency in installed and (files := folder.matching(pattern)):
                mark = command.removesuffix(" .")
                yield folder.recipe(task, f"{_EXECUTE[manager]} {command}", files[0], mark)


def _entries(folder: Folder, package: Node) -> Iterator[Entry]:
    name = package["name"].text
    programs = package["bin"].table or {name.rpartition("/")[2]: package["bin"]}
    for program, file in programs.items():
        if program and file.text:
            yield Entry("program", program, folder.full(file.text.removeprefix("./")))
    exported = package["exports"].table.get(".", package["exports"])
    mains = (exported, exported["import"], exported["default"], package["main"])
    main = next((each.text for each in mains if each.text), folder.first("index.js"))
    main = main.removeprefix("./")
    if name and (source := folder.first(main, f"{main}.js", "src/index.ts", "src/index.js")):
        yield Entry("library", name, folder.full(source))
