"""Configure mock MCP servers, and see what they heard."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support.files import plant
from support.scripted_model import call

SCRIPT = Path(__file__).with_name("mock_mcp.py")
FORM = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


class Mock:
    def __init__(self, name="m", **how):
        self.log = Path(os.environ["SEATRIAL_HOME"]).with_name(f"{name}.log")
        how = json.dumps(how | {"log": str(self.log)})
        self.entry = {"command": sys.executable, "args": ["-S", str(SCRIPT), how]}

    def heard(self, method=None):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [each for each in map(json.loads, lines) if each.get("method") == method]

    @property
    def starts(self):
        return len(self.heard())

    @property
    def calls(self):
        return [each["params"]["name"] for each in self.heard("tools/call")]

    @property
    def alive(self):
        command = ["ps", "-o", "stat=", "-p", str(self.heard()[-1]["pid"])]
        return subprocess.run(command, capture_output=True).stdout.strip()[:1] not in b"Z"


def configure(folder, file=".mcp.json", **servers):
    entries = {name: getattr(each, "entry", each) for name, each in servers.items()}
    plant(Path(folder), {file: json.dumps({"mcpServers": entries})})


def tool(name, schema=None, **more):
    return {"name": name, "inputSchema": schema or {"type": "object"}, **more}


def echo(**arguments):
    return call("mcp__m__echo", **arguments)


def offered(server, index=0):
    names = (each["function"]["name"] for each in server.requests[index].get("tools", ()))
    return [name for name in names if name.startswith("mcp__")]
