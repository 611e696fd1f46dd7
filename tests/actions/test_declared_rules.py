"""The declared rules, against a naive reading of each, on seeded random vocabularies."""

import json
import random

import pytest

from seatrial.actions.findings import Finding, read_report
from seatrial.actions.rules import Reference, broken_rules, clamped
from seatrial.actions.waivers import Waivers

ON = Reference(field="items.on", to="items.name", also=("floor",), acyclic=True, reach="floor")


def items(**links):
    return {"items": [{"name": name, "on": on} for name, on in links.items()]}


def said(output, *rules, unique=()):
    return [finding.problem().message for finding in broken_rules(output, unique, rules)]


def closure(links, name):
    found = set(links.get(name, ()))
    for _ in links:
        found |= {target for each in found for target in links.get(each, ())}
    return found


def test_random_graphs_get_exactly_the_findings_that_they_deserve():
    seen = set()
    for seed in range(600):
        dice = random.Random(seed)
        names = list("abcdefg"[: dice.randint(1, 7)])
        pool = [*names, *["floor"] * 6, *["ghost"] * (seed % 5 == 0)]
        links = {name: dice.sample(pool, dice.randint(0, 2)) for name in names}
        found = list(broken_rules(items(**links), ["items.name"], [ON]))
        by_code = {f.code: [g.entity for g in found if g.code == f.code] for f in found}
        seen |= set(by_code) or {"clean"}
        unknown = [name for name in names if "ghost" in links[name]]
        assert by_code.get("UNKNOWN_REFERENCE", []) == unknown, seed
        circular = any(name in closure(links, name) for name in names)
        assert ("CYCLE" in by_code) == circular, seed
        for cycle in by_code.get("CYCLE", []):
            assert all(cycle[n] in links[cycle[n - 1]] for n in range(len(cycle))), seed
        adrift = [name for name in names if "floor" not in closure(links, name)]
        assert by_code.get("UNREACHABLE", []) == ([] if unknown or circular else adrift), seed
    assert seen == {"clean", "UNKNOWN_REFERENCE", "CYCLE", "UNREACHABLE"}


def test_messages_name_the_entity_the_choices_and_the_path():
    assert said(items(a="b", b="c", c="b", d="desk"), ON) == [
        "`d`: `items.on` is `desk`, which is not one of `floor`, `a`, `b`, `c`, `d`",
        "`b`, `c`: `items.on` goes round in a circle: b -> c -> b",
    ]
    twice = {"items": items(a="floor")["items"] * 2 + items(floor=None)["items"]}
    assert said(twice, ON, unique=["items.name"]) == [
        "`a`: `items.name` has it more than once (measured 2, threshold 1)",
        "`floor`: it exists already, so `items.name` cannot be it",
    ]


def test_an_edge_list_is_followed_forwards_from_the_start():
    rule = Reference(field="edges.to", source="edges.from", to="states", start="first")
    edges = [{"from": "a", "to": "b"}, {"from": "c", "to": "a"}]
    machine = {"first": "a", "states": ["a", "b", "c"], "edges": edges}
    assert said(machine, rule) == ["`c`: no chain of `edges.to` leads from `a` to it"]
    assert said(machine | {"first": "c"}, rule) == []
    assert said(machine | {"first": "z"}, rule)[0].startswith("`first`: `first` is `z`, which")
    edges[1]["from"] = "z"
    assert said(machine, rule)[0].startswith("`edges[1].from`: `edges.from` is `z`, which")


def test_a_chain_longer_than_the_stack_is_no_trouble():
    chain = {f"n{number}": f"n{number + 1}" for number in range(3000)}
    assert said(items(**chain, n3000="floor"), ON) == []
    assert len(said(items(**chain, n3000="n0"), ON)) == 1


def test_clamping_moves_only_what_is_outside_and_says_so():
    dice = random.Random(1)
    gaps = [dice.uniform(-1, 2) for _ in range(200)]
    output = {"parts": [{"gap": gap, "size": gap} for gap in gaps]}
    held, warnings = clamped(output, {"parts.gap": (0, 1)})
    assert held == {"parts": [{"gap": min(max(gap, 0), 1), "size": gap} for gap in gaps]}
    outside = [(f"parts[{n}].gap", gap) for n, gap in enumerate(gaps) if not 0 <= gap <= 1]
    assert [(warning.entity, warning.measured) for warning in warnings] == outside
    assert [part["gap"] for part in output["parts"]] == gaps


@pytest.mark.parametrize(
    ("code", "entity", "named", "reason", "severity"),
    [
        ("TIPS", ["a", "b"], ["b", "a"], "art", "warning"),
        ("TIPS", ["a", "b"], ["a"], "art", "error"),
        ("TIPS", "a", ["a"], " \n", "error"),
        ("TIPS", None, ["a"], "art", "error"),
        ("SINKS", "a", ["a"], "art", "error"),
    ],
)
def test_a_waiver_covers_only_its_code_and_entities(code, entity, named, reason, severity):
    waivers = Waivers({"waivers": [{"code": code, "entities": named, "reason": reason}]}, ["TIPS"])
    assert waivers.applied(Finding(code, "it falls", entity).problem()).severity == severity
    assert bool(waivers.faults) == (not reason.strip())


def test_a_report_may_measure_nan_but_not_misspell():
    finding = {"code": "BLEW_UP", "message": "It flew.", "measured": float("nan"), "threshold": 1}
    [problem] = read_report(json.dumps({"findings": [finding]}))
    assert (problem.message, problem.measured) == ("It flew (measured nan, threshold 1)", "nan")
    for wrong in ({"severity": "fatal"}, {"entitiy": "a"}, {"code": "blew up"}, {"message": " "}):
        with pytest.raises(ValueError, match=r"findings\[0\]"):
            read_report(json.dumps({"findings": [finding | wrong]}))


def test_a_whole_number_is_one_name_however_it_is_written():
    twice = {"items": [{"name": 1, "on": "floor"}, {"name": 1.0, "on": "floor"}]}
    assert [each.code for each in broken_rules(twice, ["items.name"], [])] == ["DUPLICATE_NAME"]
    assert said({"items": [{"name": 1, "on": "floor"}, {"name": 2.0, "on": 1.0}]}, ON) == []


@pytest.mark.parametrize(
    ("measured", "threshold"), [(1000000.4, 1000000), (1234567.5, 1234569), (2.0000001, 2)]
)
def test_rounding_never_moves_a_value_to_its_threshold_or_across(measured, threshold):
    problem = Finding("OFF", "it is off", measured=measured, threshold=threshold).problem()
    assert problem.message == f"it is off (measured {measured}, threshold {threshold})"


def test_a_clamp_names_the_number_that_is_used():
    held, [warning] = clamped({"n": 10**7}, {"n": (0.0, 1234567.0)})
    assert held == {"n": 1234567} and "so 1234567 is used" in warning.message
