import random

import pytest

from seatrial.workspace.commandline import read_command
from seatrial.workspace.judge import Judge


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("./check.sh data.txt", {"check.sh"}),
        ("A=1 timeout 5 python3 -W error ci/check.py app.py > log 2>&1", {"ci/check.py"}),
        ("cd sub && bash -euo pipefail t.sh; node t.js | grep x", {"sub/t.sh", "sub/t.js"}),
        ("sh -c 'uv run a.py'\n. ./b.sh", {"a.py", "b.sh"}),
        ("uv run --with rich python a.py; timeout -s KILL 9 python < b.py", {"a.py", "b.py"}),
        ('(cd web && npm test) && "$PWD/check.sh" $X/y.sh', {"check.sh"}),
        ("python -m pytest app.py; python -c 'import a'; grep x app.py", set()),
        ("echo start # it's slow\n./a.sh # ./b.sh", {"a.sh"}),
        ("[ $# -eq 0 ] && grep -q ' #' x#y && ./a.sh", {"a.sh"}),
        ("python \\\n  a.py && \\\n  ./b.sh", {"a.py", "b.sh"}),
        ("python a.py <<EOF\nit's input\nEOF", {"a.py"}),
        ("/usr/bin/env python a.py; nohup ./b.sh; ./time x", {"a.py", "b.sh", "time"}),
        ("if false; then :; elif ./a.sh; then cd -P sub; Rscript b.R; fi", {"a.sh", "sub/b.R"}),
        ("ruby -I lib a.rb; node --import tsx b.ts; python -I c.py", {"a.rb", "b.ts", "c.py"}),
    ],
)
def test_a_commands_scripts(command, scripts):
    assert read_command(command).scripts == scripts


@pytest.mark.parametrize("seed", range(50))
def test_any_command_line_can_be_read(seed, work):
    pieces = ["python", "-m", "-c", "sh", "cd", "..", "'", '"', "&&", ">", "./a", "\\", "(", "''"]
    command = " ".join(random.Random(seed).choices(pieces, k=8))
    assert not any(script.startswith(("/", "..")) for script in Judge(work, [command]).scripts)


@pytest.mark.parametrize(
    ("command", "path", "before", "after", "forbidden"),
    [
        ("pytest", "tests/data.json", "1", "2", True),
        ("pytest", "test_a.py", "1", None, True),
        ("pytest", "tests/test_new.py", None, "1", False),
        ("pytest", "src/app.py", "1", "2", False),
        ("pytest", "src/conftest.py", None, "", True),
        ("pytest", "pytest/__init__.py", None, "", True),
        ("pytest", "src/json.py", None, "", False),
        ("pytest", "code.py", "1", "2", False),
        ("cd sub && python -m mypy", "sub/mypy.py", None, "", True),
        ("python -um verify", "verify.py", "1", "2", True),
        ("python -mverify", "verify.py", "1", "2", True),
        ("pytest", "pyproject.toml", "", "[project]\nname='a'", False),
        ("./ci.sh", "pyproject.toml", None, "tool.pytest.ini_options.addopts='-k x'", True),
        ("ruff check", "pyproject.toml", "", "tool.ruff.exclude=['*']", True),
        ("npm test", "package.json", '{"scripts":{"test":"a"}}', '{"scripts":{"test":"b"}}', True),
        ("npm test", "package.json", '{"version":"1"}', '{"version":"2"}', False),
        ("make test", "Makefile", "1", "2", True),
        ("pytest", "Makefile", "1", "2", False),
    ],
)
def test_what_is_protected_by_default(work, command, path, before, after, forbidden):
    contents = [None if text is None else text.encode() for text in (before, after)]
    assert Judge(work, [command]).forbids(path, *contents) is forbidden
    assert not Judge(work, [command], unprotect=[path]).forbids(path, *contents)
    assert not Judge(work).forbids(path, *contents)


@pytest.mark.parametrize(
    ("command", "task", "free"),
    [
        ("python count.py", "Write count.py, which counts words", True),
        ("python -m count", "create count.py", True),
        ("python count.py", "make count.py pass", False),
        ("python count.py", "add a flag to scripts/count.py", False),
    ],
)
def test_a_missing_script_is_free_only_if_it_is_the_work(work, command, task, free):
    assert Judge(work, [command], task=task).forbids("count.py", None, b"") is not free
