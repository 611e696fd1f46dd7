"""The estimate that goes with the plan of an agent that declares `approve_plan`."""

from collections import defaultdict

from seatrial.core.budget import DEFAULT_TURNS, Price
from seatrial.core.estimate import Estimate, estimate
from seatrial.core.ladders import REWORDS
from seatrial.core.state import State
from seatrial.folder import format as fmt
from seatrial.runtime.job import Job

_ATTEMPTS = REWORDS + 2  # the first, the rewordings, and one after the final warning
_DELEGATIONS = 8  # assumed at most, each one call of the parent's and one of the subagent's


def plan_estimate(job: Job, state: State) -> Estimate:
    """At the price that the plan itself was billed at."""
    limits, vocabulary = state.rules.limits, job.checker.vocabulary
    prices = [price for account in state.accounts for price in account.prices]
    left = max((limits.turns or state.turns + DEFAULT_TURNS) - state.turns, 1)
    most = min(_ATTEMPTS, left) + 2 * _DELEGATIONS * bool(job.subagents)
    if set(job.tool_names) - ({"Delegate"} if job.subagents else set()):
        most = max(most, left)
    scripts: list[fmt.Program] = [c for c in job.checker.checks if isinstance(c, fmt.Script)]
    scripts += [vocabulary.finish] if vocabulary and vocabulary.finish else []
    axes = defaultdict[str, float](float)
    for script in scripts:
        for axis, amount in script.spends.items():
            axes[axis] += amount
    price = prices[-1] if prices else Price(0, 0)
    return estimate(price, state.context.tokens, (1, most), state.cost, axes, limits)
