"""Spans, as a real collector receives them and as a host program's provider sees them."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.files import plant
from support.mcp_servers import Mock, configure, echo
from support.memory_entries import many
from support.scripted_model import call, error

pytestmark = pytest.mark.slow
otlp = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")

HOST = """
import json, sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from seatrial import Agent, Model

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
tracer = trace.get_tracer("host")

def fetch() -> None:
    tracer.start_span("query").end()

with tracer.start_as_current_span("request"):
    Agent("x", model=Model("scripted", base_url=sys.argv[1]), tools=[fetch]).run_sync("go")
spans = exporter.get_finished_spans()
names = {span.context.span_id: span.name for span in spans}
print(json.dumps({span.name: span.parent and names[span.parent.span_id] for span in spans}))
"""


@pytest.fixture
def collected(monkeypatch):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in otlp.ExportTraceServiceRequest.FromString(body).resource_spans:
                spans.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{collector.server_port}"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        yield spans
        collector.shutdown()


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def test_a_run_is_one_trace_without_its_content(cli, server, work, collected, any_backend):
    plant(work, {"a": "private words"})
    server.plays(call("Read", file_path="a"), call("Reed"), "Done.")
    data = cli("do", "private task", "--check", "true", *server.options).data
    *children, root = collected
    assert [span.name for span in collected] == [
        *("verify baseline", "chat scripted", "execute_tool Read", "chat scripted"),
        *("execute_tool unknown", "chat scripted", "verify work", "invoke_agent general"),
    ]
    assert {span.parent_span_id for span in children} == {root.span_id}
    chat, whole = attributes(children[1]), attributes(root)
    assert (children[1].kind, root.kind) == (root.SPAN_KIND_CLIENT, root.SPAN_KIND_INTERNAL)
    assert (chat["gen_ai.operation.name"], chat["gen_ai.provider.name"]) == ("chat", "custom")
    assert (chat["gen_ai.usage.input_tokens"], whole["gen_ai.usage.input_tokens"]) == (100, 300)
    assert (whole["gen_ai.conversation.id"], whole["seatrial.exit"]) == (
        data["run_id"],
        "completed",
    )
    assert whole["seatrial.cost.usd"] == pytest.approx(data["cost"]["usd"])
    assert attributes(children[4])["error.type"] == "rejected_schema"
    assert "private" not in str(collected)


def test_the_call_that_chooses_memories_is_upkeep(cli, server, work, collected, any_backend):
    many(work)
    cli("do", "go", *server.plays({"names": []}, "Done.").options)
    choice, turn, _ = map(attributes, collected)
    assert (choice["seatrial.purpose"], turn["seatrial.purpose"]) == ("upkeep", "turns")
    assert choice["gen_ai.usage.input_tokens"] == 100


def test_content_is_recorded_on_request_and_failures_have_a_type(
    cli, server, collected, monkeypatch
):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    server.plays(error(401))
    cli("do", "private task", *server.options)
    chat, root = map(attributes, collected)
    assert json.loads(chat["gen_ai.input.messages"])[0]["parts"][0]["content"] == "private task"
    assert (chat["error.type"], root["error.type"]) == ("PROVIDER_REFUSED", "authorless_failure")


@pytest.mark.parametrize("off", [("OTEL_SDK_DISABLED", "true"), ("OTEL_TRACES_EXPORTER", "none")])
def test_the_usual_switches_turn_it_off(cli, server, collected, monkeypatch, off):
    monkeypatch.setenv(*off)
    assert (cli("do", "go", *server.options).data["exit"], collected) == ("completed", [])


def test_nothing_of_it_is_loaded_unless_it_is_configured(cli, server):
    outcome = cli("do", "go", *server.options, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (
        "seatrial.runtime.tracing.trace" in outcome.stderr and "opentelemetry" not in outcome.stderr
    )


def test_spans_join_the_trace_of_the_host_program(server):
    server.plays(call("fetch"), "Done.")
    printed = subprocess.check_output([sys.executable, "-c", HOST, server.url])
    assert json.loads(printed) == {
        "request": None,
        "invoke_agent library": "request",
        "chat scripted": "invoke_agent library",
        "execute_tool fetch": "invoke_agent library",
        "query": "execute_tool fetch",
    }


@pytest.mark.parametrize("status", [400, 503])
def test_a_failing_collector_gives_one_warning_and_no_secret(cli, server, monkeypatch, status):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Refusing) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{collector.server_port}"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hush")
        outcome = cli("do", "go", *server.plays(error(401)).options)
        collector.shutdown()
    assert outcome.error["code"] == "PROVIDER_REFUSED"
    (warning,) = (line for line in outcome.stderr.splitlines() if "NOT_TRACED" in line)
    assert "`name=value`" in warning and "did not take the spans" in warning
    assert "hush" not in outcome.stderr


def test_a_program_sends_its_spans_as_it_exits(server, collected):
    url = server.url
    program = f"from seatrial import *; Agent('x', model=Model('scripted', base_url={url!r}))"
    subprocess.run([sys.executable, "-c", f"{program}.run_sync('go')"], check=True)
    assert collected[-1].name == "invoke_agent library"


def test_a_tool_of_an_mcp_server_is_traced_by_its_name(cli, server, work, collected, any_backend):
    configure(work, m=Mock())
    cli("do", "go", "--trust", "--allow", "mcp__m", *server.plays(echo(a=1), "Done.").options)
    (span,) = (span for span in collected if span.name.startswith("execute_tool"))
    assert span.name == "execute_tool mcp__m__echo"
    assert attributes(span)["gen_ai.tool.name"] == "mcp__m__echo"
