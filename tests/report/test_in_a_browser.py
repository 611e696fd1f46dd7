"""Whatever a model or a file said stays text, and every page fits its window."""

import pytest
from support.browser import DESKTOP, PHONE
from support.journals import DONE, reply, stored, turn

from seatrial.report.run_page import run_page
from seatrial.report.trial_page import trial_page

pytestmark = pytest.mark.slow

HOSTILE = (
    "\"'><x-in></title></style></pre></svg>--><script>alert(1)</script>`<x-in>`"
    "<img src=a.png onerror=alert(2)><link rel=stylesheet href=a.css>[a](javascript:alert(3))"
    f"<meta http-equiv=refresh content='0;a.html'>\u202e\x1b{'W' * 300}"
)
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
FOREIGN = "x-in, script, link, [onerror], img:not([src^='data:']), a:not([href^='#']), body meta"


@pytest.fixture
def opened(visit, tmp_path):
    def show(html, **options):
        (tmp_path / "page.html").write_text(html)
        return visit(tmp_path / "page.html", **options)

    return show


def test_hostile_text_in_every_field_stays_text(opened, every_kind, trial_of, png):
    pages = [run_page(run) for run in every_kind(HOSTILE)]
    files = {HOSTILE: (b"a\n", HOSTILE.encode()), f"{HOSTILE}.png": (None, png)}
    pages.append(run_page(stored(*turn(HOSTILE, HOSTILE, **{HOSTILE: HOSTILE}), files=files)))
    marks = {(model, arm): ["wrong", "refused"] for model in "ab" for arm in ("agent", "plain")}
    pages.append(trial_page(*trial_of(marks, HOSTILE)))
    for html in pages:
        seen = opened(html)
        seen.page.evaluate(UNFOLD)
        assert seen.page.locator(FOREIGN).count() == 0
        text = seen.page.inner_text("body")
        assert "<script>alert(1)</script>" in text and "\u202e" not in text
        for width, height in (DESKTOP, (700, 900), PHONE):
            seen.page.set_viewport_size({"width": width, "height": height})
            assert seen.overflow() == 0
        assert (seen.requests, seen.complaints) == ([], [])
        seen.page.close()


def test_the_policy_alone_would_stop_markup_that_got_through(opened):
    markup = "<script>alert(1)</script><img src=a.png><main>"
    seen = opened(run_page(stored()).replace("<main>", markup))
    assert seen.requests == []
    assert len(seen.complaints) == 2
    assert all("Content Security Policy" in complaint for complaint in seen.complaints)


def test_dark_on_a_screen_is_light_on_paper(opened):
    page = opened(run_page(stored(reply("hi"), DONE)), color_scheme="dark").page
    colour = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(colour) == "rgb(17, 22, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


def test_a_long_run_opens_at_its_end_and_unfolds_by_clicks(opened):
    turns = (turn(command=f"step {n}", result=f"result {n}.") for n in range(2000))
    page = opened(run_page(stored(*(event for each in turns for event in each), DONE))).page
    assert page.locator("summary code", has_text="step 1999").is_visible()
    assert not page.get_by_text("result 0.", exact=True).is_visible()
    page.locator(".groups > details > summary").first.click()
    page.locator(".call summary").first.click()
    assert page.get_by_text("result 0.", exact=True).is_visible()
