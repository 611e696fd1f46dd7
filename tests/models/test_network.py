"""A real proxy and a real TLS server. Only the proxy knows `model.test`, which is on loopback."""

import base64
import select
import shutil
import socket
import ssl
import subprocess
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import httpx2
import pytest
import trustme
from support.connections import Listener, complete, prepared
from support.scripted_model import Scripted

from seatrial import Model, SeatrialError
from seatrial.models.network import proxy_for

pytestmark = pytest.mark.usefixtures("direct")


class _Relay(BaseRequestHandler):
    def handle(self):
        head = self.request.recv(1 << 16)
        self.server.heads.append(head.decode())
        if self.server.refusal:
            self.request.sendall(f"HTTP/1.1 {self.server.refusal}\r\n\r\n".encode())
            return
        with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
            if head.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            other = {self.request: upstream, upstream: self.request}
            while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)


@pytest.fixture
def proxy():
    with ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay:
        relay.daemon_threads, relay.heads, relay.refusal = True, [], None
        relay.address = f"127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        yield relay
        relay.shutdown()


@pytest.fixture
def secure(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "model.test").configure_cert(context)
    server = Scripted(tls=context)
    server.bundle = tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(server.bundle)
    yield server
    server.close()


def problem_of(model, operator=None):
    with pytest.raises(SeatrialError) as caught:
        complete(model, operator=operator)
    return caught.value.problem


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_plain_calls_go_through_the_proxy(server, proxy, monkeypatch, variable):
    proxy.upstream = server.port
    monkeypatch.setenv(variable, proxy.address)
    assert complete(Model("m", base_url="http://model.test/v1")).message.text == "Done."
    assert proxy.heads[0].startswith("POST http://model.test/v1/chat/completions ")


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_secure_calls_are_tunnelled(secure, proxy, monkeypatch, variable):
    proxy.upstream = secure.port
    monkeypatch.setenv(variable, f"http://me:pw@{proxy.address}")
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.bundle))
    model = Model("m", base_url="https://model.test/v1", api_key="sk-mine")
    assert complete(model).message.text == "Done."
    (head,) = proxy.heads
    assert head.startswith("CONNECT model.test:443 ")
    assert base64.b64encode(b"me:pw").decode() in head
    assert "sk-mine" not in head


@pytest.mark.parametrize(("refusal", "attempts"), [("407 Sign in", 1), ("502 Bad Gateway", 4)])
def test_a_proxy_that_refuses(proxy, monkeypatch, refusal, attempts):
    proxy.refusal = refusal
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{proxy.address}")
    problem = problem_of(Model("m", base_url="https://model.test/v1"))
    assert (problem.code, len(proxy.heads)) == ("PROXY_ERROR", attempts)
    assert "hunter2" not in problem.message


def test_loopback_is_never_proxied(server, proxy, monkeypatch):
    proxy.refusal = "502 Bad Gateway"
    monkeypatch.setenv("ALL_PROXY", proxy.address)
    assert complete(server.model).message.text == "Done."
    assert proxy.heads == []


@pytest.mark.parametrize(
    ("exempt", "url", "bypassed"),
    [
        ("*", "https://a.test", True),
        ("b.test, A.test", "https://a.test", True),
        ("a.test", "https://x.a.test", True),
        (".a.test", "https://x.a.test", True),
        ("*.a.test", "https://x.a.test", True),
        ("a.test", "https://xa.test", False),
        ("a.test:443", "https://a.test", True),
        ("a.test:8443", "https://a.test", False),
        ("10.0.0.0/8", "https://10.1.2.3", True),
        ("10.0.0.0/8", "https://192.0.2.1", False),
        ("fd00::/8", "https://[fd00::1]", True),
        ("[fd00::1]:443", "https://[fd00::1]", True),
        (",", "https://a.test", False),
    ],
)
def test_no_proxy(monkeypatch, exempt, url, bypassed):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert proxy_for(httpx2.URL(url)) == (None if bypassed else "http://proxy.test:3128")


@pytest.mark.parametrize(
    "value", ["ftp://me:hunter2@p.test", "http://", "http://p.test:x", "p.test:99999", "a b"]
)
def test_a_bad_proxy_is_named_and_not_shown(monkeypatch, value):
    monkeypatch.setenv("HTTPS_PROXY", value)
    with pytest.raises(SeatrialError) as caught:
        proxy_for(httpx2.URL("https://model.test"))
    assert caught.value.problem.hint == "unset HTTPS_PROXY"
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_bundle_is_trusted_beside_the_others(secure, monkeypatch, tmp_path, variable):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for each in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.setenv(each, str(secure.bundle if each == variable else tmp_path / "other.pem"))
    assert complete(secure.model).message.text == "Done."


@pytest.mark.parametrize("variable", ["SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_folder_of_certificates_is_trusted(secure, monkeypatch, tmp_path, variable):
    if not shutil.which("openssl"):
        pytest.skip("only `openssl` names certificates as a folder needs them")
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    monkeypatch.setenv(variable, str(tmp_path))
    assert complete(secure.model).message.text == "Done."


def test_an_unknown_certificate_is_not_retried_and_says_what_to_set(secure):
    heard = Listener()
    problem = problem_of(secure.model, heard)
    assert (problem.code, heard.notes, secure.requests) == ("CERTIFICATE_ERROR", [], [])
    assert "`SSL_CERT_FILE`" in problem.message


def test_https_to_a_plain_server_is_not_retried(server):
    heard = Listener()
    problem = problem_of(Model("m", base_url=server.url.replace("http", "https")), heard)
    assert (problem.code, heard.notes) == ("TLS_ERROR", [])


@pytest.mark.parametrize(
    ("variable", "name", "said"),
    [
        ("SSL_CERT_FILE", "gone", "cannot be read"),
        ("CURL_CA_BUNDLE", "junk", "no PEM"),
        ("SSL_CERT_DIR", "junk", "not a folder"),
    ],
)
def test_a_bad_certificate_setting_stops_only_secure_calls(
    server, secure, monkeypatch, work, variable, name, said
):
    (work / "junk").write_text("junk")
    monkeypatch.setenv(variable, str(work / name))
    with pytest.raises(SeatrialError, match=f"`{variable}`.*{said}"):
        prepared(secure.model)
    assert complete(server.model).message.text == "Done."
