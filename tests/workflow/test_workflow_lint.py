"""Each rule reports its defect, and is silent on the nearest workflow that is sound."""

import json
import re
from pathlib import Path

import pytest
from support.workflows import FINAL, choice, fields, flow, group, job, on, to, where

from seatrial.folder.workflows import machine_of
from seatrial.models.naming import judge_name, judge_sampling
from seatrial.workflow.check import Host, check
from seatrial.workflow.lint.rules import CODES

HOST = Host(
    guards={"ok"},
    actions={"log", "save"},
    actors={"job", "save"},
    tools=(),
    agents=(),
    inputs=(("save", json.dumps(fields(n="number") | {"additionalProperties": False})),),
    models=judge_name,
    sampling=judge_sampling,
)
ANSWER = fields(label={"enum": ["yes", "no"]}, items="array", score="number")
CLOSED = ANSWER | {"additionalProperties": False}
HUMAN = {"meta": {"actor": "human"}}
SET = {"assign": {"k": 1}}


def one(state, **more):
    return flow({"a": state, "z": FINAL}, **more)


def going(transition, **more):
    return one(on(GO=transition), **more)


def asking(done="z", given=None, top=None, **request):
    base = {"model": "default", "prompt": "{{ input.q }}", "input": fields(q="string")}
    state = job(done, "z", "ask", input=given or {"q": "why"})
    return one(state, requests={"ask": base | {"output": ANSWER} | request}, **top or {})


def reading(path, **request):
    return asking(to("z", assign={"k": f"{{{{ {path} }}}}"}), **request)


def guarded(guard, **request):
    return asking([to("z", guard), to("z")], **request)


def decide(allowed=None, **events):
    given = {"model": "default", "prompt": "?"} | ({"allowedEvents": allowed} if allowed else {})
    return job(None, "#m.z", "agent.decide", input=given) | on(**events)


def choosing(**settings):
    state = decide(GO="z")
    state["invoke"]["input"] |= settings
    return one(state, schemas={"events": {"GO": fields(n="number")}})


def inline(**settings):
    given = {"model": "default", "prompt": "?", "toolChoice": "auto"} | settings
    return one(job("z", "z", "agent.generateText", input=given))


def talking(role):
    return asking(prompt="", messages=[{"role": role, "content": "{{ input.q }}"}])


def grounded(document, wanted=None):
    document["states"]["a"]["meta"] = {"grounded": wanted or {"score": "number"}}
    return document


def regions(left, right, **more):
    return one({"type": "parallel", "states": {"l": left, "r": right}} | more)


def ending(output, schema, **more):
    final = FINAL | ({"output": output} if output else {})
    return flow({"a": on(GO="z"), "z": final}, schemas={"output": schema}, **more)


def using(first):
    return flow({"a": first, "b": job("z", "z", input="{{ context.k }}"), "z": FINAL})


def looping(guard, **back):
    states = {"a": choice(to("z", guard), "b"), "b": {"always": to("a", **back)}, "z": FINAL}
    return flow(states, context={"n": "{{ input.n }}"})


def escalating(state):
    """The parent's `always` leads to its own child, and so is tried again from there."""
    parent = group({"x": on(GO="#m.z"), "y": state}, always=to(".y", "{{ context.big }}"))
    return one(parent, context={"big": "{{ input.big }}"})


ENDS = group({"x": on(X="y"), "y": FINAL})
JULY = {"meta": {"dialect": "july"}}
LIST = {"context": {"k": []}}

