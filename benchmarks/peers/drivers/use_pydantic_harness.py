"""pydantic-ai with four opt-in guards from its add-on package. Not a default set-up."""

from pydantic_ai_harness import DetectLoops, ReportToolErrors, ToolOutputLimits
from pydantic_ai_harness.compaction import SummarizingCompaction
from pydantic_ai_harness.tool_output_limits import LocalFileOverflowStore
from workload import Run, Settings

from drivers import use_pydantic_ai


def build(settings: Settings) -> Run:
    guards = [
        ReportToolErrors(),
        DetectLoops(action="error"),
        ToolOutputLimits(store=LocalFileOverflowStore()),
        SummarizingCompaction(keep_messages=4),  # few enough for the mock's small window
    ]
    return use_pydantic_ai.build(settings, capabilities=guards)
