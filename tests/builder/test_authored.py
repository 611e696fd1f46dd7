"""`new` with a scripted model that writes its own checker and tools, in the real sandbox."""

import json
import shlex
from pathlib import Path

import pytest
from support.builder_replies import (
    AGENT,
    CHECK,
    CONTRACT,
    KIND,
    SENTENCE,
    case,
    cases,
    checker,
    remembering,
    spoilers,
    wrong,
)
from support.files import plant, snapshot
from support.scripted_model import call, write

from seatrial.folder.load import load_folder

pytestmark = pytest.mark.slow

TOOL = {
    "name": "count_rows",
    "description": "Count the sales.",
    "input": {"type": "object"},
    "read_only": True,
    "script": "import json, os\n"
    "rows = len(open('sales.csv').readlines()) - 1\n"
    "json.dump({'rows': rows}, open(os.environ['SEATRIAL_RESULT'], 'w'))",
    "example": {
        "files": [{"path": "sales.csv", "content": "region,amount\na,1\n"}],
        "arguments": {},
        "result": {"rows": 1},
    },
}


@pytest.fixture
def new(cli, server, any_backend):
    return lambda *more, job=SENTENCE: cli("new", job, "--no-trial", *more, *server.options)


def sent(server, index):
    return json.dumps(server.requests[index])


def test_a_file_job_gets_a_checker_of_its_content_and_a_tool(new, cli, server, work):
    planned = CONTRACT | {"tools": [{"name": "count_rows", "purpose": "count"}]}
    broken = [TOOL | {"script": "1 / 0"}, TOOL | {"script": TOOL["script"].replace("- 1", "")}]
    agents = (AGENT | {"tools": [tool]} for tool in (*broken, TOOL))
    server.plays(KIND, planned, cases(), checker(), *agents)
    data = new().data
    assert (data["level"], data["proof"]["cases"]) == ("checker proven", 5)
    assert data["declaration"]["rules"] == CONTRACT["rules"]
    assert "zone2" in sent(server, 3) and "zone3" not in sent(server, 3)
    assert "zone" not in sent(server, 4) and "DictReader" not in sent(server, 4)
    assert "ZeroDivisionError" in server.said(5) and '{"rows": 2}' in server.said(6)
    assert cli("check", "sales-totals").data == data["proof"]

    plant(work, {"sales.csv": "region,amount\nwest,2\nwest,5\n"})
    attempts = (write("totals.json", '{"west": %d}' % total) for total in (8, 7))  # noqa: UP031
    server.plays(call("count_rows"), next(attempts), "Done.", next(attempts), "Done.")
    outcome = cli(*shlex.split(data["next"])[1:])
    assert (outcome.data["verified"], outcome.stderr) == (True, "")
    assert server.results[0] == '{"rows":2}' and "its amounts make 7" in server.said(3)
    assert (work / "totals.json").read_text() == '{"west": 7}'


def test_a_checker_that_learns_each_disclosed_case_is_never_accepted(new, server, work):
    server.plays(KIND, CONTRACT, cases(), *map(remembering, (2, 3, 4, 4)))
    error = new().error
    assert (error["exit_code"], snapshot(work)) == (6, {})
    assert "zone3" in server.said(4) and "stays hidden" in error["message"]
    assert "zone5" not in sent(server, -1)
    assert "unknown" in Path(error["draft"], "checks/check.py").read_text()


def test_each_weakness_of_a_checker_goes_back(new, server):
    lenient = checker(CHECK.replace("{*wanted, *got}", "wanted"))
    crashing = checker(CHECK.replace("(OSError, ValueError)", "ValueError"))
    narrow = checker(CHECK.replace("utf-8-sig", "utf-8"))
    server.plays(KIND, CONTRACT, cases(), lenient, crashing, narrow, checker(), AGENT)
    assert new().data["level"] == "checker proven"
    assert "wrong work 2 passes: a slip (rule 2)" in server.said(4)
    assert "FileNotFoundError" in server.said(5)
    assert "byte-order mark" in server.said(6)


