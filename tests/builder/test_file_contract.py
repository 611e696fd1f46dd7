import asyncio

import pytest

from seatrial.builder.files.contract import ask_file_contract


class EditsEverything:
    async def ask(self, topic, question, schema, lint):
        paths = schema["properties"]["files"]["properties"]
        return {"files": dict.fromkeys(paths, "edit"), "only_converts": False}


@pytest.mark.parametrize(
    ("sentence", "command", "paths", "parts"),
    [
        ("Tidy until `ruff check .` and `pytest -q` pass", "ruff check . && pytest -q", [], ()),
        ("Change `app.py` so that `tox` passes", "tox", ["app.py"], ()),
        ("Fix this Node.js project until npm test passes", "npm test", [], ()),
        ("Fix the failing tests", "python -m pytest -q", [], ()),
        ("Write a pytest guide to docs/guide.md", None, ["docs/guide.md"], ()),
        (
            "Write out.csv with the columns id, `sum` and day",
            None,
            ["out.csv"],
            ("id", "sum", "day"),
        ),
    ],
)
def test_what_a_sentence_names(sentence, command, paths, parts):
    contract = asyncio.run(ask_file_contract(sentence, EditsEverything()))
    assert (contract.command, list(contract.roles), contract.must_contain) == (
        command,
        paths,
        parts,
    )
