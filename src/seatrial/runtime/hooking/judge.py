"""Hooks of type `prompt` and `agent`: a child run says whether a condition holds."""

import json

from msgspec.structs import replace

from seatrial.checks.checker import Checker
from seatrial.core.budget import Limits
from seatrial.core.exits import Exit
from seatrial.core.problem import SeatrialError
from seatrial.core.text import clipped
from seatrial.hooks.hook import Judged
from seatrial.hooks.reply import Answered, Unanswered
from seatrial.prompts import prompt
from seatrial.runtime.job import SUBAGENT, Job
from seatrial.runtime.setting import Setting
from seatrial.runtime.subagents.children import Child, Children

_PLACEHOLDER = "$ARGUMENTS"
_TOOLS = ("Bash", "Glob", "Grep", "List", "Read")
_PROMPT_TURNS, _AGENT_TURNS = 3, 50  # a prompt gets more than one only to mend its answer's form
_TASK_BYTES = 4000
# The reason comes first, so that the model has thought before it decides.
_SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "ok": {"type": "boolean"}},
    "required": ["reason", "ok"],
    "additionalProperties": False,
}


class HookJudge:
    """The child meets no hooks itself, and whatever it changes is dropped."""

    def __init__(self, setting: Setting, children: Children) -> None:
        self._setting, self._children = setting, children

    async def __call__(self, handler: Judged, event: str, task: str) -> Answered | Unanswered:
        parent = self._setting.job
        tools = tuple(name for name in _TOOLS if handler.with_tools and name in parent.builtins)
        job = Job(
            name=f"{SUBAGENT}hook",
            instructions=prompt("system/hook"),
            checker=Checker((), _SCHEMA),
            builtins=tools,
            limits=Limits(turns=_AGENT_TURNS if tools else _PROMPT_TURNS),
            folder=parent.folder if tools else None,
        )
        text = handler.prompt
        text = text.replace(_PLACEHOLDER, event) if _PLACEHOLDER in text else f"{text}\n\n{event}"
        child = Child(
            job=job,
            task=prompt("system/hook_question", task=clipped(task, _TASK_BYTES), condition=text),
            governance=replace(self._children.governance, hooks=(), unchecked=()),
            purpose="hooks",
            model=handler.model,
        )
        try:
            result = await self._children.run(child)
        except SeatrialError as error:
            return Unanswered(f"could not ask its model: {error}")
        if result.exit is not Exit.COMPLETED:
            why = f": {result.problem.message}" if result.problem else ""
            return Unanswered(f"got no verdict from its model{why}")
        objection = {"decision": "block", "reason": result.output["reason"]}
        return Answered(0, "" if result.output["ok"] else json.dumps(objection))