def test_the_checker_must_read_the_users_real_files(new, server, work):
    private = {".env": "sales=hush", "old/sales.csv": "hush"}
    denial = {".seatrial/settings.json": '{"permissions": {"deny": ["Read(old/**)"]}}'}
    plant(work, {"sales.csv": "region,amount\nwest,2.50\n", **private, **denial})
    before = snapshot(work)
    mended = checker(CHECK.replace("int(", "float("))
    server.plays(KIND, CONTRACT, cases(), checker(), mended, AGENT)
    assert new("--dir", "../agent").data["level"] == "checker proven"
    assert "west,2.50" in sent(server, 1) and "real workspace" in server.said(4)
    assert "hush" not in json.dumps(server.requests) and snapshot(work) == before


def test_a_script_cannot_write_outside_the_sandbox(new, server, isolated):
    mark = isolated / "mark"
    attempt = f"try: open({str(mark)!r}, 'w')\nexcept OSError: pass\n"
    written = cases(truth=attempt + case(1)["truth"])
    server.plays(KIND, CONTRACT, written, checker(attempt + CHECK), AGENT)
    assert (new().data["level"], mark.exists()) == ("checker proven", False)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"writes": [CONTRACT["writes"][0] | {"judged": False}]}, "no file is `judged`"),
        ({"writes": [CONTRACT["writes"][0] | {"path": "../x"}]}, "inside the workspace"),
        ({"reads": [{"path": "*.json", "holds": "x"}]}, "`reads` and `writes`"),
        ({"rules": []}, "no rule and no command"),
        ({"name": "../up"}, "breaks the schema"),
    ],
)
def test_a_contract_that_could_prove_nothing_is_refused(new, server, work, change, said):
    server.plays(KIND, CONTRACT | change)
    assert said in new("--scripts", "always").error["message"]
    assert snapshot(work) == {}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"wrong": []}, "breaks the schema"),
        ({"wrong": [wrong(1, "", "{"), wrong(2, "", None)]}, "looks right"),
        ({"wrong": [wrong(1, "absent", "x")] * 2}, "does not occur"),
        ({"wrong": [wrong(1, "", "x", "/tmp/x")] * 2}, "inside the workspace"),
        ({"files": [{"path": ".git/config", "content": ""}]}, "never sees"),
        ({"truth": "import os\nassert os.path.exists('totals.json')"}, "passes wrong work 1"),
        ({"truth": "assert False"}, "must pass the right work"),
        (case(2), "starts as an earlier one"),
    ],
)
def test_cases_that_could_prove_nothing_are_refused(new, server, change, said):
    server.plays(KIND, CONTRACT, cases(**change))
    error = new("--scripts", "always").error
    assert said in json.dumps(error["findings"])
    assert load_folder(Path(error["draft"])).manifest.purpose == SENTENCE


def test_a_miscalculated_case_may_be_dropped_but_nothing_unseen_or_unoffered(new, server):
    miscalculated = cases(files=[{"path": "sales.csv", "content": "region,amount\nzone1,7\n"}])
    disputes = (checker(faulty_cases=[{"case": n, "why": "7 is not 101"}]) for n in ("05", "01"))
    blind = checker(cannot_judge=["totals.json"])
    server.plays(KIND, CONTRACT, miscalculated, blind, *disputes, AGENT)
    outcome = new()
    assert "`cannot_judge` has" in server.said(4) and "`faulty_cases` has" in server.said(5)
    assert (outcome.data["level"], outcome.data["proof"]["cases"]) == ("checker proven", 4)
    assert "7 is not 101" in outcome.stderr


def test_a_model_that_cannot_write_a_checker_falls_back_aloud(new, server):
    roles = {"files": {"sales.csv": "read", "totals.json": "create"}, "only_converts": False}
    small = (
        {"before": {"sales.csv": ["a,b", f"x,{n}"]}, "after": {"totals.json": [f'{{"x": {n}}}']}}
        for n in (1, 2)
    )
    server.plays(KIND, CONTRACT, cases(), *[checker("def (")] * 2, roles, *small)
    outcome = new("--dir", "a")
    assert "FELL_BACK" in outcome.stderr and "its draft is" in outcome.stderr
    assert not any("script" in check for check in outcome.data["declaration"]["checks"])


