import html
import re
import shlex
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from support.random_workflows import Maker
from support.workflows import FINAL, choice, fields, flow, group, job, on, saved, to, where

from seatrial.folder.workflows import machine_of
from seatrial.workflow import machine as m
from seatrial.workflow.drawing.diagram import diagram_of
from seatrial.workflow.drawing.layout import Box, TooLarge, lay_out
from seatrial.workflow.drawing.lettering import rows_of, size_of
from seatrial.workflow.drawing.mermaid import mermaid
from seatrial.workflow.drawing.svg import svg
from seatrial.workflow.exploration.explore import explore

SHAPES = {"svg", "title", "g", "rect", "circle", "polygon", "path", "text"}
HOSTILE = [
    '</text><script>alert("x")</script>',
    "a; b: c %% d",
    '%%{init: {"theme": "dark"}}%%',
    "x\nclick s0 href y\x00\x1b[2J\u202e\uffff",
    "direction LR",
    "]]> &amp; #59; --> [*] }",
    "**bold** _it_ `code` $$x$$ [a](b)",
    "<<fork>> [[choice]] :::path",
    "1. 注文",
]
REFUNDS = flow(
    {
        "route": choice(to("pay", where("context.sum", "<=", 100)), "review"),
        "review": on(YES="pay", NO="end", NOTE={"assign": {"seen": True}})
        | {"after": {"500": to("end")}},
        "pay": job("end", "review"),
        "end": FINAL,
    },
    context={"sum": "{{ input.sum }}"},
    schemas={"input": fields(sum="number")},
)


def hostile(text):
    """The text is wherever any text may be, and is on the path to `default`."""
    guard = where("event.v", "==", text)
    inner = group({"note": {"description": text, "on": {text: {}}}}, description=text)
    states = {"end": {"on": {text: to("state", guard)}}, "state": inner | on(GO="default")}
    states |= dict.fromkeys(("default", "direction", "root", "__x__", "a--b", "$$"), FINAL)
    return flow(states, id=text, description=text, properties=[{"never": "default"}])


def drawn(document, *claims):
    machine = machine_of(document)
    properties = [m.Property(claim(machine.states)) for claim in claims] or machine.properties
    verdicts = explore(machine, properties).verdicts if properties else [None]
    return diagram_of(machine, verdicts[0])


def texts(element):
    return [each.text for each in element.findall(".//{*}text") if each.text]


def overlap(a, b):
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return across > 0.01 and down > 0.01


def within(a, b):
    return b.x < a.x < a.x + a.width < b.x + b.width and b.y < a.y < a.y + a.height < b.y + b.height


def touches(point, box):
    (x, y), right, bottom = point, box.x + box.width, box.y + box.height
    gaps = x - box.x, right - x, y - box.y, bottom - y
    return abs(min(gaps)) < 0.01


@pytest.mark.parametrize("seed", range(20))
def test_a_random_machine_is_drawn_whole_and_nothing_collides(seed):
    machine = machine_of(Maker(seed, ours=True).workflow())
    diagram = diagram_of(machine)
    picture = svg(diagram)
    assert picture == svg(diagram_of(machine))
    groups = [g for g in ElementTree.fromstring(picture).findall("{*}g") if g.get("id")]
    assert [(g[0].text, texts(g)[0]) for g in groups] == [
        (path, state.key) for path, state in machine.states.items()
    ]
    assert sorted(re.findall(r'state "\W*(\w+)', mermaid(diagram))) == sorted(
        state.key for state in machine.states.values()
    )

    boxes, routes = lay_out(diagram)
    targets = sum(len(t.targets) for state in machine.states.values() for t in state.transitions)
    assert sum(arrow.source.kind != "initial" for arrow in routes) == targets
    labels = {arrow: route.label for arrow, route in routes.items() if route.label}
    solid = {node: box for node, box in boxes.items() if not node.children}
    for node, box in boxes.items():
        assert all(within(boxes[child], box) for child in node.children)
        assert not any(overlap(boxes[a], boxes[b]) for a, b in combinations(node.children, 2))
        if node.children:
            solid[node] = Box(box.x + 16, box.y + 8, *size_of(rows_of(node)))
    assert not any(overlap(*pair) for pair in combinations([*solid.values(), *labels.values()], 2))
    for arrow, (points, label) in routes.items():
        assert touches(points[0], boxes[arrow.source]) and touches(points[-1], boxes[arrow.target])
        assert label is None or within(label, boxes[diagram.root])
        around = {*arrow.source.line(), *arrow.target.line()}
        others = [*solid.values(), *(box for each, box in labels.items() if each is not arrow)]
        others += (box for node, box in boxes.items() if node.children and node not in around)
        corners = [(*map(min, a, b), *map(max, a, b)) for a, b in pairwise(points)]
        for left, top, right, bottom in corners:  # A curve stays between its ends.
            swept = Box(left, top, right - left + 0.02, bottom - top)
            assert not any(overlap(swept, box) for box in others)


