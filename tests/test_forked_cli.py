"""The fixture `cli` itself, which tests also call from the scripted server's threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.mark.slow
def test_commands_that_overlap_each_get_their_own_outcome(cli, server):
    asked, answered = threading.Event(), threading.Event()

    def hold(_):
        asked.set()
        return "Overlapped." if answered.wait(30) else "Alone."

    with ThreadPoolExecutor() as threads:
        held = threads.submit(cli, "do", "Wait.", *server.plays(hold).options)
        assert asked.wait(60)
        refused = cli("runs", "show", "no-such-run")
        answered.set()
    assert "no-such-run" in refused.error["message"]
    assert held.result().data["output"] == "Overlapped."