def test_the_users_examples_are_the_first_cases(new, server, work):
    for n in (7, 8):
        files = {"sales.csv": case(n)["files"][0]["content"]}
        right = {"files": {"totals.json": case(n)["right"][0]["content"]}}
        own = {"input": SENTENCE, "files": files, "reference": right}
        plant(work, {f"mine/{n}.json": json.dumps(own)})
    written = {"examples": [{"wrong": spoilers(n)} for n in (7, 8)], "cases": cases()["cases"][:3]}
    dispute = checker(faulty_cases=[{"case": "01", "why": "no"}])
    server.plays(CONTRACT, written, dispute, checker(), AGENT)
    assert new("--examples", "mine").data["level"] == "checker proven"
    assert "zone7" in sent(server, 0) and "only invented cases" in server.said(3)
    kept = load_folder(work / "sales-totals", with_cases=True).cases.values()
    assert [each.author for each in kept] == ["user"] * 2 + ["scripted"] * 3


def test_examples_in_the_workspace_stay_unseen_or_are_not_scored(new, cli, server, work):
    for n in (7, 8, 9):
        before, after = (case(n)[key][0]["content"] for key in ("files", "right"))
        plant(work / f"mine/{n}", {"before/sales.csv": before, "after/totals.json": after})
        plant(work / f"mine/{n}", {"before/.env.local": "hush"})
    invented = cases()["cases"][:2]
    written = {"examples": [{"wrong": spoilers(n)} for n in (7, 8, 9)], "cases": invented}
    server.plays(CONTRACT, written, checker(), AGENT)
    assert new("--examples", "mine").data["level"] == "checker proven"
    assert "zone" not in sent(server, -1) and "hush" not in json.dumps(server.requests)
    rehearsed = cli("trial", "sales-totals", "--dry-run", *server.options).data
    assert "on 3 cases" in rehearsed["actions"][0]


def test_an_answer_gets_a_script_for_a_rule_between_its_fields(new, cli, server):
    numbers = {"type": "array", "items": {"type": "number"}}
    fields = {"prices": numbers, "total": {"type": "number"}, "kind": {"enum": ["food", "other"]}}
    contract = {key: CONTRACT[key] for key in ("name", "unjudged", "assumptions", "left_out")} | {
        "input": "a receipt",
        "schema": {"type": "object", "required": list(fields), "properties": fields},
        "grounded": [{"field": "prices", "match": "number"}],
        "blind_spots": [],
        "rules": ["The total is the sum of the prices."],
    }

    def receipt(n):
        right = {"prices": [n, 20], "total": n + 20, "kind": "food"}
        slips = [{"rule": 1, "why": "off", "answer": right | {"total": t}} for t in (n, 20)]
        return {"input": f"Tea {n}, cake 20", "right": right, "wrong": slips}

    check = (
        "import json, sys\nanswer = json.load(open(sys.argv[1]))['output']\n"
        "if sum(answer['prices']) != answer['total']: sys.exit('the total is not the sum')"
    )
    blind = contract | {"blind_spots": list(fields)}
    written = {"cases": [receipt(n) for n in range(1, 6)]}
    server.plays({"kind": "ruled_answer"}, blind, contract, written, checker(check), AGENT)
    data = new(job="List a receipt's prices and add them up").data
    assert "every field is a blind spot" in server.said(2)
    assert (data["level"], data["proof"]["unchecked"]) == ("checker proven", ["kind"])
    assert cli("check", data["path"]).data == data["proof"]
    assert data["next"].endswith(" TASK")


def test_without_scripts_a_vocabulary_job_is_refused_before_any_call(new, server):
    sentence = "Describe a floor plan in a vocabulary that is compiled to SVG"
    error = new("--scripts", "never", job=sentence).error
    assert "strong model" in error["message"] and not server.requests


