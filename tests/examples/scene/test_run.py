"""The whole of a run from the command line, and its page in a browser."""

import json
import struct

import pytest
from msgspec.structs import replace
from support.browser import PHONE
from support.scene_example import CASES, DESCRIBED, SCENE, laid_out, repaired, room
from support.scripted_model import Reply

# isort: split
from room.route import Floor
from room.show.page import page

pytestmark = pytest.mark.slow

SENTENCE = "A room with a lamp on the desk, for a piano tuner."
KINDS = "oak desk with a drawer", "table lamp"
WAIVER = {"code": "NOT_IN_ROOM", "entities": ["piano"], "reason": "It is the tuner's."}


def test_a_run_is_approved_delegated_repaired_shown_and_cached(server, cli, work, any_backend):
    objects = [
        {"name": "desk", "kind": KINDS[0], "against": "north"},
        {"name": "lamp", "kind": KINDS[1], "on": "desk", "shift": [-1, 0]},
    ]
    draft = room("study", objects=objects, route=["door", "desk"], waivers=[WAIVER])
    calls = [("Delegate", json.dumps({"agent": "object", "task": kind})) for kind in KINDS]
    described = []

    def play(request):
        messages = request["messages"]
        if (task := messages[1]["content"]) in KINDS:
            described.append(task)
            return DESCRIBED[task]
        turn = sum(message["role"] == "assistant" for message in messages)
        steps = ["A desk and a lamp.", Reply(calls=calls), draft]
        return steps[turn] if turn < len(steps) else repaired(draft, messages[-1]["content"])

    def run(folder):
        folder.mkdir()
        parked = cli("run", str(SCENE), SENTENCE, *server.options, cwd=folder)
        assert (parked.status, list(folder.iterdir())) == (9, [])
        assert parked.error["question"]["estimate"]["axes"]["sim_seconds"] > 0
        return cli(*parked.error["hint"].split()[1:], cwd=folder).data

    server.plays(play)
    first = run(work / "first")
    assert (first["verified"], first["turns"], sorted(described)) == (True, 4, sorted(KINDS))
    assert "`lamp`" in server.said() and "measured 0.75 m, threshold 0.01 m" in server.said()
    assert any("tuner's" in json.dumps(finding) for finding in first["findings"])
    views = [path.read_bytes() for path in (work / "first/views").iterdir()]
    assert len(set(views)) == 5
    assert {struct.unpack(">II", view[16:24]) for view in views} == {(960, 640)}
    assert {"room.xml", "room.usda", "walk.html"} < set(first["changed"])

    second = run(work / "second")
    assert (second["verified"], len(described)) == (True, 2)
    assert 0 < second["spent"]["sim_seconds"] < first["spent"]["sim_seconds"]
    for name in ("room.xml", "room.usda"):
        assert (work / "first" / name).read_bytes() == (work / "second" / name).read_bytes()


def test_one_can_walk_in_the_page_and_text_stays_text(visit, tmp_path):
    text = "</script><img src=x onerror=alert(1)> $data <!--"
    layout = laid_out(room("study", title=text))
    layout.room.objects[-1] = replace(layout.room.objects[-1], kind=text)
    legs = Floor(layout).legs()
    (tmp_path / "walk.html").write_text(page(text + CASES["study"]["input"], layout, legs, {}))
    seen = visit(tmp_path / "walk.html", size=PHONE)
    tab = seen.page
    assert tab.inner_text("h1") == tab.title() == text
    assert tab.is_visible("#view") and not tab.is_visible("#fallback")
    colours = """() => {
      painter.draw(eye(), gaze());
      const { width, height } = view, pixels = new Uint8Array(4 * width * height);
      context.readPixels(0, 0, width, height, context.RGBA, context.UNSIGNED_BYTE, pixels);
      return new Set(new Uint32Array(pixels.buffer)).size;
    }"""
    assert tab.evaluate(colours) > 500

    # Walk east at the bookcase, whose front is at 3.675: the visitor stops a radius short of it.
    tab.evaluate("() => { walker.place = [3, 2.1]; walker.heading = 0; }")
    tab.keyboard.down("w")
    tab.wait_for_function("() => walker.place[0] > 3.4", timeout=120_000)
    tab.evaluate("() => stride([2, 0])")
    tab.keyboard.up("w")
    assert tab.evaluate("() => walker.place") == pytest.approx([3.425, 2.1], abs=0.02)

    tab.evaluate("() => { walker.place = [2.45, 1.6]; lookAt([2.42, 2.87, 0.63], 1); }")
    tab.click("#view")
    assert tab.inner_text("#status") == "desk: oak desk with a drawer, 28 kg"
    assert tab.evaluate("() => links.find((link) => link.name === 'drawer').goal") == 1

    tab.click("#tour")
    tab.evaluate("() => { while (tour.length) follow(0.1); }")
    assert tab.evaluate("() => walker.place") == pytest.approx(legs[-1][-1])
    assert tab.inner_text("#status") == "At the bookcase"
    assert (seen.requests, seen.complaints, seen.overflow()) == ([], [], 0)
