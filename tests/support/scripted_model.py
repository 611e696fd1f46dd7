"""A scripted model: a real chat-completions server on loopback that records what it is sent."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from seatrial import Model


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    finish: str | None = None
    usage: tuple | None = (100, 10)


@dataclass
class Raw:
    """A response exactly as given. With `drop`, it claims more bytes than it sends.

    With `then`, it never ends, and repeats that text until the client leaves.
    """

    body: str
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)
    drop: bool = False
    then: str | None = None


def call(name, /, **arguments):
    return Reply(calls=[(name, json.dumps(arguments))])


def bash(command):
    return call("Bash", command=command)


def write(path, content):
    return call("Write", file_path=path, content=content)


def error(status, message="no", code=None, **headers):
    body = json.dumps({"error": {"message": message, "code": code}})
    return Raw(body, status, headers={"Retry-After": "0", **headers})


def catalogue(*models, **more):
    """A list of models in OpenAI's shape. Each is a name, or a whole entry."""
    entries = [{"id": model} if isinstance(model, str) else model for model in models]
    return {"object": "list", "data": entries, **more}


class Scripted:
    """Each entry is text, JSON, a `Reply`, a `Raw`, or a function of the request giving one.

    The last entry repeats. `catalogue` answers GET /models: it is JSON or a `Raw`. As a function of
    the path it answers every GET. `requests`, `headers` and `paths` record the POSTs, and `gets`
    the path and headers of each GET. With `tls`, a server's context, it speaks HTTPS.
    """

    def __init__(self, tls=None):
        self.script, self.requests, self.headers = ["Done."], [], []
        self.catalogue, self.paths, self.gets = catalogue("scripted"), [], []
        self.closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.owner = self
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        self.model = Model("scripted", base_url=self.url)
        self.options = ["--model", "scripted", "--base-url", self.url]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def plays(self, *script):
        self.script, self.requests, self.paths = list(script), [], []
        return self

    def said(self, index=-1):
        """The newest message of a request."""
        return self.requests[index]["messages"][-1]["content"]

    @property
    def results(self):
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def look_up(self, path):
        if callable(self.catalogue):
            answer = self.catalogue(path)
        else:
            answer = self.catalogue if path.partition("?")[0].endswith("/models") else error(404)
        return answer if isinstance(answer, Raw) else Raw(json.dumps(answer))

    def respond(self, request):
        self.requests.append(request)
        entry = self.script[min(len(self.requests), len(self.script)) - 1]
        entry = entry(request) if callable(entry) else entry
        if isinstance(entry, Raw):
            return entry
        if not isinstance(entry, Reply):
            entry = Reply(entry if isinstance(entry, str) else json.dumps(entry))
        return _encode(entry, len(self.requests), request.get("stream"), request.get("model"))


def _encode(reply, turn, stream, model):
    calls = [
        {
            "index": n,
            "id": f"c{turn}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }
        for n, (name, arguments) in enumerate(reply.calls)
    ]
    finish = reply.finish or ("tool_calls" if calls else "stop")
    usage = reply.usage and {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
    usage = usage and usage | {"total_tokens": sum(reply.usage)}
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls}
    if not stream:
        choice = {"index": 0, "message": message, "finish_reason": finish}
        head = {"id": f"r{turn}", "object": "chat.completion", "created": 1, "model": model}
        return Raw(json.dumps({**head, "choices": [choice], "usage": usage}))
    events = [
        {"choices": [{"delta": message}]},
        {"choices": [{"delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    return Raw(body, content_type="text/event-stream")


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # many agents may connect at once


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner = self.server.owner
        owner.gets.append((self.path, self.headers))
        self._send(owner.look_up(self.path))

    def do_POST(self):
        owner = self.server.owner
        owner.headers.append(self.headers)
        owner.paths.append(self.path)
        self._send(owner.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

    def _send(self, raw):
        body = raw.body.encode()
        try:
            self.send_response(raw.status)
            self.send_header("Content-Type", raw.content_type)
            if raw.then is None:
                self.send_header("Content-Length", str(len(body) + raw.drop))
            for name, value in raw.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
            while raw.then is not None and not self.server.owner.closed.wait(0.01):
                self.wfile.write(raw.then.encode())
        except ConnectionError:
            pass  # the client was interrupted

    def log_message(self, *_):
        pass
