"""One sentence becomes an agent and the checker for its work.

The names here are the public API. They are imported on first use, so that the CLI starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from seatrial.core.version import VERSION as __version__

if TYPE_CHECKING:
    from seatrial.actions.findings import Finding
    from seatrial.agent import Agent, Vocabulary
    from seatrial.core.budget import Limits, Price
    from seatrial.core.exits import Exit
    from seatrial.core.problem import Problem, SeatrialError
    from seatrial.functions import read_only
    from seatrial.models.model import Model
    from seatrial.runtime.result import Result
    from seatrial.runtime.rights.permissions import Permissions
    from seatrial.runtime.spending.reservation import reserve
    from seatrial.workflow_api import Workflow

__all__ = [
    "Agent",
    "Exit",
    "Finding",
    "Limits",
    "Model",
    "Permissions",
    "Price",
    "Problem",
    "Result",
    "SeatrialError",
    "Vocabulary",
    "Workflow",
    "__version__",
    "read_only",
    "reserve",
]

_HOMES = {
    "Agent": "agent",
    "Exit": "core.exits",
    "Finding": "actions.findings",
    "Limits": "core.budget",
    "Model": "models.model",
    "Permissions": "runtime.rights.permissions",
    "Price": "core.budget",
    "Problem": "core.problem",
    "Result": "runtime.result",
    "SeatrialError": "core.problem",
    "Vocabulary": "agent",
    "Workflow": "workflow_api",
    "read_only": "functions",
    "reserve": "runtime.spending.reservation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'seatrial' has no attribute '{name}'")
        return getattr(import_module(f"seatrial.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
