"""Runs commands with one writable tree, an allow-list of reads and no network."""

from seatrial.sandbox.choice import Probe, choose_sandbox, survey
from seatrial.sandbox.policy import Completed, Policy, Sandbox

__all__ = ["Completed", "Policy", "Probe", "Sandbox", "choose_sandbox", "survey"]
