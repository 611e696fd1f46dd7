import asyncio
import gzip
import os
import random
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from seatrial.sandbox import Access
from seatrial.tools.tool import Denied, ToolError
from seatrial.tools.web_fetch import MAX_BYTES, Arguments, WebFetch
from seatrial.tools.web_text import html_text


class Web(ThreadingHTTPServer):
    """A loopback server, and a resolver that leads every name to it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.lookups = {}, [], []

    def page(self, path, body=b"", kind="text/plain", status=200, **headers):
        self.pages[path] = (status, {"Content-Type": kind, **headers}, body)

    def url(self, path="/", host="docs.test", scheme="http"):
        return f"{scheme}://{host}:{self.server_port}{path}"

    async def resolve(self, name):
        self.lookups.append(name)
        return ["127.0.0.1"]

    def fetch(self, url=None, hosts=("docs.test",), denied=(), **options):
        access = Access(hosts=hosts, denied_hosts=denied)
        tool = WebFetch(access, **{"resolver": self.resolve} | options)
        return asyncio.run(tool.call(Arguments(url or self.url()), tool.cap))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(OSError):
            if body is None:
                self.rfile.read()  # until the client gives up
            else:
                self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Web() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def test_a_page_is_fetched_from_the_address_that_was_checked(web):
    web.page("/", b"<h1>Hi</h1><a href=next>on</a>", "text/html")
    assert web.fetch() == f"# Hi\n\n[on]({web.url('/next')})"
    assert web.lookups == ["docs.test"]
    assert web.requests[0][1]["Host"] == f"docs.test:{web.server_port}"


def test_a_certificate_is_checked_against_the_name(web, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("docs.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    web.socket = context.wrap_socket(web.socket, server_side=True)
    web.page("/", b"private")
    assert web.fetch(web.url(scheme="https")) == "private"
    with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
        web.fetch(web.url(host="other.test", scheme="https"), hosts=("other.test",))


@pytest.mark.parametrize("hosts", [(), ("*.test",), ("*",), ("docs.test:1",)])
@pytest.mark.parametrize("host", ["docs.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_that_was_not_named_is_refused(web, hosts, host):
    with pytest.raises(Denied, match="private address"):
        web.fetch(web.url(host=host), hosts=hosts)
    assert web.requests == []


def test_a_denied_host_is_not_even_looked_up(web):
    with pytest.raises(Denied, match="denied host"):
        web.fetch(web.url(host="DOCS.test."), denied=("*.test",))
    with pytest.raises(Denied):
        WebFetch(Access(denied_hosts=("docs.test",))).permit(Arguments(web.url()))
    assert web.lookups == []


@pytest.mark.parametrize(
    "url",
    ["", "docs.test", "file:///a", "http://", "http://a:b@docs.test", "http://2130706433/",
     "http://docs.test:0/", "http://docs.test:99999", "http://a b/", "http://docs.test/\0"],
)  # fmt: skip
def test_a_bad_url_is_explained(url):
    with pytest.raises(ToolError, match="The URL"):
        WebFetch(Access()).validate(Arguments(url))


def test_a_redirect_is_followed_only_to_a_host_that_is_allowed(web):
    other = web.url("/end", "other.test")
    web.page("/", status=302, Location="/hop", Set_Cookie="id=1")
    web.page("/hop", status=301, Location=other)
    web.page("/end", b"there")
    assert web.fetch().endswith(f"To go on, fetch {other}")
    assert "other.test" not in web.lookups
    arrived = f"[Redirected to {other}]\nthere"
    assert web.fetch(hosts=("docs.test", "other.test")) == arrived
    with pytest.raises(Denied, match="private address"):
        web.fetch(hosts=("docs.test", "*.test"))
    with pytest.raises(Denied, match="denied host"):
        web.fetch(hosts=("docs.test", "other.test"), denied=("other.test",))
    sent = {name for _, headers in web.requests for name in headers}
    assert sent == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"status": 302, "Location": "/"}, "more than 10 times"),
        ({"status": 302, "Location": "file:///a"}, "a URL that is refused"),
        ({"status": 302, "Location": "http://[x"}, "URL|fetched"),
        ({"status": 404, "body": b"gone"}, "HTTP status 404.\ngone"),
        ({"kind": "image/png", "body": b"x"}, r"binary \(image/png"),
        ({"body": b"a\0b"}, "binary"),
        ({"body": b"not gzip", "Content_Encoding": "gzip"}, "could not be fetched"),
        ({"body": b"x", "Content_Encoding": "br"}, "compressed as 'br'"),
    ],
)
def test_what_cannot_be_read_is_a_clear_error(web, page, message):
    web.page("/", **page)
    with pytest.raises(ToolError, match=message):
        web.fetch()


def test_a_server_that_never_finishes_is_given_up(web):
    web.page("/", None)
    with pytest.raises(ToolError, match="did not arrive"):
        web.fetch(timeout=0.1)


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_a_large_page_is_cut_and_says_so(web, coding):
    body = b"a" * 2 * MAX_BYTES
    web.page("/", gzip.compress(body, 1) if coding == "gzip" else body, Content_Encoding=coding)
    note, text = web.fetch().split("\n")
    assert note.startswith("[Only the first") and len(text) == MAX_BYTES


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/plain; charset=ISO-8859-1", "é€".encode("cp1252")),
        ("text/html", "<meta charset='iso-8859-15'>é€".encode("iso-8859-15")),
        ("text/plain; charset=utf-8", "é€".encode("utf-16")),
        ("application/ld+json; charset=nonsense", "é€".encode()),
        ("text/plain; charset=hex", "é€".encode()),
        ("application/octet-stream", "é€".encode("cp1252")),
    ],
)
def test_charsets_are_decoded(web, kind, body):
    web.page("/", body, kind)
    assert web.fetch() == "é€"


def test_behind_a_proxy_the_name_is_passed_on_unless_it_is_known_to_be_private(web, monkeypatch):
    async def unknown(name):
        raise OSError("no such name")

    monkeypatch.setenv("HTTP_PROXY", web.url("", "127.0.0.1"))
    web.page("http://docs.test/a", b"proxied")
    assert web.fetch("http://docs.test/a", hosts=(), resolver=unknown) == "proxied"
    with pytest.raises(Denied, match="private address"):
        web.fetch("http://docs.test/a", hosts=())
    monkeypatch.setenv("NO_PROXY", "docs.test")
    with pytest.raises(ToolError, match="no such name"):
        web.fetch("http://docs.test/a", resolver=unknown)


def test_html_keeps_its_structure_and_loses_its_machinery():
    html = """<!doctype html><title>T</title><style>p {}</style><script>if (a<b) "<p>"</script>
    <h2>Use <code>f</code></h2><!-- no --><p>a &amp;\n <b>b</b> < c<svg><text>x</text></svg>
    <a title="a > b" href='/x?a=1&amp;b=2'>link</a> <a href="javascript:f()">js</a><a href=y></a>
    <ol><li>one<ul><li>in</ul><li>two</ol><pre><code>if a:\n    <i>b</i>\n</code></pre>
    <table><tr><th>k<th>v<th>w<tr><td>1<td><td><img alt=pic></table>"""
    assert html_text(html, "http://docs.test/d/") == (
        "T\n\n## Use `f`\n\na & b < c [link](http://docs.test/x?a=1&b=2) js\n"
        "1. one\n  - in\n2. two\n\n```\nif a:\n    b\n```\n\nk | v | w\n1 | | pic"
    )


def test_text_before_any_soup_of_tags_survives():
    tags = ["pre", "a href=//[", "a", "ol", "li", "svg", "code", "td", "script", "h1"]
    pieces = [f"<{end}{tag}>" for tag in tags for end in ("", "/")]
    pieces += ["<", "<!--", '="', "<a ", "&#" + "9" * 5000, "x", " "]
    chance = random.Random(0)
    for _ in range(300):
        soup = "".join(chance.choices(pieces, k=20))
        assert html_text(f"kept {soup}", "http://docs.test/").startswith("kept")
