"""The shortest honest agent: code decides whether it succeeded, and a failure is reported as one.

Run it with `python minimal.py`. It uses `SEATRIAL_MODEL`, or the provider whose key is set.
"""

import re
import sys

from seatrial import Agent, Limits

GOOD = ["1.0.0", "12.4.31"]
BAD = ["1.0", "1.0.0.0", "v1.0.0", "1x0x0", "1..0"]


def separates(output: str) -> list[str]:
    """Each fault goes back to the model. No faults is a pass, and an exception is a failure."""
    matches = re.compile(output.strip()).fullmatch
    missed = [f"`{output}` must match {text}" for text in GOOD if not matches(text)]
    return missed + [f"`{output}` must not match {text}" for text in BAD if matches(text)]


agent = Agent(
    instructions="Reply with one Python regular expression and nothing else: no quotes, no fence.",
    checks=[separates],
    limits=Limits(turns=5, usd=0.10),
)
result = agent.run_sync("Match a version number: three whole numbers with dots between them.")
if not result.verified:
    sys.exit(f"No verified answer: the run ended as {result.exit}.")
print(result.output)
