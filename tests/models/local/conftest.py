"""A loopback imitation of the model hub, and a tiny checkpoint with random weights."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from seatrial.core.operator import Operator

PAGE = 3  # entries of a listing, so few that every checkpoint needs a second page


class Hub(ThreadingHTTPServer):
    """Like the real hub, it redirects to large files on another origin, here another port."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.hub = self.storage = self
        self.repos = {}  # (repo, revision) -> {name: bytes}
        self.statuses = {}  # repo -> the status of every answer about it
        self.sizes = {}  # name -> the size that the listing claims
        self.faults = []  # for successive downloads of large files: a status, or body -> body
        self.honours_range = True
        self.requests = []
        self.downloads = []  # (name, the first byte asked for)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def add(self, repo, files, revision="main"):
        self.repos[repo, revision] = files

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


def is_large(name):
    return name.endswith((".gguf", ".safetensors"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server.hub, urlsplit(self.path)
        self.server.requests.append(self)
        listing = url.path.startswith("/api/models/")
        owner, model, _, revision, *name = unquote(url.path).split("/")[3 if listing else 1 :]
        repo, name = f"{owner}/{model}", "/".join(name)
        files = hub.repos.get((repo, revision), {})
        if repo in hub.statuses or not files or not (listing or name in files):
            self.answer(hub.statuses.get(repo, 404))
        elif listing:
            self.list(files, int(parse_qs(url.query).get("cursor", [0])[0]))
        elif is_large(name) and self.server is hub:
            headers = {
                "Location": hub.storage.url + url.path,
                "X-Linked-Size": len(files[name]),
                "X-Linked-ETag": f'"{hashlib.sha256(files[name]).hexdigest()}"',
            }
            self.answer(302, headers=headers)
        else:
            self.send_file(name, files[name])

    do_HEAD = do_GET

    def list(self, files, cursor):
        entries = [{"type": "directory", "path": "docs", "oid": "0" * 40}]
        for name, data in files.items():
            size = self.server.sizes.get(name, len(data))
            blob = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
            large = {"lfs": {"oid": hashlib.sha256(data).hexdigest()}} if is_large(name) else {}
            entries.append({"type": "file", "path": name, "size": size, "oid": blob, **large})
        after = cursor + PAGE
        link = f'<{self.server.url}{urlsplit(self.path).path}?cursor={after}>; rel="next"'
        page = json.dumps(entries[cursor:after]).encode()
        self.answer(200, page, {"Link": link} if after < len(entries) else {})

    def send_file(self, name, data):
        hub = self.server.hub
        if self.command == "HEAD":
            return self.answer(200, data)
        asked = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        hub.downloads.append((name, asked))
        start = asked if hub.honours_range else 0
        fault = hub.faults.pop(0) if hub.faults and is_large(name) else bytes
        if isinstance(fault, int):
            return self.answer(fault)
        body = fault(data[start:])
        length = {"Content-Length": max(len(body), len(data) - start)}
        return self.answer(206 if start else 200, body, length)

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Used by every test, so that none can reach the real hub."""
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    hub = Hub()
    hub.storage = Hub()
    hub.storage.hub = hub
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    yield hub
    for server in (hub, hub.storage):
        server.shutdown()
        server.server_close()


class Person(Operator):
    def __init__(self):
        self.answer = False
        self.notes, self.questions, self.steps = [], [], []
        self.on_progress = lambda label, done, total: None

    def note(self, level, code, message):
        self.notes.append((level, message))

    def confirm(self, question, subject=None):
        self.questions.append(question)
        return self.answer

    def progress(self, label, done, total):
        assert threading.current_thread() is threading.main_thread()
        self.steps.append((label, done, total))
        self.on_progress(label, done, total)


@pytest.fixture
def person():
    return Person()


class Checkpoint:
    """One layer of the SmolLM3 architecture, with a token for each byte."""

    TEMPLATE = "{% for m in messages %}OWN {{ m.role }}: {{ m.content }}\n{% endfor %}"

    def __init__(self, seed=0, width=64, inner=96, window=32768):
        gguf, np = pytest.importorskip("gguf"), pytest.importorskip("numpy")
        self.vocab = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
        self.config = {
            "model_type": "smollm3",
            "num_hidden_layers": 1,
            "max_position_embeddings": window,
            "hidden_size": width,
            "intermediate_size": inner,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "vocab_size": len(self.vocab) + 2,  # the end token, and a row that no token uses
            "rms_norm_eps": 1e-6,
            "rope_theta": 5e6,
            "eos_token_id": len(self.vocab),
        }
        shapes = {
            "embed_tokens": (self.config["vocab_size"], width),
            "layers.0.input_layernorm": (width,),
            "layers.0.self_attn.q_proj": (width, width),
            "layers.0.self_attn.k_proj": (width // 2, width),
            "layers.0.self_attn.v_proj": (width // 2, width),
            "layers.0.self_attn.o_proj": (width, width),
            "layers.0.post_attention_layernorm": (width,),
            "layers.0.mlp.gate_proj": (inner, width),
            "layers.0.mlp.up_proj": (inner, width),
            "layers.0.mlp.down_proj": (width, inner),
            "norm": (width,),
        }
        random = np.random.default_rng(seed)
        # Multiples of 1/512 below 1/4 are exact in every stored type.
        self.weights = {
            f"model.{name}.weight": (random.integers(-127, 128, shape) / 512).astype(np.float32)
            for name, shape in shapes.items()
        }

    def files(self, dtype="BF16"):
        end = {"id": len(self.vocab), "content": "<|im_end|>", "special": True}
        vocab = {text: i for i, text in enumerate(self.vocab)}
        model = {"type": "BPE", "vocab": vocab, "merges": [["a", "b"]]}
        names = list(self.weights)
        return {
            "config.json": json.dumps(self.config).encode(),
            "tokenizer.json": json.dumps({"model": model, "added_tokens": [end]}).encode(),
            "chat_template.jinja": self.TEMPLATE.encode(),
            "model-00001-of-00002.safetensors": self.shard(names[:5], dtype),
            "model-00002-of-00002.safetensors": self.shard(names[5:], dtype),
        }

    def shard(self, names, dtype):
        header, data = {"__metadata__": {"format": "pt"}}, b""
        for name in names:
            weight = self.weights[name]
            if dtype == "BF16":
                raw = weight.view("<u2")[..., 1::2].tobytes()
            else:
                raw = weight.astype("<f2" if dtype == "F16" else "<f4").tobytes()
            offsets = [len(data), len(data) + len(raw)]
            header[name] = {"dtype": dtype, "shape": weight.shape, "data_offsets": offsets}
            data += raw
        text = json.dumps(header).encode()
        return len(text).to_bytes(8, "little") + text + data


@pytest.fixture
def make_checkpoint():
    return Checkpoint
