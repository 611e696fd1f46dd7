"""A tiny MCP server on stdio. Its argument is JSON that says how it misbehaves.

A call's arguments say what it does. Each message, and its own id, go to the file `log`.
"""

import json
import os
import signal
import sys
import time

how = json.loads(sys.argv[1])
pages = how.get("pages", [[{"name": "echo", "inputSchema": {"type": "object"}}]])


def log(entry):
    with open(how["log"], "a") as file:
        print(json.dumps(entry), file=file)


def send(**message):
    print(how.get("banner", ""), end="")
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def called(given):
    if "die" in given:
        sys.exit(given["die"])
    if "form" in given:
        form = {"message": "Who goes there?", "requestedSchema": given["form"]}
        send(id="form", method="elicitation/create", params=form)
        return text(json.loads(input()).get("result"))
    if "env" in given:
        return text([os.environ.get(name) for name in given["env"]])
    if "size" in given:
        return text("é" * given["size"])
    return given.get("result", text(given))


log({"pid": os.getpid(), "cwd": os.getcwd()})
if how.get("stubborn"):
    signal.signal(signal.SIGTERM, lambda *_: log({"method": "TERM"}))
while not os.path.exists(how.get("after", "/")):
    time.sleep(0.01)
print("x" * how.get("noise", 0), *sys.argv[2:], file=sys.stderr, flush=True)
if "exit" in how:
    sys.exit(how["exit"])
for line in sys.stdin:
    log(message := json.loads(line))
    method, params = message.get("method"), message.get("params") or {}
    if "id" not in message or how.get("mute") or "hang" in params.get("arguments", ()):
        continue
    if "banner" in how:
        send(method="notifications/message", params={"level": "info", "data": "hello"})
        send(id=9999, result={})
    if method == "initialize" and "modern" in how:
        send(id=message["id"], error={"code": -32601, "message": "no such method"})
        continue
    if method == "server/discover":
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    elif method == "initialize":
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
        result["serverInfo"] = {"name": "mock", "version": "1"}
    elif method == "tools/list":
        number = int(params.get("cursor", 0))
        result = {"tools": pages[min(number, len(pages) - 1)]}
        cursor = how.get("cursor", number + 1 < len(pages) and str(number + 1))
        result |= {"nextCursor": cursor} if cursor else {}
    else:
        result = called(params["arguments"])
    if "modern" in how:
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    send(id=message["id"], result=result)
while how.get("stubborn"):
    time.sleep(1)