# The workflow, then its only finding: severity, code, path, and a part of the message.
DEFECTS = [
    (one(job("z", "z", "jbo")), "error unknown-src a write `job`"),
    (one(job("z", "z", "agent.userInput")), "error unknown-src a --dialect july"),
    (one(job("z", "z", "pay"), actors={"pay": {}}), "error unbound-actor a `pay`"),
    (one(job("z", "z"), actors={"job": {"agent": "x"}}), "error unbound-actor a no agent folder"),
    (going(to("z", {"not": "okk"})), "error unknown-guard a write `ok`"),
    (going(to("z", "context.k")), "error unknown-guard a `{{ context.k }}`"),
    (going(to("z", actions={"type": "mail"})), "error unknown-action a `on.GO.actions`"),
    (asking(tools={"search": {}}), "error unknown-tool (root) `search`"),
    (asking(toolChoice="required"), "warning ignored-setting (root) `toolChoice`"),
    (asking(model="opnai/gpt-4.1"), "error unknown-model (root) `openai`"),
    (asking(model="openai/none-such"), "warning unknown-model (root) out of date"),
    (flow({"a": on(GO="z"), "b": ENDS, "z": FINAL}), "error unreachable-state b no path"),
    (
        flow({"a": on(GO="b.y"), "b": group({"x": {}, "y": {}}, **on(GO="z")), "z": FINAL}),
        "error unreachable-state b.x no path",
    ),
    (flow({"a": on(GO="b"), "b": on(GO="a")}), "warning missing-final (root) final"),
    (flow({"a": on(GO="z", NO="b"), "b": {}, "z": FINAL}), "error dead-end b nothing leads"),
    (flow({"a": on(GO="z", NO="b"), "b": ENDS, "z": FINAL}), "error dead-end b.y `onDone` to `b`"),
    (regions(ENDS, group({"x": {}}), onDone=to("z")), "error dead-end a.r.x nothing leads"),
    (flow({"a": on(GO="z", NO="b"), "b": on(GO="b"), "z": FINAL}), "warning cannot-finish b way"),
    (one({"always": to("a", **SET)} | on(GO="z")), "error eventless-cycle a for ever"),
    (
        one(group({"x": FINAL}, onDone=to("a"), **on(GO="z"))),
        "error eventless-cycle a.x for ever",
    ),
    (looping("{{ context.n }}"), "error eventless-cycle a `a`, `b`"),
    (escalating(job("#m.z", "#m.z")), "error eventless-cycle a.y once begun"),
    (escalating({"after": {"5s": to("#m.z")}}), "error eventless-cycle a.y once begun"),
    (escalating(on(GO="#m.z") | {"exit": SET}), "error eventless-cycle a.y once begun"),
    (
        one({"entry": SET, "always": to("a", reenter=True)} | on(GO="z")),
        "error eventless-cycle a for ever",
    ),
    (looping("ok"), "warning eventless-cycle a may go round"),
    (one(choice(to("z", "ok"))), "warning choice-without-default a no guard"),
    (going([to("z"), to("z", "ok")]), "error shadowed-transition a `on.GO[1]`"),
    (going([to("z", "{{ event.v }}")] * 2), "warning shadowed-transition a its guard"),
    (one(on(GO="z", X={"reenter": True})), "warning enters-active-state a no target"),
    (regions(on(X="r"), {}, **on(GO="z")), "warning enters-active-state a.l `a.r`"),
    (going("z", schemas={"events": {"GOO": {}}}), "warning undeclared-event a write `GOO`"),
    (going(to("z", actions=SET | {"type": "x"})), "warning ignored-action-key a `type`"),
    (one(on(GO="z") | {"output": 1}), "warning ignored-state-key a `output`"),
    (one(on(GO="z") | {"meta": {"failure": True}}), "warning ignored-state-key a top-level"),
    *(
        (flow({"a": on(GO="z"), "z": FINAL | more}), f"warning ignored-state-key z `{key}`")
        for more in (job(None, None), on(GO="a"), {"after": {"5s": to("a")}}, {"always": to("a")})
        for key in more
    ),
    (one(choice("z") | job("z", "z")), "warning ignored-state-key a `invoke`"),
    (one(job(None, "z")), "error invoke-without-on-done a rests for good"),
    (one(job(None, "z") | on(GO="z")), "warning invoke-without-on-done a nowhere"),
    (one(job("z", None)), "warning invoke-without-on-error a no `onError`"),
    (one(job("z", "a")), "error retry-without-reenter a reenter"),
    (one(job("a", "z") | on(GO="z")), "warning retry-without-reenter a to stay"),
    (one(group({"x": job("#m.z", "x")})), "error retry-without-reenter a.x reenter"),
    *(
        (
            one(group({"x": job(to("x", **SET), "#m.z")}) | way),
            "warning retry-without-reenter a.x stay",
        )
        for way in (
            {"always": to("z", "{{ context.k }}")},
            {"after": {"5s": to("z")}},
            on(GO="z"),
            job("z", "z"),
        )
    ),
    (regions(job("l", "#m.z"), on(GO="#m.z")), "warning retry-without-reenter a.l to stay"),
    (regions(*[job("#m.z", "#m.z", id="i")] * 2), "error duplicate-invoke-id a.r `a.l`"),
    (asking(metadata={}, seed=1), "warning ignored-setting (root) has `metadata`, which"),
    (inline(maxRetries=1), "warning ignored-setting a `maxRetries`"),
    (asking(model="openai/gpt-4.1", seed=1), "warning ignored-setting (root) `seed` is not sent"),
    (
        asking(model="anthropic/claude-sonnet-5-5", temperature=0),
        "warning ignored-setting (root) `temperature` is not sent",
    ),
    (asking(model="openai/gpt-4.1", topP="0.5"), "error invalid-setting (root) `topP`"),
    (asking(maxOutputTokens=0), "error invalid-setting (root) `maxOutputTokens`"),
    (asking(temperature="{{ input.q }}"), "error invalid-setting (root) is a string"),
    (asking(prompt="{{ input }}"), "error invalid-setting (root) `prompt` is an object"),
    (talking("robot"), "error invalid-setting (root) `messages.0.role`"),
    (inline(tools=["search"]), "error invalid-setting a `tools`"),
    (one(job("z", "z", "agent.generateText", input="hi")), "error invalid-setting a not an object"),
    (choosing(maxRetries="1"), "error invalid-setting a `maxRetries`"),
    (choosing(payloads={"GO": []}), "error decide-without-events a `payloads`"),
    (choosing(payloads={"GO": [{"n": "1"}]}), "error input-mismatch a `GO` cannot carry"),
    (grounded(asking(), ["score"]), "error invalid-grounding a no object"),
    (grounded(asking(), {"score": "loosely"}), "error invalid-grounding a `number`"),
    (grounded(asking(), {"score": ["number"]}), "error invalid-grounding a no known match"),
    (grounded(asking(), {"scor": "number"}), "error invalid-grounding a write `score`"),
    (grounded(asking(output={"type": "string"})), "error invalid-grounding a has none"),
    (grounded(inline()), "error invalid-grounding a has none"),
    (grounded(choosing()), "error invalid-grounding a no request"),
    (grounded(one(job("z", "z"))), "error invalid-grounding a no request"),
    (grounded(talking("assistant")), "error invalid-grounding a last message"),
    (going(to("z", actions={"type": "save"})), "error input-mismatch a the script `save`"),
    (one(job("z", "z", "save", input={"n": "{{ event.v }}!"})), "error input-mismatch a a string"),
    (one(job("z", "z", "save", input={"n": 1, "m": None})), "warning input-mismatch a 'm'"),
    (inline(output=ANSWER), "warning ignored-setting a `output`"),
    (going("z", requests=asking()["requests"]), "warning unused-request (root) requests.ask"),
    (asking(prompt=""), "error prompt-xor-messages (root) neither"),
    (
        asking(prompt="a", messages=[{"role": "user", "content": "b"}]),
        "error prompt-xor-messages (root) both",
    ),
    (one(decide()), "error decide-without-events a no event"),
    (
        one(decide(["A", "B"], A="z", B=to("z", **HUMAN))),
        "error decide-allows-human-event a `B`",
    ),
    (one(decide(["YES", "NO"], YES="z")), "error decision-event-unhandled a `NO`"),
    (regions(decide(A="#m.z"), on(OK="#m.z")), "warning decision-can-self-approve a.l `OK`"),
    (going(to("z", "{{ event.n > 1 }}")), 'error invalid-expression a "op"'),
    (going(to("z", "{{ !event.n }}")), 'error invalid-expression a "not"'),
    (reading("event.output.result.items[0]"), "error invalid-expression a result.items.0`"),
    (reading("true"), "error invalid-expression a without braces"),
    (asking(prompt="{{ context.q }}"), "error expression-out-of-scope (root) `input.q`"),
    (reading("input.q"), "error expression-out-of-scope a `context.q`"),
    (going("z", context={"k": "{{ event.v }}"}), "error expression-out-of-scope context `input`"),
    (reading("event.output.label"), "error unknown-path a `event.output.result.label`, or pass"),
    (reading("event.output"), "warning unknown-path a `event.output.result`"),
    (reading("event.output.result.lable", output=CLOSED), "error unknown-path a result.label`"),
    (reading("event.output.result.lable"), "warning unknown-path a lists no"),
    (reading("event.output.result.label.length"), "error unknown-path a is a string"),
    (going(to("z", "{{ context.kk }}"), **LIST), "error unknown-path a write `context.k`"),
    (asking(prompt="{{ input.other }}"), "error unknown-path (root) `q`"),
    (
        flow(
            asking("b")["states"] | {"b": choice(to("z", "{{ event.output.label }}"), "z")},
            requests=asking()["requests"],
        ),
        "error unknown-path b --dialect july",
    ),
    (using(on(A=to("b", **SET), B="b")), "warning read-before-assign b some path"),
    (using(on(A=to("z", **SET), B="b")), "error read-before-assign b no path"),
    (
        one(job("z", "z", input="{{ context.k }}") | {"entry": SET}),
        "error read-before-assign a own `entry`",
    ),
    (guarded("{{ event.output.result.items }}"), "error constant-guard a items.length`"),
    (going(to("z", "{{ context.k }}"), **LIST), "error constant-guard a even when empty"),
    (guarded(where("event.output.result.label", "==", "Yes")), "warning constant-guard a false"),
    (going(to("z", "{{ event.a }} {{ event.b }}")), 'error ambiguous-template a "all"'),
    (asking(prompt="{{ input.q }} {{ input.q }}"), "warning ambiguous-template (root) upstream"),
    (asking(to("z", assign={"k": "a {{ event.output.result }}"})), "warning object-in-text a JSON"),
    (ending(None, fields(n="number")), "error final-without-output z `n`"),
    (ending(None, {"properties": {"n": {}}}), "error final-without-output z `n`"),
    (ending(None, {"type": "string"}), "error final-without-output z add one"),
    (
        ending(None, {"$ref": "#/$defs/a", "$defs": {"a": ANSWER}}),
        "error final-without-output z add one",
    ),
    (ending({"n": "1"}, fields(n="number")), "error output-mismatch z `n`"),
    (ending({"n": "{{ context.k }}"}, fields(n="number"), **LIST), "error output-mismatch z list"),
    (
        going(
            to("z", actions={"emit": {"type": "E", "m": "{{ event.v }}"}}),
            schemas={"emitted": {"E": fields(n="number")}},
        ),
        "error output-mismatch a lacks `n`",
    ),
    (asking(given={"p": "{{ event.v }}"}), "error input-mismatch a lacks `q`"),
    (going("z", schemas={"context": fields(k="string")}, **LIST), "error input-mismatch context k"),
]

