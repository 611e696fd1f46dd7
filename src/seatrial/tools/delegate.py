"""Delegate: hand a task to a subagent."""

from collections.abc import Awaitable, Callable, Collection

from msgspec import Struct

from seatrial.core.messages import Json, ToolSpec
from seatrial.core.text import names, nearest, shorten
from seatrial.tools.tool import Tool, ToolError

_OWN_DESCRIPTION = (
    "Get a checked answer from a subagent, which sees only the task. "
    "Several calls in one reply run at once."
)


class Arguments(Struct):
    task: str
    agent: str = "general-purpose"


class Delegate(Tool[Arguments]):
    """Each subagent has a stage of its own, so several can work at once.

    `run` does the work of one. `merge` brings its changes over, when its call's turn has come.
    With `own`, they are the agent folder's, and there is no default among them.
    """

    name = "Delegate"
    description = (
        "Give a task to a subagent, which sees the files but not this conversation. "
        "Several calls in one reply run at once."
    )
    arguments = Arguments
    contained = True

    def __init__(
        self,
        known: Collection[str],
        run: Callable[[str, Arguments], Awaitable[str]],
        merge: Callable[[str], str | None],
        own: bool = False,
    ) -> None:
        self._known, self._run, self._merge, self._own = known, run, merge, own

    def spec(self) -> ToolSpec:
        if not self._own:
            return super().spec()
        fields = {
            "agent": {"type": "string", "enum": list(self._known)},
            "task": {"type": "string"},
        }
        schema = super().spec().schema | {"properties": fields, "required": list(fields)}
        return ToolSpec(self.name, _OWN_DESCRIPTION, schema)

    def concurrent(self, arguments: Arguments) -> bool:
        return True

    def read_only(self, arguments: Arguments) -> bool:
        """The ladder judges each call that the subagent makes. The folder's own may save files."""
        return not self._own

    def agent(self, arguments: Arguments) -> str:
        return arguments.agent

    def aliases(self, arguments: Arguments) -> list[tuple[str, dict[str, Json]]]:
        given = {"subagent_type": arguments.agent, "prompt": arguments.task}
        return [("Agent", given), ("Task", given)]

    def validate(self, arguments: Arguments) -> None:
        if not arguments.task.strip():
            raise ToolError("`task` is empty.")
        if arguments.agent not in self._known:
            raise ToolError(
                f"there is no subagent `{shorten(arguments.agent, 60)}`. The nearest is "
                f"`{nearest(arguments.agent, self._known)}`; they are {names(self._known, 40)}."
            )

    async def call(self, arguments: Arguments, cap: int) -> str:
        return await self.answer("", arguments, cap)

    async def answer(self, call_id: str, arguments: Arguments, cap: int) -> str:
        return await self._run(call_id, arguments)

    def land(self, call_id: str) -> str | None:
        return self._merge(call_id)
