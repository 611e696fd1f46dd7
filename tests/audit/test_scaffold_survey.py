"""What is read from a repository, and that nothing is stated without evidence."""

import json
import random
import subprocess

import pytest
from support.files import plant

from seatrial.audit.scaffold.plan import plan
from seatrial.audit.scaffold.survey import survey
from seatrial.audit.scaffold.tree import Tree

PIP = "python3 -m venv .venv && .venv/bin/pip install"
PYTHON = {"src/app/__init__.py": "", "tests/test_app.py": ""}
PROJECT = '[project]\nname = "app"\ndescription = "Café tools"\n'
WORKFLOW = """on: [push]
jobs:
  a:
    steps:
      - run: mvn -B verify
      - run: pytest ${{ matrix.flags }}
      - run: |
          cd elsewhere
          eslint .
      - run: shellcheck run.sh
        working-directory: tools
"""


def package(**fields):
    return json.dumps(fields, indent=1)


REPOSITORIES = {
    "pip takes the extra that brings the tools": (
        PYTHON
        | {
            "pyproject.toml": PROJECT + "[project.optional-dependencies]\n"
            'qa = ["pytest>=8"]\ndocs = ["sphinx"]\ndev = ["App[qa]", "Ruff", "mypy"]\n'
        },
        [
            f"{PIP} -e '.[dev]'",
            ".venv/bin/pytest",
            ".venv/bin/ruff check .",
            ".venv/bin/mypy src/app",
        ],
    ),
    "uv adds only groups that are no default": (
        PYTHON
        | {
            "uv.lock": "",
            "pyproject.toml": PROJECT + '[dependency-groups]\ndev = [{include-group = "t"}]\n'
            't = ["pytest"]\nstyle = ["ruff"]\n[tool.ruff.format]\n',
        },
        ["uv sync --group style", "uv run pytest", "uv run ruff check .", "uv run ruff format ."],
    ),
    "a table that outlived its tool": (
        PYTHON
        | {
            "pyproject.toml": '[tool.poetry]\nname = "app"\n[tool.isort]\n'
            '[tool.poetry.group.dev.dependencies]\nblack = "*"\n'
        },
        ["poetry install", "poetry run black ."],
    ),
    "setup.py and unittest": (
        {
            "setup.py": "raise SystemExit\nsetup(name='app', version=compute())",
            "setup.cfg": "[flake8]\nmax-line-length = 99%\n",
            "app/__init__.py": "",
            "tests/test_app.py": "class T(unittest.TestCase): ...",
        },
        [f"{PIP} -e .", ".venv/bin/python -m unittest discover -s tests", "flake8 app"],
    ),
    "requirements files": (
        PYTHON | {"requirements.txt": "flask\n", "requirements-dev.txt": "# tools\npytest==8\n"},
        [f"{PIP} -r requirements.txt -r requirements-dev.txt", ".venv/bin/pytest"],
    ),
    "pre-commit counts hooks, not words": (
        PYTHON
        | {
            "pyproject.toml": PROJECT + "[tool.ruff]\n[tool.mypy]\nfiles = ['src']\n",
            ".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff-format\n    exclude: mypy\n",
        },
        [
            f"{PIP} -e .",
            "pre-commit run --all-files",
            "pre-commit run ruff-format --all-files",
            ".venv/bin/mypy",
        ],
    ),
    "npm's placeholder is no test": (
        {
            "package.json": package(scripts={"test": 'echo "Error: no test specified" && exit 1'}),
            "package-lock.json": "{}",
            "esm/package.json": package(type="module"),
        },
        ["npm ci"],
    ),
    "bun test is not the script": (
        {
            "package.json": package(scripts={"test": "vitest"}, devDependencies={"typescript": ""}),
            "bun.lock": "",
            "tsconfig.json": "{}",
        },
        ["bun install", "bun run test", "bunx tsc --noEmit"],
    ),
    "members fill a workspace's gaps": (
        {
            "package.json": package(scripts={"lint": "eslint ."}),
            "pnpm-workspace.yaml": "packages:\n- packages/*\n",
            "packages/a/package.json": package(scripts={"test": "jest", "lint": "eslint ."}),
        },
        ["pnpm install", "(cd packages/a && pnpm test)", "pnpm run lint"],
    ),
    "cargo": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n',
            "crates/a/Cargo.toml": '[package]\nname = "a"\n',
            "rustfmt.toml": "",
        },
        [
            "cargo fetch",
            "cargo build --workspace",
            "cargo test --workspace",
            "cargo fmt --all",
            "cargo check --workspace",
        ],
    ),
    "make stands in for what it runs, in a mixed repository": (
        {
            "go.mod": "module example.com/app/v2\n\ngo 1.22\n",
            "a_test.go": "",
            "Makefile": "lint := no\nfmt: X = 1\ninstall:\n\tcp a /bin\ntest: unit\n\n"
            "unit:\n\tgo test -race ./...\ndefine T\ncheck:\nendef\n",
            "my web/package.json": package(scripts={"test": "jest"}),
            "examples/x/package.json": package(scripts={"test": "jest"}),
        },
        [
            "go mod download",
            "(cd 'my web' && npm install)",
            "go build ./...",
            "make test",
            "(cd 'my web' && npm test)",
            "go fmt ./...",
            "go vet ./...",
        ],
    ),
    "just, without recipes that need an argument": (
        {"justfile": 'check := "x"\ntest *args:\n  t\nlint file:\n  l\n@fmt mode="a:b":\n  f\n'},
        ["just test", "just fmt"],
    ),
    "CI gives only steps that stand alone": (
        {"pom.xml": "", ".github/workflows/ci.yml": WORKFLOW},
        ["mvn -B verify", "(cd tools && shellcheck run.sh)"],
    ),
    "an ignored manifest": ({".gitignore": "go.mod\n", "go.mod": "module a\n"}, []),
}


