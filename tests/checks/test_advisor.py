"""Advice names what an edit broke, once."""

import json
import re

import pytest
from support.files import plant
from support.scripted_model import Reply, bash, call, error, write

from seatrial import Agent, SeatrialError
from seatrial.checks.reports import Finding, read_report
from seatrial.sandbox import Completed

pytestmark = pytest.mark.slow

RUFF = "ruff check --isolated --select F --output-format "
# Finds lines that say `bad`, unless the file `mode` tells it to misbehave.
LINT = "test -s mode && exec sh mode; grep -Hn bad *.txt | sed 's/:/: /2'; echo checked"
TOOLS = ["Bash", "Edit", "Patch", "Read", "Write"]


def batch(*replies):
    return Reply(calls=[made for reply in replies for made in reply.calls])


def advise(server, command, *replies):
    server.plays(batch(*replies), "ok")
    agent = Agent("x", model=server.model, tools=TOOLS, advise=[command])
    return agent.run_sync("go", apply=True)


def places(server):
    return [re.findall(r"^(.+:\d+): ", result, re.MULTILINE) for result in server.results]


def patch(*lines):
    return call("Patch", input="\n".join(("*** Begin Patch", *lines, "*** End Patch")))


@pytest.mark.parametrize("form", ["sarif", "concise", "full"])
def test_ruff_reports_only_what_each_edit_broke(server, work, any_backend, form):
    plant(work, {"a b.py": "import os\nprint(x)\n", "other.py": "import re\n"})
    update = "*** Update File: a b.py"
    result = advise(
        server,
        RUFF + form,
        patch(
            update, "+# moves nothing", "*** Update File: other.py", "-import re", "+", "+import re"
        ),
        patch(update, " import os", "+y = x"),
        patch(update, "+def ("),
        patch(update, "-def ("),
        patch(update, "*** Move to: é.py", "+print(z)"),
        write("notes", "x"),
    )
    found = places(server)
    assert set(found.pop(2)) - {"a b.py:6"} == {"a b.py:5"}  # the file's end is line 5 or 6
    assert found == [[], ["a b.py:2"], [], ["é.py:5"], []]
    assert "F821 Undefined name `z`" in server.results[4]
    assert (result.exit, result.verified) == ("completed", False)
    assert result.changed == ("a b.py", "notes", "other.py", "é.py")


def test_a_linter_that_fails_is_neither_clean_nor_a_baseline(server, work, each_backend):
    plant(work, {"a.txt": "bad old\n"})
    edit = bash("echo bad new >> a.txt; echo exit 0 > mode")
    advise(server, LINT, edit, bash("echo 'echo oops; exit 2' > mode"), bash("rm mode"))
    assert "could not check this change: it printed nothing" in server.results[0]
    assert "<harness>" not in server.results[1]
    assert places(server) == [[], [], ["a.txt:2"]]


def test_without_a_baseline_old_findings_are_not_blamed(server, work, any_backend, caplog):
    plant(work, {"a.txt": "bad\n", "mode": "exit 0"})
    advise(server, LINT, bash("rm mode; echo >> a.txt"), bash("echo bad >> a.txt"))
    assert "gives no baseline" in caplog.text and "cannot tell" in server.results[0]
    assert places(server) == [[], ["a.txt:3"]]


def test_what_a_linter_writes_is_discarded_and_long_advice_is_capped(server, work, any_backend):
    advise(server, f"{LINT}; echo fixed | tee a.txt new", write("a.txt", "bad\n" * 999))
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "bad\n" * 999}
    assert len(server.results[0]) < 4200 and re.search(r"and \d+ more", server.results[0])


def test_the_worst_findings_come_first_however_a_severity_is_spelt(server, work, any_backend):
    labels = ["Hint", "WARN", "fatal error", "info", "Warning", "unheard"]
    text = "".join(f"{label}: bad\n" for label in labels)
    advise(server, LINT, write("a.txt", text))
    assert places(server) == [[f"a.txt:{line}" for line in (3, 6, 2, 5, 1, 4)]]


