"""The ladder: the first step that has a say decides.

Every denial comes before every question, so that no answer can get past one. Both come before
anything that allows, so that no mode or allow rule can.
"""

from msgspec.structs import replace

from seatrial.core.permissions.footprint import footprint
from seatrial.core.permissions.grants import allowing, is_inside, offers
from seatrial.core.permissions.matching import is_whole, might_restrict, restricts
from seatrial.core.permissions.paths import is_sensitive, mentions_sensitive
from seatrial.core.permissions.policy import Act, Decision, Mode, Policy, Rule, Step
from seatrial.core.permissions.read_only import is_read_only_command
from seatrial.core.permissions.rules import READING_TOOLS
from seatrial.core.permissions.script import read_script
from seatrial.core.text import shorten

_PLANNING = (
    "Plan mode allows only reading, and this call is not known to be read-only. Finish the plan "
    "and have it approved first."
)
_UNCLEAR = "The command is too long, or cannot be read with certainty"


def judge(policy: Policy, act: Act) -> Decision:
    """Never raises: a call that cannot be judged is denied. Pass the result to `settled`."""
    try:
        return _denial(policy, act) or _question(policy, act) or _leave(policy, act)
    except Exception as error:
        why = shorten(f"{type(error).__name__}: {error}", 200)
        return Decision("deny", "error", reason=f"The call could not be judged ({why}).")


def settled(decision: Decision, mode: Mode, someone_to_ask: bool) -> Decision:
    """Turn a question that will not be put into a denial. The step and the rule stay."""
    if decision.effect != "ask" or (someone_to_ask and mode != "dontAsk"):
        return decision
    why = "This run asks no questions" if mode == "dontAsk" else "Nobody is there to ask"
    asked = decision.reason + "." * decision.reason[-1:].isalnum()  # a hook may give a bare phrase
    return replace(decision, effect="deny", reason=f"{asked} {why}, so it is denied.")


def _denial(policy: Policy, act: Act) -> Decision | None:
    rules = policy.having("deny")
    for rule in rules:
        if is_whole(rule, act.tool):
            return _by(rule, "1a", f"{act.tool} is denied by {rule.cited}.")
    for rule in rules:
        if restricts(rule, act, policy):
            return _by(rule, "1d", f"The call is denied by {rule.cited}.")
    if policy.mode == "plan" and not _is_read_only(act):
        return Decision("deny", "mode", reason=_PLANNING)
    return None


def _question(policy: Policy, act: Act) -> Decision | None:
    rules = policy.having("ask")
    for rule in rules:
        if is_whole(rule, act.tool):
            return _by(rule, "1b", f"{act.tool} needs approval under {rule.cited}.")
    if act.needs_human:
        return Decision("ask", "1e", reason=f"{act.tool} needs a person's answer.")
    for rule in rules:
        if restricts(rule, act, policy):
            return _by(rule, "1f", f"The call needs approval under {rule.cited}.")
    for rule in (*policy.having("deny"), *rules):
        if might_restrict(rule, act):
            reason = f"{_UNCLEAR}, and might fall under {rule.cited}. Spell it out plainly."
            return Decision("ask", "1f", rule.text, rule.source, reason)
    if act.command is not None and not act.contained and read_script(act.command).unclear:
        return Decision("ask", "1f", reason=f"{_UNCLEAR}, so it needs approval.")
    if path := _sensitive_write(policy, act):
        reason = f"`{path}` is a sensitive path, so a change to it needs approval."
        return Decision("ask", "1g", reason=reason)
    return None


def _leave(policy: Policy, act: Act) -> Decision:
    if policy.mode == "bypassPermissions":
        return Decision("allow", "2a", reason="Permissions are bypassed.")
    if policy.having("allow") and (rules := allowing(act, policy)):
        cited = " and ".join(rule.cited for rule in rules)
        return _by(rules[0], "2b", f"The call is allowed by {cited}.")
    if act.contained:
        return Decision("allow", "2c", reason="The call can change nothing outside the stage.")
    if _reads_the_workspace(policy, act):
        return Decision("allow", "2c", reason="The call only reads the workspace.")
    accepts = policy.mode == "acceptEdits" and not act.destructive
    if accepts and allowing(act, policy, accept_edits=True) is not None:
        return Decision("allow", "mode", reason="Edits in the workspace are accepted.")
    reason = f"No rule allows this {act.tool} call, so it needs approval."
    return Decision("ask", "3", reason=reason, grants=offers(act, policy))


def _by(rule: Rule, step: Step, reason: str) -> Decision:
    return Decision(rule.effect, step, rule.text, rule.source, reason)


def _is_read_only(act: Act) -> bool:
    if act.writes or act.destructive:
        return False
    return act.read_only if act.command is None else is_read_only_command(act.command)


def _reads_the_workspace(policy: Policy, act: Act) -> bool:
    if act.tool not in READING_TOOLS or not act.reads or act.writes:
        return False
    return all(is_inside(target, policy) for target in footprint(act, policy).reads)


def _sensitive_write(policy: Policy, act: Act) -> str | None:
    if act.command is not None and not mentions_sensitive(f"{act.cwd} {act.command}"):
        act = replace(act, command=None)  # which spares loading the parser
    paths = (path for each in footprint(act, policy).writes for path in (each.given, each.resolved))
    found = next((path for path in paths if is_sensitive(path, policy.workspace)), None)
    return found and found.removeprefix(f"{policy.workspace}/")
