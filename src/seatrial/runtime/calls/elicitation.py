"""A server's question in the midst of a call: the hooks hear it, then the person, then hooks."""

from seatrial.core.messages import Json
from seatrial.core.operator import PAUSE, Operator
from seatrial.core.text import printable, shorten
from seatrial.hooks import HookEvent, Verdict
from seatrial.mcp_client.form import DECLINED, Answer, Form, fill_in
from seatrial.mcp_client.schema import validator_of
from seatrial.runtime.hooking.firing import Hooks


async def elicit(hooks: Hooks, operator: Operator, form: Form) -> Answer:
    """Whoever answers, the server gets only what fits its form."""
    about: dict[str, Json] = {"mcp_server_name": form.server, "mode": "form"}
    asked = {"message": form.message, "requested_schema": form.schema}
    answer = _of_hooks(await hooks.fire(HookEvent.ELICITATION, form.server, **about, **asked))
    answer = answer or await _of_person(hooks, operator, form)
    given = {"action": answer.action, "content": answer.content}
    verdict = await hooks.fire(HookEvent.ELICITATION_RESULT, form.server, **about, **given)
    answer = _of_hooks(verdict) or answer
    if answer.action == "accept" and (fault := form.fault(answer.content or {})):
        return _declined(operator, form, f"the answer is not valid: {fault}")
    return answer


def _of_hooks(verdict: Verdict) -> Answer | None:
    """`updated_output` is what remains of answers that differ."""
    if verdict.block or verdict.stop or verdict.updated_output:
        return DECLINED
    return None if verdict.updated_input is None else Answer("accept", verdict.updated_input)


async def _of_person(hooks: Hooks, operator: Operator, form: Form) -> Answer:
    if not operator.interactive:
        return _declined(operator, form, "nobody is there to answer")
    try:
        validator_of(form.schema)
    except ValueError as error:
        return _declined(operator, form, f"its form is broken: {error}")
    kind = "elicitation_dialog"
    await hooks.fire(HookEvent.NOTIFICATION, kind, notification_type=kind, message=form.message)
    with PAUSE.get()():
        return fill_in(form, operator)


def _declined(operator: Operator, form: Form, why: str) -> Answer:
    asked = f'the MCP server `{form.server}` asked "{shorten(form.message, 120)}"'
    operator.note("warn", "MCP_DECLINED", printable(f"{asked}, which is declined: {why}"))
    return DECLINED