SOUND = [
    asking(model="openai/gpt-4.1", temperature=0, topP=None, maxOutputTokens=50),
    talking("{{ input.q }}"),
    choosing(payloads={"GO": [{"n": 1}, {"n": "{{ event.v }}"}]}, allowedEvents="{{ event.v }}"),
    grounded(talking("user")),
    grounded(asking(output=fields(score="number", **{f"k{n}": {"$ref": "#"} for n in range(99)}))),
    going(to("z", actions={"type": "save", "params": {"n": "{{ event.v }}"}})),
    asking(model="openai/gpt-4.1"),
    asking(model="local"),
    asking(model="{{ input.q }}"),
    one(job("z", "z", "agent.userInput"), **JULY),
    reading("event.output.label", top=JULY),
    reading("event.output.result.items.0.any.thing"),
    reading("event.output.result.more", output=ANSWER | {"additionalProperties": True}),
    reading("event.output.result.a b?", output=fields(**{"a b?": "string"})),
    reading("event.output.result.b", output={"anyOf": [CLOSED, fields(b="string")]}),
    reading("event.output.result.label", output={"$ref": "#/$defs/a", "$defs": {"a": CLOSED}}),
    guarded("{{ event.output.result.items }}", output=ANSWER | {"required": []}),
    guarded(where("event.output.result.score", ">", 1)),
    # A deep target brings its ancestors' handlers with it.
    flow({"a": on(GO="#m.b.x"), "b": group({"x": {}}, **on(GO="z")), "z": FINAL}),
    regions(ENDS, ENDS, onDone=to("z")),
    regions(on(GO="#m.z"), {}),
    regions(decide(["OK"]), on(OK="#m.z")),
    regions(decide(A="#m.z"), on(OK=to("#m.z", **HUMAN))),
    looping(where("context.n", ">", 2), actions={"increment": "n"}),
    one(group({"x": {}}, always=to(".x"), **on(GO="z"))),
    one(group({"x": on(X="y"), "y": FINAL | job("#m.z", "#m.z")})),
    escalating(on(GO="#m.z")),
    escalating(job("#m.z", "#m.z") | {"entry": {"assign": {"big": False}}}),
    one({"entry": SET, "always": to("a")} | on(GO="z")),
    one(job("z", to("a", reenter=True))),
    one(job(None, None) | {"on": {"*": to("z")}}),
    flow({"a": job("b", "z", id="i"), "b": job("z", "z", id="i"), "z": FINAL}),
    using(on(A=to("b", **SET), B=to("b", **SET))),
    using(group({"x": on(X=to("y", **SET)), "y": FINAL}, onDone=to("b"))),
    using(on(A=SET, B=to("b", "{{ context.k }}"), C="z")),
    ending(None, {}),
    ending(None, ANSWER | {"type": ["object", "null"]}),
    ending({"n": "{{ context.k }}"}, fields(n="integer"), context={"k": "{{ input.n }}"}),
]


