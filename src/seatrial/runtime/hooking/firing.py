"""Fire hooks for a run: journal what they said, tell the operator, and note a halt."""

from collections.abc import Callable

from seatrial.core import events as ev
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, shorten
from seatrial.hooks import HookEvent, HookRunner, Verdict
from seatrial.hooks.events import ELICITING
from seatrial.runtime.run import Run

_NOTHING = Verdict()


class Hooks:
    """`shared` adds the fields that every event of this run has at the moment."""

    def __init__(self, run: Run, operator: Operator, shared: Callable[[], dict[str, Json]]) -> None:
        self.runner: HookRunner | None = None
        self._run, self._operator, self._shared = run, operator, shared
        self._halt: str | None = None

    @property
    def halted(self) -> bool:
        return self._halt is not None

    def halt(self, reason: str) -> None:
        self._halt = self._halt or reason

    def has(self, *events: HookEvent) -> bool:
        return self.runner is not None and any(map(self.runner.has, events))

    async def fire(
        self,
        event: HookEvent,
        subject: str | None = None,
        applies: Callable[[str], bool] | None = None,
        /,
        **fields: Json,
    ) -> Verdict:
        if not (self.runner and self.runner.has(event)):
            return _NOTHING
        verdict = await self.runner.fire(
            event, self._shared() | fields, subject=subject, applies=applies
        )
        self._report(verdict)
        if verdict != _NOTHING and not self._run.state.ended:
            self._halt = self._halt or verdict.stop
            self._run.record(
                ev.Hooked(
                    hook=event.value,
                    sources=verdict.sources,
                    block=verdict.block,
                    stop=verdict.stop,
                    permission=verdict.permission,
                    # An answer to a form may be private.
                    rewritten=None if event in ELICITING else verdict.updated_input,
                    errors=verdict.errors,
                )
            )
        return verdict

    def require_no_halt(self, block: str | None = None) -> None:
        """Raises `SeatrialError` if a hook has asked for the run to stop."""
        reason, self._halt = self._halt or block, None
        if reason:
            message = f"a hook stopped the run: {encodable(shorten(reason, 400))}"
            raise SeatrialError("HOOK_STOPPED", message)

    async def aclose(self) -> None:
        if self.runner:
            self._report(await self.runner.aclose())

    def _report(self, verdict: Verdict) -> None:
        for code, texts in (("HOOK", verdict.messages), ("HOOK_FAILED", verdict.errors)):
            for text in texts:
                self._operator.note("warn", code, self._run.redactor.text(encodable(text)))


def said(*verdicts: Verdict) -> str:
    """What the hooks have for the model, to follow another text."""
    texts = [text for each in verdicts for text in (each.block, *each.context) if text]
    return encodable("".join(f"\n[A hook says: {text}]" for text in texts))
