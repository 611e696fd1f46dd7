from seatrial.workspace.judge import Judge


def test_an_exception_to_protection_need_not_match_a_file(work):
    patterns = ["/*", "!/up.sql", "typo/"]
    assert Judge(work, protect=patterns).unmatched(patterns, ["app.db"]) == ["typo/"]