@pytest.mark.parametrize(("document", "expected"), DEFECTS, ids=[text for _, text in DEFECTS])
def test_a_defect_gives_one_finding(document, expected):
    *head, text = expected.split(" ", 3)
    findings = check(machine_of(document), HOST).findings
    assert [[each.severity, each.code, each.path] for each in findings] == [head], findings
    assert text in findings[0].message


def test_a_forced_tool_must_be_one_of_the_requests():
    (found,) = check(machine_of(asking(toolChoice={"type": "tool", "name": "t"})), HOST).errors
    assert (found.code, "toolChoice" in found.message) == ("unknown-tool", True)


@pytest.mark.parametrize("document", SOUND)
def test_a_sound_workflow_gives_none(document):
    assert check(machine_of(document), HOST).findings == []


def test_each_extension_is_reported_only_on_request():
    step = to("z", where("event.n", ">", 1), actions={"increment": "n"})
    document = one(job(step, "z"), actors={"b": {"agent": "b"}}, properties=[{"reachable": "z"}])
    document["states"]["a"]["invoke"]["onDone"]["guard"]["path"] = "event.output"
    machine = machine_of(document)
    assert check(machine, HOST).findings == []
    assert [
        each.message.split("`")[1] for each in check(machine, HOST, portable=True).findings
    ] == [
        *("properties", "actors.b.agent", "invoke.onDone.guard", "invoke.onDone.actions"),
        "invoke.src",
    ]