@pytest.mark.parametrize("text", HOSTILE)
def test_what_an_author_wrote_stays_text(text):
    diagram = drawn(hostile(text))
    shown = " ".join(text.split()).encode("unicode_escape").decode() if "\0" in text else text
    picture = ElementTree.fromstring(svg(diagram).encode())
    assert {each.tag.partition("}")[2] for each in picture.iter()} <= SHAPES
    assert not any("href" in key or "url(" in v for e in picture.iter() for key, v in e.items())
    assert picture[0].text == shown and diagram.steps

    words = r"(?:#\d+;|<br>|</?b>|[^\"#;:%<>{}`*$&\\\n])+"
    statement = (
        rf'state "{words}" as s\d+( \{{)?|\}}|(s\d+|\[\*\]) --> (s\d+|\[\*\])( : {words})?'
        r"|classDef \w+ \S+|class [s\d,]+ \w+"
    )
    source = mermaid(diagram)
    assert all(re.fullmatch(statement, line.strip()) for line in source.splitlines()[1:])
    assert "direction" not in source
    assert f"</b> {shown} [" in html.unescape(source.replace("#", "&#"))


def test_each_kind_of_state_and_transition_has_its_words():
    both = {"type": "parallel", "states": {"a": {}, "b": group({"c": FINAL})}, "onDone": to("end")}
    source = mermaid(drawn(REFUNDS | {"states": REFUNDS["states"] | {"both": both}}))
    assert [line.strip() for line in source.splitlines() if "classDef" not in line] == [
        "stateDiagram-v2",
        'state "◇ route" as s0',
        'state "review<br>waits for a person<br>NOTE stays here" as s1',
        'state "pay<br>runs job" as s2',
        *('state "end" as s3', "s3 --> [*]"),
        *('state "both" as s4 {', 'state "a" as s5', "--"),
        *('state "b" as s6 {', 'state "c" as s7', "s7 --> [*]", "[*] --> s7", "}", "}"),
        "[*] --> s0",
        *("s0 --> s2 : [context.sum #60;= 100]", "s0 --> s1 : [else]"),
        *("s1 --> s2 : YES", "s1 --> s3 : NO", "s1 --> s3 : after 500 ms"),
        *("s2 --> s3 : done", "s2 --> s1 : error", "s4 --> s3 : done"),
        "class s1 person",
    ]


def test_only_an_event_from_outside_is_drawn_as_refused():
    state = job([{}], [{}]) | on(NO={}) | {"after": {"5s": {}}}
    (node,) = drawn(flow({"a": state})).root.children[1:]
    assert [each.text for each in node.remarks if each.kind == "stay"] == [
        *("NO is refused", "done stays here", "error stays here", "after 5s stays here")
    ]


def test_the_path_is_numbered_thick_and_told():
    diagram = drawn(REFUNDS, lambda states: m.Before(states["review"], states["end"]))
    source = mermaid(diagram)
    marked = re.findall(r"(\S+) --> (\S+) : <b>▶ (\d)", source)
    assert marked == [("[*]", "s0", "1"), ("s0", "s2", "1"), ("s2", "s3", "2")]
    assert "class s0,s2,s3 path" in source
    picture = ElementTree.fromstring(svg(diagram))
    thick = [texts(g)[:2] for g in picture.findall("{*}g/*[@stroke-width='3']/..")]
    assert [each[0] for each in thick] == ["route", "pay", "end", "1", "1", "2"]
    caption = " ".join(texts(picture.find("*[@id='caption']")))
    assert re.search(r'1 start with \{"sum": \S+\} → route → pay 2 job gives .*→ end', caption)


