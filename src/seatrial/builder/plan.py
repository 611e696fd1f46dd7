"""What the builder decides before it writes anything, for every kind of job."""

from abc import ABC, abstractmethod
from typing import Literal

from msgspec import Struct

from seatrial.builder.asker import Asker
from seatrial.builder.existing_skills import ProposedSkill
from seatrial.core.budget import Limits
from seatrial.folder import format as fmt
from seatrial.functions import Function


class Declaration(Struct, frozen=True, kw_only=True):
    """One screen that says what the agent will be."""

    name: str
    purpose: str
    kind: Literal["answer", "files", "workflow"]
    input: str
    steps: tuple[str, ...] = ()
    output: tuple[str, ...]
    action_space: str
    verifier: str = "gating"
    checks: tuple[str, ...]
    tools: tuple[str, ...]
    to_connect: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    proposed_skills: tuple[ProposedSkill, ...] = ()
    delegation: str = "none"
    access: str = "none: it cannot reach the network, so it sends and fetches nothing"
    model: str
    limits: Limits
    assumptions: tuple[str, ...]
    left_out: tuple[str, ...]


class Plan(ABC):
    """The contract of one kind of job, and how to get its cases and instructions."""

    manifest: fmt.Manifest

    @abstractmethod
    def declaration(self, model: str) -> Declaration: ...

    @abstractmethod
    async def write_cases(self, asker: Asker) -> list[fmt.Case]:
        """Raises `Unanswered` if too few are usable."""

    @abstractmethod
    async def write_instructions(self, asker: Asker, check: Function) -> str:
        """`check` takes instructions and returns what is wrong with the agent that has them."""
