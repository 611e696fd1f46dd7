"""`examples/minimal.py`, run as it stands."""

import runpy
from pathlib import Path

import pytest

MINIMAL = str(Path(__file__).parents[2] / "examples/minimal.py")
RIGHT, UNESCAPED = r"\d+\.\d+\.\d+", r"\d+.\d+.\d+"


@pytest.fixture(autouse=True)
def chosen_model(server, monkeypatch):
    monkeypatch.setenv("SEATRIAL_MODEL", "ollama/scripted")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")


def test_a_wrong_answer_is_sent_back_and_the_repaired_one_printed(server, capsys):
    server.plays(UNESCAPED, RIGHT)
    runpy.run_path(MINIMAL)
    assert "must not match 1x0x0" in server.said()
    assert capsys.readouterr().out == f"{RIGHT}\n"


@pytest.mark.parametrize("answer", [UNESCAPED, ".*", "(", "Done, it works."])
def test_an_answer_that_stays_wrong_is_never_printed(server, capsys, answer):
    server.plays(answer)
    with pytest.raises(SystemExit, match="ended as stalled"):
        runpy.run_path(MINIMAL)
    assert capsys.readouterr().out == ""
