"""A real browser for the pages that the product writes.

Mark a test that uses `visit` as `slow`. It skips where there is no Chromium or no Playwright.
"""

import shutil
from dataclasses import dataclass, field

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FLAGS = (
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
)
PHONE, DESKTOP = (360, 740), (1280, 900)


@dataclass
class Visit:
    """An open page. `requests` is whatever it asked for beyond itself, all of it refused, and
    `complaints` has its dialogs, exceptions and console errors, a policy's refusals among them."""

    page: object
    requests: list = field(default_factory=list)
    complaints: list = field(default_factory=list)

    def overflow(self):
        """Pixels by which the page is wider than its window."""
        return self.page.evaluate(
            "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        )


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """`visit(path, size=DESKTOP, **options)` opens a file; options are `new_context`'s."""
    contexts = []

    def open_page(path, size=DESKTOP, **options):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        address, seen = path.resolve().as_uri(), Visit(contexts[-1].new_page())

        def route(asked):
            if asked.request.url == address:
                asked.continue_()
            else:
                seen.requests.append(asked.request.url)
                asked.abort()

        def dialog(shown):
            seen.complaints.append(f"dialog: {shown.message}")
            shown.dismiss()

        def console(message):
            if message.type == "error":
                seen.complaints.append(message.text)

        contexts[-1].route("**/*", route)
        seen.page.on("dialog", dialog)
        seen.page.on("console", console)
        seen.page.on("pageerror", lambda error: seen.complaints.append(str(error)))
        seen.page.goto(address)
        return seen

    yield open_page
    for context in contexts:
        context.close()
