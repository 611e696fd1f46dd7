"""TLS, the key and the namespace, against a real gateway in front of the real server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
from support.cluster_servers import PREFIX, dev

pytestmark = pytest.mark.slow

KEY = "key-for-temporal"


@pytest.fixture
def guarded(fleet):
    """The fleet, with every variable set that the gateway needs."""
    pytest.importorskip("grpc")
    authority, top = trustme.CA(), fleet.top
    authority.cert_pem.write_to_path(top / "ca.pem")
    trustme.CA().cert_pem.write_to_path(top / "other-ca.pem")
    authority.issue_cert("temporal.test").private_key_and_cert_chain_pem.write_to_path(
        top / "server.pem"
    )
    client = authority.issue_cert("worker.test")
    client.cert_chain_pems[0].write_to_path(top / "client.pem")
    client.private_key_pem.write_to_path(top / "client.key")
    (top / "key").write_text(f"\ufeff{KEY}\r\n")
    command = [sys.executable, Path(__file__).with_name("gateway.py"), fleet.address, top, KEY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as gateway:
        settings = {
            "TLS_CA": top / "ca.pem",
            "TLS_CERT": top / "client.pem",
            "TLS_KEY": top / "client.key",
            "TLS_SERVER_NAME": "temporal.test",
            "API_KEY_FILE": top / "key",
        }
        fleet.variables |= {f"SEATRIAL_TEMPORAL_{name}": v for name, v in settings.items()}
        fleet.variables["SEATRIAL_TEMPORAL"] = f"127.0.0.1:{int(gateway.stdout.readline())}"
        yield fleet
        gateway.kill()


def test_a_batch_runs_over_mutual_tls_with_a_key_in_its_own_namespace(guarded):
    create = ("operator", "namespace", "create", "-n", guarded.queue, "--address", guarded.address)
    subprocess.run([dev.find("temporal", PREFIX), *create], check=True, capture_output=True)
    guarded.variables["SEATRIAL_TEMPORAL_NAMESPACE"] = guarded.queue
    worker = guarded.worker("w")
    guarded.inputs(2)
    client = guarded.batch(SEATRIAL_TEMPORAL_API_KEY=KEY, SEATRIAL_TEMPORAL_API_KEY_FILE="")
    assert client.data["rows"]["verified"] == 2
    assert KEY not in json.dumps([worker.lines, client.lines])


def test_each_wrong_setting_is_refused_by_name(guarded):
    top = guarded.top
    cases = [
        ({"API_KEY_FILE": "", "API_KEY": "hush-wrong"}, "PERMISSION_DENIED"),
        ({"API_KEY": "hush-second"}, "INVALID_ARGUMENT"),
        ({"API_KEY_FILE": "hush-not-a-file"}, "INVALID_ARGUMENT"),
        ({"TLS_CA": top / "other-ca.pem"}, "CERTIFICATE_ERROR"),
        ({"TLS_SERVER_NAME": "other.test"}, "CERTIFICATE_ERROR"),
        ({"TLS_CERT": "", "TLS_KEY": ""}, ("CERTIFICATE_ERROR", "NETWORK_ERROR")),
        ({"TLS_KEY": ""}, "INVALID_ARGUMENT"),
        ({"TLS": "off"}, "INVALID_ARGUMENT"),
        ({"NAMESPACE": "absent"}, "NOT_FOUND"),
    ]
    for settings, code in cases:
        variables = {f"SEATRIAL_TEMPORAL_{name}": value for name, value in settings.items()}
        error = guarded.worker("w", wait=False, **variables).error
        assert error["code"] in code and "hush" not in json.dumps(error), error
