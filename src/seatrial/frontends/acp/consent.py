"""The person at the editor, who is asked through permission requests."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from acp import RequestError
from acp import schema as s
from pydantic import ValidationError

from seatrial.core.consent import Answer, Question
from seatrial.core.operator import Level, Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable
from seatrial.frontends.acp import cards
from seatrial.frontends.acp.updates import Updates, sentence
from seatrial.prompts import prompt
from seatrial.runtime.steps.consulting import Approval, approvals, person

Request = Callable[[s.ToolCallUpdate, list[s.PermissionOption]], Awaitable[str | None]]
"""Gives the id of the option that was chosen, if one was."""

_NO = s.PermissionOption(option_id="no", name="No", kind="reject_once")
_NEVER = s.PermissionOption(
    option_id="never", name="No, and do not ask again in this run", kind="reject_always"
)
_HOW_TO_TRUST = " That is given in a terminal: `seatrial chat --trust`, once, in this folder."


class Person(Operator):
    """Only what can be awaited is asked. So trust, a download and a server's form get a no.

    A warning waits for a turn, since an editor may drop text that comes outside one.
    """

    interactive = True

    def __init__(self, request: Request, updates: Updates, workspace: Path, log: Operator) -> None:
        self._request, self._updates, self._workspace, self._log = request, updates, workspace, log
        self._refused: set[tuple[str | None, str]] = set()
        self._warned: set[str] = set()
        self._untold: list[str] = []

    def note(self, level: Level, code: str, message: str) -> None:
        self._log.note(level, code, message)
        if level == "warn" and message not in self._warned:
            self._warned.add(message)
            self._untold.append(sentence(message) + _HOW_TO_TRUST * (code == "UNTRUSTED"))

    def progress(self, label: str, done: int, total: int) -> None:
        self._log.progress(label, done, total)

    def tell_warnings(self) -> None:
        while self._untold:
            self._updates.remark(self._untold.pop(0))

    async def consult(self, question: Question) -> Answer:
        if question.kind == "plan":
            return await self._about_plan(question)
        assert question.tool
        id, given = self._updates.call_id, question.input or {}
        card = cards.card(id, question.tool, given, self._workspace)
        if question.kind == "question":
            return await self._about_choice(question, card)
        grants = question.decision.grants if question.decision else ()
        same = question.tool, grants[0] if grants else repr(given)
        if same in self._refused:
            return _refusal(question)
        card.content = [*cards.proposal(question, self._workspace)]
        offered = dict(enumerate(approvals(question).items()))
        options = [
            s.PermissionOption(
                option_id=f"yes-{number}",
                name=printable(name),
                kind="allow_always" if approval.grant else "allow_once",
            )
            for number, (name, approval) in offered.items()
        ]
        chosen = await self._chosen(card, [*options, _NO, _NEVER])
        if chosen == _NEVER.option_id:
            self._refused.add(same)
        picked = (each for number, (_, each) in offered.items() if chosen == f"yes-{number}")
        if (approval := next(picked, None)) is None:
            return _refusal(question)
        try:
            return approval.given(question, self._workspace)
        except SeatrialError as error:
            self.note("warn", error.problem.code, error.problem.message)
            return Approval(approval.grant).given(question, self._workspace)

    async def _about_plan(self, question: Question) -> Answer:
        id = f"{self._updates.state.turns}-plan-{question.subject[:12]}"
        price = question.estimate.lines() if question.estimate else []
        content = [cards.words(text) for text in (question.text, *price)]
        card = s.ToolCallUpdate(
            tool_call_id=id, title="Carry out this plan?", kind="switch_mode", content=[*content]
        )
        self._updates.show(cards.opened(card))
        yes = s.PermissionOption(option_id="yes-0", name="Yes", kind="allow_once")
        approved = False
        try:
            approved = await self._chosen(card, [yes, _NO]) == yes.option_id
        finally:
            status: s.ToolCallStatus = "completed" if approved else "failed"
            self._updates.show(s.ToolCallProgress(tool_call_id=id, status=status))
        return Approval().given(question, self._workspace) if approved else _refusal(question)

    async def _about_choice(self, question: Question, card: s.ToolCallUpdate) -> Answer:
        """A request has only buttons, so other words must come with the next message."""
        texts = {f"answer-{number}": text for number, text in enumerate(question.options)}
        options = [
            s.PermissionOption(option_id=id, name=printable(text), kind="allow_once")
            for id, text in texts.items()
        ]
        other = s.PermissionOption(option_id="no", name="Something else", kind="reject_once")
        card.content = [cards.words(question.text)]
        chosen = await self._chosen(card, [*options, other]) if options else None
        text = texts.get(chosen or "") or prompt("chat/ask_in_reply")
        return Answer(subject=question.subject, approved=True, by=person(), text=text)

    async def _chosen(
        self, card: s.ToolCallUpdate, options: list[s.PermissionOption]
    ) -> str | None:
        self.tell_warnings()
        try:
            return await self._request(card, options)
        except (RequestError, ValidationError, ConnectionError) as error:
            why = "its answer has the wrong form" if isinstance(error, ValidationError) else error
            self.note("warn", "NO_ANSWER", f"asking the editor failed, which is a no: {why}")
            return None


def _refusal(question: Question) -> Answer:
    return Answer(subject=question.subject, approved=False, by=person())