def test_an_initial_marker_is_on_the_path_only_where_it_was_followed():
    def marked(target):
        inner = group({"first": on(NEXT="last"), "last": {}})
        document = flow({"a": on(GO=target), "b": inner}, properties=[{"never": "last"}])
        arrows = drawn(document).arrows
        return [(each.target.name, each.steps) for each in arrows if each.source.kind == "initial"]

    assert marked("b") == [("a", "1"), ("first", "2")]
    assert marked("b.first") == [("a", "1"), ("first", "")]


def ring(count, **events):
    return flow({f"n{n}": on(GO=f"n{(n + 1) % count}", **events) for n in range(count)})


def test_a_long_workflow_is_drawn_and_a_vast_one_is_refused(cli, work):
    assert svg(drawn(ring(200))).count("waits for a person") == 200
    with pytest.raises(TooLarge, match="far apart"):
        svg(drawn(ring(600, BACK="n0")))
    error = cli("workflow", "draw", saved(work, ring(1001)), "--output", "a.svg").error
    assert "more than 1,000 states" in error["message"] and not (work / "a.svg").exists()
    assert "as s1000" in cli(*shlex.split(error["hint"])[1:]).data["mermaid"]


def test_the_hint_of_a_broken_claim_leads_to_its_picture(cli, work):
    (work / "flow.svg").write_text("mine")
    error = cli("workflow", "explore", saved(work, REFUNDS), "--before", "review", "pay").error
    data = cli(*shlex.split(error["hint"])[1:]).data
    assert data["highlighted"]["witness"] == error["witness"] and "▶ 1" in data["mermaid"]
    assert cli(*shlex.split(data["next"])[1:]).data["output"] == "flow-2.svg"
    assert "the claim fails here" in texts(ElementTree.parse(work / "flow-2.svg"))


def test_claims_of_the_command_line_take_the_place_of_the_workflows_own(cli, work):
    saved(work, REFUNDS | {"properties": [{"reachable": "end"}, {"never": "pay"}]}, "workflow.json")
    assert cli("workflow", "draw", ".").data["highlighted"]["claim"] == "`pay` is never entered"
    shown = cli("workflow", "draw", ".", "--reach", "pay", "--format", "text")
    assert shown.stdout == mermaid(drawn(REFUNDS)) and "--output" in shown.stderr


@pytest.mark.parametrize("name", ["a.svg", "a.mmd"])
def test_only_an_untouched_drawing_is_replaced_unasked(cli, work, name):
    command, file = ("workflow", "draw", saved(work, REFUNDS), "--output", name), work / name
    assert cli(*command, "--dry-run").data["actions"] and not file.exists()
    assert cli(*command).data["output"] == name
    plain = file.read_bytes()
    file.write_bytes(plain.replace(b"\n", b"\r\n"))
    assert cli(*command, "--never", "pay").status == 0 and b"fails here" in file.read_bytes()
    file.write_bytes(edited := plain.replace(b"review", b"mine"))
    error = cli(*command).error
    assert (error["code"], file.read_bytes()) == ("CONFLICT", edited)
    *meant, last = shlex.split(error["hint"])[1:]
    assert last == "--dry-run" and cli(*meant).status == 0 and file.read_bytes() == plain


@pytest.mark.parametrize(
    ("name", "status"), [("flow.json", 2), ("no/a.svg", 3), ("d.svg", 2), ("x" * 300 + ".svg", 8)]
)
def test_a_place_that_cannot_take_a_drawing_is_refused(cli, work, name, status):
    (work / "d.svg").mkdir()
    outcome = cli("workflow", "draw", saved(work, REFUNDS), "--output", name, "--overwrite")
    assert outcome.error["exit_code"] == status
    assert sorted(each.name for each in work.iterdir()) == ["d.svg", "flow.json"]