def test_grounding_is_an_extension():
    (found,) = check(machine_of(grounded(asking())), HOST, portable=True).findings
    assert (found.code, found.message.split("`")[1]) == ("not-portable", "meta.grounded")


def test_a_failing_end_is_an_extension():
    document = flow({"a": on(GO="z"), "z": FINAL | {"meta": {"failure": True}}})
    (found,) = check(machine_of(document), HOST, portable=True).findings
    assert (found.code, found.message.split("`")[1]) == ("not-portable", "meta.failure")


@pytest.mark.parametrize("given", [{}, {"output": {"error": "no stock"}}])
def test_a_failing_end_is_not_held_to_the_outputs_schema(given):
    def errors(fails):
        end = FINAL | given | {"meta": {"failure": fails}}
        document = flow({"a": on(GO="z"), "z": end}, schemas={"output": ANSWER})
        return len(check(machine_of(document), HOST).errors)

    assert (errors(True), errors(False)) == (0, 1)


def test_a_property_that_is_not_proved_is_an_error():
    states = {"a": on(A="b", B="z", C=to("c", "{{ context.no }}")), "b": on(A="z"), "c": FINAL}
    claims = [{"before": ["b", "z"]}, {"before": ["b", "c"]}, {"reachable": "b"}]
    machine = machine_of(flow(states | {"z": FINAL}, context={"no": False}, properties=claims))
    broken, vacuous = check(machine).errors
    assert (broken.code, vacuous.code) == ("property-broken", "property-vacuous")
    assert [step.name for step in broken.witness] == [None, "B"]
    assert "property-unproved" in {each.code for each in check(machine, max_states=1).errors}


def test_every_code_is_tested_and_documented():
    manual = (Path(__file__).parents[2] / "docs/workflow-checks.md").read_text()
    assert {text.split()[1] for _, text in DEFECTS} | {"not-portable"} == set(CODES)
    assert set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.MULTILINE)) >= set(CODES)
