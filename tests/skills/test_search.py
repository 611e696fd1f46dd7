"""`skill search`, and the search that `new` makes."""

import asyncio
import shlex
from pathlib import Path

import pytest
from support.connections import Listener
from support.project_settings import skill
from support.skill_registry import publish, row

from seatrial.builder.existing_skills import propose, queries
from seatrial.core.problem import SeatrialError
from seatrial.skills.acquisition.registry import search, verdict


@pytest.mark.parametrize(
    ("owner", "expected"),
    [("Anthropics", "REVIEW OK OK OK"), ("anthropics-x", "REFUSE REVIEW REVIEW OK")],
)
def test_the_publisher_gate_at_its_edges(owner, expected):
    assert [verdict(f"{owner}/a", n) for n in (99, 100, 999, 1000)] == expected.split()


def test_ranking_is_by_verdict_then_agreement_then_position(cli, registry):
    first = [row("tiny", installs=3), row("mid", installs=500), row("early", installs=1000)]
    registry.answers = {"a&b c": [*first, row("huge", installs=10**7), row("both")]}
    registry.answers |= {"two": [row("both"), row("both"), row("mid", installs=500)], "x": 500}
    outcome = cli("skill", "search", "a&b c", "two", "x")
    found = [(s["name"], s["publisher"], s["queries"]) for s in outcome.data["skills"]]
    assert found[:3] == [("both", "OK", 2), ("early", "OK", 1), ("huge", "OK", 1)]
    assert found[3:] == [("mid", "REVIEW", 2), ("tiny", "REFUSE", 1)]
    assert "did not answer `x`" in outcome.stderr
    assert "someone/kit@both" in cli("skill", "search", "two", "--format", "text").stdout


def test_rows_that_could_not_be_arguments_are_dropped(cli, registry):
    bad = [row("--yes"), row("../a"), row("a\x1b[2J"), row("a\n"), row("a", "-x/y")]
    bad += [row("a", "a/.."), row("a", installs="9"), row("a", installs=-1), None]
    registry.answers["*"] = [*bad, row("good")]
    outcome = cli("skill", "search", "a")
    assert [each["name"] for each in outcome.data["skills"]] == ["good"]
    assert "9 of the registry's rows" in outcome.stderr


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (429, "RATE_LIMITED"),
        (302, "NETWORK_ERROR"),
        (b"<html>", "NETWORK_ERROR"),
        (b'{"skills": [' + b"[" * 50_000, "NETWORK_ERROR"),
        (None, "TIMEOUT"),
    ],
    ids=range(5),
)
def test_a_registry_that_fails_is_no_empty_result(registry, answer, code):
    registry.answers["*"] = answer
    with pytest.raises(SeatrialError) as raised:
        asyncio.run(search(registry.url, ["a"], patience=0.05 if answer is None else 30))
    assert raised.value.problem.code == code


def test_off_and_too_many_queries_ask_nothing(cli, registry):
    assert "turned off" in cli("skill", "search", "a", "--registry", "off").error["message"]
    assert cli("skill", "search", *"abcdefghi").status == cli("skill", "search").status == 2
    assert registry.asked == []
    registry.answers["*"] = 503
    assert cli("skill", "search", "a").error["exit_code"] == 8


def test_only_keywords_become_queries():
    sentence = 'Chart sales of Acme in /srv/q3-secret.csv for bo@x.org, titled "project owl", 4411'
    asked = queries(sentence)
    assert set(" ".join(asked).split()) == {"chart", "sales", "csv", "titled"}
    assert "csv chart" in asked
    assert len(queries("csv pdf " + " ".join(letter * 4 for letter in "abcdefghijkl"))) == 8


def test_new_proposes_and_installs_nothing(cli, server, registry, work, isolated, any_backend):
    def example(name):
        return {"rows": [{"name": name * n, "code": f"X{n}", "amount": "1.5"} for n in (1, 2, 3)]}

    skill(isolated / "home", "csv-tools", root=".agents/skills", description="CSV to JSON")
    skill(isolated / "home", "poster", root=".agents/skills")
    publish(skill(isolated / "git-host/someone/kit", "csv-json").parents[1])
    registry.answers["*"] = [row("csv-bad", installs=1), row("kittens"), row("csv-json")]
    roles = {"files": {"in.csv": "read", "out.json": "create"}, "only_converts": True}
    server.plays({"kind": "files"}, roles, example("ab"), example("cd"))
    options = ("--dir", "a", "--yes", "--no-trial", "--scripts", "never", *server.options)
    data = cli("new", "Turn in.csv into out.json", *options).data
    proposed = data["declaration"]["proposed_skills"]
    assert [each["name"] for each in proposed] == ["csv-tools", "csv-json"]
    assert registry.asked == [{"q": "csv json", "limit": "10"}]
    assert not (work / "a/skills").exists() and not (work / ".agents").exists()
    cli(*shlex.split(proposed[1]["command"])[1:], "--yes")
    assert (work / "a/skills/csv-json/SKILL.md").is_file()
    assert cli("check", "a").data["level"] == "checker proven"


def test_a_local_model_asks_no_registry_that_the_user_did_not_name(registry, work, monkeypatch):
    monkeypatch.setattr("seatrial.skills.acquisition.registry.DEFAULT_URL", registry.url)
    monkeypatch.delenv("SEATRIAL_SKILLS_URL")
    registry.answers["*"] = 500
    for private in (True, False):
        assert asyncio.run(propose("Chart a.csv", work, Path("a"), private, Listener())) == ()
        assert len(registry.asked) == (not private)
