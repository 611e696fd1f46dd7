"""Runs commands with one writable tree and allow-lists of further paths and of hosts."""

from seatrial.sandbox.access import Access, describe_access
from seatrial.sandbox.choice import Probe, cap_means, choose_sandbox, survey
from seatrial.sandbox.policy import Completed, Policy, Sandbox
from seatrial.sandbox.settings import parse_access

__all__ = [
    "Access",
    "Completed",
    "Policy",
    "Probe",
    "Sandbox",
    "cap_means",
    "choose_sandbox",
    "describe_access",
    "parse_access",
    "survey",
]
