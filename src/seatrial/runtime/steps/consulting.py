"""Ask a person: about a call, a question or a plan. With nobody there, the run is parked."""

import getpass
import hashlib
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from seatrial.core import events as ev
from seatrial.core.consent import Answer, Question
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable
from seatrial.folder.text import read_text
from seatrial.hooks import HookEvent
from seatrial.runtime.hooking.firing import Hooks
from seatrial.runtime.setting import Setting
from seatrial.settings import remember_grant


def person() -> str:
    with suppress(OSError, KeyError):
        return f"the user {encodable(getpass.getuser())}"
    return "the user"


def plan_question(file: Path) -> Question:
    """The plan as it is on disk now."""
    try:
        text = read_text(file, errors="replace").strip()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SeatrialError("IO_ERROR", f"the plan `{file}` cannot be read: {reason}") from None
    subject = hashlib.sha256(text.encode()).hexdigest()
    return Question(kind="plan", subject=subject, text=text, path=str(file))


class Approval(Struct, frozen=True):
    """A kind of yes. Its `grant` holds for the run, or if it is `lasting` for the project."""

    grant: str | None = None
    lasting: bool = False

    def given(self, question: Question, workspace: Path) -> Answer:
        if self.grant and self.lasting:
            remember_grant(workspace, self.grant)
        return Answer(subject=question.subject, approved=True, by=person(), grant=self.grant)


def approvals(question: Question) -> dict[str, Approval]:
    """An allow rule lifts only the last step of the ladder, so elsewhere none is offered."""
    grants = question.decision.grants if question.decision and question.decision.step == "3" else ()
    return {
        "Yes": Approval(),
        **{f"Yes, and allow {grant} in this run": Approval(grant) for grant in grants},
        **{f"Yes, and always allow {g} in this project": Approval(g, True) for g in grants[-1:]},
    }


class Consulting:
    """`given` is an answer that came with the command to resume."""

    def __init__(self, setting: Setting, hooks: Hooks, given: Answer | None) -> None:
        self._operator, self._workspace = setting.options.operator, setting.options.workspace
        self._folder, self._hooks, self._given = setting.folder, hooks, given

    async def consult(self, question: Question) -> ev.Event:
        given, self._given = self._given, None
        if (
            question.path
            and (now := plan_question(self._folder.plan_file())).subject != question.subject
        ):
            message = (
                "the plan was edited after it was shown, so it has to be approved as it is now"
            )
            self._operator.note("warn", "PLAN_EDITED", message)
            return ev.Asked(question=replace(now, estimate=question.estimate))
        if given and given.subject == question.subject:
            return ev.Answered(answer=given)
        kind = "elicitation_dialog" if question.kind == "question" else "permission_prompt"
        await self._hooks.fire(
            HookEvent.NOTIFICATION, kind, message=question.text, notification_type=kind
        )
        if not self._operator.interactive:
            return ev.Parked()
        return ev.Answered(answer=await self._operator.consult(question) or self._ask(question))

    def _ask(self, question: Question) -> Answer:
        operator, subject, by = self._operator, question.subject, person()
        if question.kind == "question":
            text = operator.ask("Your answer", question)
            chosen = dict(enumerate(question.options, 1)).get(int(text) if text.isdecimal() else 0)
            return Answer(subject=subject, approved=bool(text), by=by, text=chosen or text)
        choices = approvals(question)
        asked = "Carry out this plan?" if question.kind == "plan" else "Allow this call?"
        if (picked := operator.choose(asked, list(choices), question)) is None:
            text = operator.ask("What should be done instead (Enter for nothing)")
            return Answer(subject=subject, approved=False, by=by, text=text)
        return choices[picked].given(question, self._workspace)
