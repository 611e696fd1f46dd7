"""Whether a run is traced, and the trace that records nothing."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from seatrial.core.decide import Step
from seatrial.core.events import Started
from seatrial.core.state import State
from seatrial.models.connection import Connection
from seatrial.runtime.job import Options
from seatrial.runtime.run import Run
from seatrial.store.extras import extra_command

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Trace:
    def step(self, step: Step, state: State) -> AbstractContextManager[None]:
        return nullcontext()


@contextmanager
def tracer(run: Run, started: Started, connection: Connection, options: Options) -> Iterator[Trace]:
    """On if the host program has loaded OpenTelemetry, or the environment names a collector."""
    exports = any(map(setting, _ENDPOINTS)) and setting("OTEL_TRACES_EXPORTER") != "none"
    wanted = exports or "opentelemetry.trace" in sys.modules
    if options.dry_run or not wanted or setting("OTEL_SDK_DISABLED") == "true":
        yield Trace()
        return
    try:
        from seatrial.runtime.tracing import spans

        provider = spans.provider(exports)
    except (ImportError, ValueError) as error:
        missing = f"the extra `otel` is missing: {extra_command('otel')}"
        reason = missing if isinstance(error, ImportError) else f"a setting is wrong: {error}"
        options.operator.note("warn", "NOT_TRACED", f"the run is not traced, because {reason}")
        yield Trace()
        return
    with spans.traced(provider, run, started, connection) as trace:
        yield trace


def setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
