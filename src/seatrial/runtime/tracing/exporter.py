"""Our own OTLP exporter, which neither prints nor holds up the end of a command for long."""

import atexit
import logging
import os
import threading
from functools import cache
from typing import TYPE_CHECKING

from seatrial.core.operator import Operator

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

FLUSH_S = 2.0  # a distant collector needs less, and one that is down is retried for far longer

_BAD_HEADER = (
    "a header in `OTEL_EXPORTER_OTLP_HEADERS` or `OTEL_EXPORTER_OTLP_TRACES_HEADERS` "
    "is not `name=value`, and was left out"
)
_BAD_SETTING = "an `OTEL_*` setting is wrong, and was ignored"
_NOT_TAKEN = "the collector did not take the spans; check that it runs, its address and its headers"


class _Complaints(logging.Handler):
    """Keeps what kind of thing the library logs, and never its words, which may quote a secret."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.reasons: list[str] = []
        self.setting_up = True

    def emit(self, record: logging.LogRecord) -> None:
        if self.setting_up:
            self.add(_BAD_HEADER if record.name == "opentelemetry.util.re" else _BAD_SETTING)
        elif record.levelno >= logging.ERROR:  # less is a retry, which may yet succeed
            self.add(_NOT_TAKEN)

    def add(self, reason: str) -> None:
        if reason not in self.reasons:
            self.reasons.append(reason)


class _Exporter:
    def __init__(self) -> None:
        self._complaints = _Complaints()
        logger = logging.getLogger("opentelemetry")
        logger.addHandler(self._complaints)
        logger.propagate = False

        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk import resources, trace
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        attributes = os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
        named = os.environ.get("OTEL_SERVICE_NAME", "").strip() or "service.name" in attributes
        resource = resources.Resource.create({} if named else {"service.name": "seatrial"})
        self.provider = trace.TracerProvider(resource=resource, shutdown_on_exit=False)
        self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._complaints.setting_up = False
        # The library's flush ignores its timeout, and no thread can be started at exit.
        self._closing = threading.Event()
        self._flusher = threading.Thread(target=self._flush, daemon=True)
        self._flusher.start()
        atexit.register(self.close)

    def close(self) -> list[str]:
        """Why spans may be missing. Only the first call waits."""
        if not self._closing.is_set():
            self._closing.set()
            self._flusher.join(FLUSH_S)
            if self._flusher.is_alive():
                self._complaints.add(_NOT_TAKEN)
        return self._complaints.reasons

    def _flush(self) -> None:
        self._closing.wait()
        self.provider.shutdown()


_exporter = cache(_Exporter)


def own_provider() -> "TracerProvider":
    """It sends in the background, and what is left at `finish` or when the process exits."""
    return _exporter().provider


def finish(operator: Operator) -> None:
    """Send what is left, if anything was traced, and warn once of all that went wrong."""
    if _exporter.cache_info().currsize and (reasons := _exporter().close()):
        message = f"the trace may be missing, because {', and '.join(reasons)}"
        operator.note("warn", "NOT_TRACED", message)