def found(root, files):
    return survey(Tree(plant(root, files), {}))


@pytest.mark.parametrize(("files", "expected"), REPOSITORIES.values(), ids=REPOSITORIES)
def test_commands_follow_the_evidence(work, files, expected, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    (work / ".git").mkdir()
    clean = found(work, files)
    assert [recipe.command for recipe in clean.recipes] == expected
    assert all(recipe.evidence in files for recipe in clean.recipes)
    for encoding in ("utf-8-sig", "utf-16"):
        for path in files.keys() - {".gitignore"}:
            (work / path).write_bytes(files[path].replace("\n", "\r\n").encode(encoding))
        assert survey(Tree(work, {})) == clean


def test_entry_points_layout_and_the_readme_s_purpose(work):
    files = {
        "README.md": "# A\n\n[![a b c](x)](y)\n\nA **fast** [grep](u)\nfor `logs`.\n",
        "Cargo.toml": '[package]\nname = "log-grep"\nrust-version = "1.80"\n',
        "src/main.rs": "",
        "src/lib.rs": "",
        "tests/cli.rs": "",
    }
    seen = found(work, files)
    assert (seen.name, seen.purpose) == ("log-grep", "A fast grep for logs.")
    assert [(e.name, e.target) for e in seen.parts[0].entries] == [
        ("log-grep", "src/main.rs"),
        ("log_grep", "src/lib.rs"),
    ]
    assert [(p.path, p.holds) for p in seen.layout] == [
        ("src/", "Rust source"),
        ("tests/", "tests"),
    ]
    assert seen.missing == ("lint", "format")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package.json", '{"scripts": {"test": "jest",}}'),
        ("package.json", "[]"),
        ("package.json", "[" * 5000),
        ("pyproject.toml", "[project\n[tool.ruff]"),
        ("Cargo.toml", "a = " + "[" * 5000),
        ("setup.cfg", "no section"),
        ("setup.py", "print 'x'"),
        (".github/workflows/ci.yml", "on: [push"),
        (".gitlab-ci.yml", "[" * 5000),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_and_the_rest_is_read(work, path, text):
    seen = found(work, {path: text, "a.py": "", "Makefile": "test:\n\ttrue\n"})
    assert f"`{path}` could not be read" in seen.gaps[0]
    assert [r.command for r in seen.recipes if r.task != "set_up"] == ["make test"]


def test_no_damage_to_a_manifest_stops_the_scaffold(work):
    chance = random.Random(1)
    pieces = ["", "[", "]", '"', "=", ":", "\n", "\n  ", "\0", "1", "{}", "[[a]]", "\\ud800", "*a"]
    for number, (files, _) in enumerate(list(REPOSITORIES.values()) * 4):
        damaged = {}
        for path, text in files.items():
            at = chance.randrange(len(text) + 1)
            damaged[path] = text[:at] + chance.choice(pieces) + text[at + chance.randrange(4) :]
        planned = plan(plant(work / f"r{number}", damaged), {})
        assert planned.new["AGENTS.md"].startswith("# Working on ")
