"""The fixture must notice what the pages' tests assert the absence of."""

import pytest
from support.browser import PHONE


@pytest.mark.slow
def test_the_browser_notices_scripts_requests_and_overflow(visit, tmp_path):
    path = tmp_path / "page.html"
    path.write_text('<script>alert(1)</script><img src="a.png"><p style="width:2000px">wide')
    seen = visit(path, PHONE)
    assert "dialog: 1" in seen.complaints
    assert seen.requests == [(tmp_path / "a.png").as_uri()]
    assert seen.overflow() > 1000