COMPILER = """\
import json, sys
bars = json.load(open(sys.argv[1]))["output"]["bars"]
rects = (f'<rect y="{n}" width="{bar["width"]}"/>' for n, bar in enumerate(bars))
open("chart.svg", "w").write(f"<svg>{''.join(rects)}</svg>")
"""
MEASURE = """\
import json, os, xml.etree.ElementTree as xml
total = sum(int(rect.get("width")) for rect in xml.parse("chart.svg").getroot())
off = {"code": "TOTAL", "entity": "bars", "message": "off", "measured": total, "threshold": 100}
json.dump({"findings": [off] * (total != 100)}, open(os.environ["SEATRIAL_RESULT"], "w"))
"""


def test_a_vocabulary_job_gets_a_deterministic_compiler(new, cli, server, work):
    def closed(**fields):
        return {"type": "object", "required": list(fields), "properties": fields}

    def bars(*widths):
        return {"bars": [{"name": f"bar {width}", "width": width} for width in widths]}

    def shares(n):
        slips = [{"rule": 1, "why": "short", "answer": bars(n, rest)} for rest in (1, 2)]
        return {"input": f"{n}% said yes", "right": bars(n, 100 - n), "wrong": slips}

    bar = closed(name={"type": "string"}, width={"type": "integer"})
    contract = {key: CONTRACT[key] for key in ("name", "unjudged", "assumptions", "left_out")} | {
        "input": "a poll's result",
        "schema": closed(bars={"type": "array", "items": bar}),
        "writes": [{"path": "chart.svg", "holds": "a rect for each bar"}],
        "rules": ["The widths add up to 100."],
    }
    drifting = COMPILER + "import uuid; open('chart.svg', 'a').write(f'<!--{uuid.uuid4()}-->')"
    checkers = (checker(MEASURE, compiler=source) for source in (drifting, COMPILER))
    written = {"cases": [shares(n) for n in range(10, 15)]}
    server.plays({"kind": "vocabulary"}, contract, written, *checkers, AGENT)
    data = new(job="Draw a poll's shares as chart.svg").data
    assert "not deterministic" in server.said(4)
    assert (data["level"], data["declaration"]["kind"]) == ("checker proven", "vocabulary")

    server.plays(bars(70, 20), bars(70, 30))
    ran = cli(*shlex.split(data["next"].replace("TASK", "'70% said yes'"))[1:]).data
    assert (ran["verified"], ran["changed"]) == (True, ["chart.svg"])
    assert "measured 90" in server.said(1) and 'width="30"' in (work / "chart.svg").read_text()


def test_a_flat_answer_keeps_its_ready_made_checks(new, server):
    def note(n):
        return {"facts": {"tracking_number": f"PX-{n}"}, "text": f"Where is PX-{n}? Please look."}

    fields = [{"name": "tracking_number", "kind": "quote"}]
    server.plays({"kind": "answer"}, {"input": "parcel note", "fields": fields}, *map(note, "123"))
    outcome = new(job="Get the tracking number from a parcel note")
    assert "grounded tracking_number" in outcome.data["declaration"]["checks"]
    assert (outcome.data["level"], "FELL_BACK" in outcome.stderr) == ("checker proven", False)


def test_examples_name_the_files_for_ready_made_checks_too(new, server, work):
    for n in "ab":
        own = {"files": {"in.csv": f"v\n{n}\n"}, "reference": {"files": {"out.json": f'["{n}"]'}}}
        plant(work, {f"mine/{n}.json": json.dumps(own | {"input": "Convert it"})})
    server.plays({"files": {"in.csv": "read", "out.json": "create"}, "only_converts": True})
    data = new("--examples", "mine", "--scripts", "never", job="Convert the price table").data
    assert "grounded_file out.json" in data["declaration"]["checks"]
    assert (data["proof"]["case_authors"], len(server.requests)) == (["user"], 1)
