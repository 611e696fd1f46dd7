"""What a process pays before its work begins. `benchmarks/start.py` measures it."""

import json
import subprocess
import sys

import pytest
from support.scripted_model import call, catalogue

# Each import of a library is paid by every program that uses Seatrial, so a new one is a decision.
LIBRARIES_OF_A_RUN = {
    *("h11", "httpx2", "idna", "jsonschema_rs", "msgspec"),
    *("seatrial", "tomli_w", "typing_extensions"),
    *("backports", "brotli", "brotlicffi"),  # httpx2 looks for these, and needs none
}
UNUSED_BY_A_RUN = (
    *("audit", "batch", "builder", "cluster", "commands", "flow", "frontends", "memory", "report"),
    *("trial", "workflow", "mcp_client.session", "models.adapter", "models.listed.package"),
    *("models.codecs.anthropic", "models.local.serving", "skills", "tools.web_fetch"),
    *("tools.bash", "tools.builtin"),
)
# 2,500 tokens. Of the tokenizers in docs/measurements.md, none takes under 3 bytes for a token.
MAX_REQUEST_BYTES = 7500

ONE_RUN = """
import sys
sys.modules["genai_prices"] = None  # as without extras
before = set(sys.modules)
from seatrial import Agent, Model

def double(number: int) -> int:
    return 2 * number

model = Model("gpt-4.1", base_url=sys.argv[1])
result = Agent("Double it.", model=model, tools=[double]).run_sync("21")
assert result.exit == "completed" and result.cost.usd > 0 and not result.cost.estimated, result
for name, module in sys.modules.items():
    file = getattr(module, "__file__", None) or ""
    if name not in before and (name.startswith("seatrial") or "-packages/" in file):
        print(name)
"""


def within(modules, packages):
    starts = tuple(f"seatrial.{package}." for package in packages)
    return [name for name in modules if f"{name}.".startswith(starts)]


@pytest.mark.slow
def test_a_run_with_one_function_loads_nothing_for_other_features(server):
    server.catalogue = catalogue("gpt-4.1")
    server.plays(call("double", number=21), "42")
    loaded = subprocess.check_output([sys.executable, "-c", ONE_RUN, server.url], text=True).split()
    assert "seatrial.runtime.calls.dispatch" in loaded
    assert {name.partition(".")[0] for name in loaded} <= LIBRARIES_OF_A_RUN
    assert within(loaded, UNUSED_BY_A_RUN) == []


@pytest.mark.parametrize("word", ["--help", "describe"])
def test_a_question_about_the_tool_loads_nothing_that_runs_agents(word):
    command = [sys.executable, "-X", "importtime", "-m", "seatrial", word]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = [line.rpartition("|")[2].strip() for line in lines]
    assert "seatrial.frontends.cli.parser" in loaded
    unused = ("core.events", "folder", "models", "sandbox", "workflow.machine", "workspace")
    assert within(loaded, unused) == []
    assert {"asyncio", "logging"}.isdisjoint(loaded)


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_the_general_agents_first_request_is_small(cli, server, api):
    options = (*server.options, "--api", api, "--on-ask", "wait", "--dry-run")
    body = cli("do", "Make the failing test pass.", *options).data["request"]["body"]
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    assert all(f'"{tool}"' in text for tool in ("AskUserQuestion", "Delegate", "Patch", "WebFetch"))
    assert len(text.encode()) < MAX_REQUEST_BYTES
