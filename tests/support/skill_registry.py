"""A loopback imitation of the skills.sh API, and repositories to install from."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


def row(name, source="someone/kit", installs=5000):
    return {"id": f"{source}/{name}", "name": name, "source": source, "installs": installs}


class Registry:
    """`answers` has, by query or `*`, rows, a status, raw bytes, or `None` for no answer."""

    def __init__(self):
        self.answers, self.asked, self._closed = {}, [], threading.Event()
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                registry.asked.append(asked := dict(parse_qsl(url.query)))
                answer = registry.answers.get(asked["q"], registry.answers.get("*", []))
                answer = answer if url.path == "/api/search" else 404
                if answer is None:
                    registry._closed.wait()
                    return
                self.send_response(answer if isinstance(answer, int) else 200)
                self.end_headers()
                raw = isinstance(answer, bytes)
                self.wfile.write(answer if raw else json.dumps({"skills": answer}).encode())

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 16

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


def git(folder, *arguments, given=None):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, input=given)
    return done.stdout.decode().strip()


def publish(folder):
    """Commit all that is in it, and return the commit."""
    git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "x")
    return git(folder, "rev-parse", "HEAD")