@pytest.mark.parametrize("level", [True, 1, ["error"]])
def test_a_severity_that_is_no_word_is_not_taken_for_clean(server, work, any_backend, level):
    def sarif(*results):
        return json.dumps({"runs": [{"results": results}]})

    place = {"physicalLocation": {"artifactLocation": {"uri": "report"}}}
    found = sarif({"level": level, "message": {"text": "m"}, "locations": [place]})
    plant(work, {"report": sarif()})
    advise(server, "cat report", call("Read", file_path="report"), write("report", found))
    assert "could not check this change" in server.results[1]


def test_advice_is_the_same_after_a_resume(server, cli, work, any_backend):
    plant(work, {"a.txt": "bad old\n"})
    first = batch(bash("echo bad 2 >> a.txt"), bash("echo bad 3 >> a.txt; echo exit 1 > mode"))
    server.plays(first, error(400))
    run_id = cli("do", "go", "--advise", LINT, "--apply", *server.options).error["run_id"]
    server.plays(batch(bash("touch b"), bash("rm mode"), bash("echo >> a.txt")), "ok")
    assert cli("runs", "resume", run_id).data["exit"] == "completed"
    assert places(server) == [["a.txt:2"], [], [], ["a.txt:3"], []]
    assert "<harness>" not in server.results[2]


@pytest.mark.parametrize("command", ["no-such-linter | cat", "sh gone.sh", "python -m no_such"])
def test_a_linter_that_cannot_be_launched_costs_nothing(server, isolated, any_backend, command):
    toml = f'format = 1\nname = "a"\npurpose = "p"\ntools = ["Write"]\nadvise = ["{command}"]'
    folder = plant(isolated / "agent", {"agent.toml": toml, "instructions.md": "x"})
    result = Agent.load(folder, model=server.model).run_sync("go")
    assert (result.exit, result.problem.code) == ("precondition_failed", "CHECK_UNAVAILABLE")
    assert server.requests == []


@pytest.mark.parametrize(
    ("given", "said"),
    [("ruff", "list of commands"), ([" "], "is empty"), ([len], "list of commands")],
)
def test_advise_takes_only_a_list_of_commands(given, said):
    with pytest.raises(SeatrialError, match=said):
        Agent("x", advise=given)


def report(output, status=0):
    return read_report(Completed(status, output, False), {"a.py": "a.py", "/w/a.py": "a.py"}.get)


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("\n", 0),
        ("bad option", 2),
        ("a.py:1: x", 139),
        ("a.py:1: x\nTraceback (most recent call last):", 1),
        ("a.py:1: x\n[9 bytes left out]\n", 1),
        ("a.py(1,8): unused", 0),
        ("elsewhere.py:1: x", 0),
        ('[{"code": "F401"}]', 0),
        ('{"runs": [{"resu', 0),
        ('{"runs": []}', 0),
        ('{"runs": [{"results": null}]}', 0),
        ('{"runs": [{"results": []}]}', 2),
        ('{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}', 0),
    ],
)
def test_a_doubtful_report_is_refused(output, status):
    with pytest.raises(ValueError):
        report(output, status)


def test_paths_and_severities_are_normalised():
    place = {"artifactLocation": {"uri": "%61.py", "uriBaseId": "TOP"}, "region": {"startLine": 3}}
    result = {"ruleId": "R", "message": {"text": "m"}, "locations": [{"physicalLocation": place}]}
    run = {
        "originalUriBaseIds": {"TOP": {"uri": "file:///w/"}},
        "results": [result, result | {"kind": "pass"}, result | {"suppressions": [{}]}],
    }
    assert report(f"warming up\n{json.dumps({'runs': [run]})}\nbye") == [
        Finding("a.py", 3, "warning", "R m")
    ]
    lines = "a.py:1:2: WARN: w\r\n\x1b[1ma.py\x1b[0m:2: info: i\na.py:3: E1 e\n12:30:01: done"
    assert [finding.severity for finding in report(lines, 1)] == ["warning", "note", "error"]
