import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.cluster_servers import PREFIX, SCRIPT, dev

pytestmark = pytest.mark.slow


def test_both_servers_start_keep_their_data_and_stop(postgres, monkeypatch):
    monkeypatch.setenv("SEATRIAL_SERVERS", PREFIX or "")
    if not PREFIX:
        try:
            dev.find("temporal", None)
        except dev.Missing as error:
            pytest.skip(str(error))
    with ExitStack() as stack:
        command = [sys.executable, SCRIPT, "--data", dev.data_folder(None, stack)]
        for statement, said in (("CREATE TABLE t AS SELECT 7", "SELECT 1"), ("TABLE t", "7")):
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
                try:
                    url, address = (script.stdout.readline().strip().split("=")[1] for _ in "12")
                    assert postgres.sql(statement, url) == said
                    second = subprocess.run(command, capture_output=True, text=True)
                    assert second.returncode == 1 and "another dev-cluster" in second.stderr
                finally:
                    script.send_signal(signal.SIGTERM)
            assert script.returncode == 0
            for port in (url.rpartition(":")[2].partition("/")[0], address.partition(":")[2]):
                assert dev.free_port(int(port))


def test_a_port_that_is_taken_is_named():
    with socket.create_server((dev.HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(dev.Failure, match=f"port {port} cannot be used"):
            dev.free_port(port)


def test_a_missing_program_comes_with_the_command_that_installs_it():
    with pytest.raises(dev.Missing, match="micromamba create"):
        dev.find("no-such-server", None)
