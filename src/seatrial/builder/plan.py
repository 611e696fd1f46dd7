"""What the builder decides before it writes anything, for every kind of job."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.existing_skills import ProposedSkill
from seatrial.core.budget import Limits
from seatrial.folder import format as fmt
from seatrial.folder.save import write_folder
from seatrial.functions import Function
from seatrial.trial.corruptions import CUT_SHORT
from seatrial.trial.proof import Proof, prove


class Declaration(Struct, frozen=True, kw_only=True):
    """One screen that says what the agent will be."""

    name: str
    purpose: str
    kind: Literal["answer", "files", "vocabulary", "workflow"]
    input: str
    steps: tuple[str, ...] = ()
    output: tuple[str, ...]
    rules: tuple[str, ...] = ()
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


class Steps(ABC):
    """The contract of one job, and how to take each step of the build for it.

    A step raises `Unanswered` if the model gives nothing usable.
    """

    manifest: fmt.Manifest
    examples_seen = 0  # how many of the first examples have shaped the instructions

    @property
    def needs_task(self) -> bool:
        return self.manifest.output is not None

    @abstractmethod
    def declaration(self, model: str) -> Declaration: ...

    @abstractmethod
    async def gather_cases(self, examples: Sequence[fmt.Case], asker: Asker) -> list[fmt.Case]:
        """The user's `examples` come first, in their order."""

    @abstractmethod
    async def prove(self, folder: fmt.Folder, asker: Asker) -> tuple[fmt.Folder, Proof]:
        """The folder with its checker as it is frozen."""

    @abstractmethod
    async def write_agent(self, folder: fmt.Folder, asker: Asker, check: Function) -> fmt.Folder:
        """`check` takes instructions and returns what is wrong with the agent that has them."""

    def save(self, folder: fmt.Folder, path: Path) -> None:
        write_folder(folder, path)


class Plan(Steps):
    """A job with ready-made checks, which follow from its contract."""

    @abstractmethod
    async def write_cases(self, asker: Asker) -> list[fmt.Case]: ...

    @abstractmethod
    async def write_instructions(self, asker: Asker, check: Function) -> str: ...

    async def gather_cases(self, examples: Sequence[fmt.Case], asker: Asker) -> list[fmt.Case]:
        return list(examples) or await self.write_cases(asker)

    async def prove(self, folder: fmt.Folder, asker: Asker) -> tuple[fmt.Folder, Proof]:
        """No ready-made check can tell that prose is complete. The folder must then say so."""
        proof = await prove(folder, None)
        if found := [s.target for s in proof.survivors if s.corruption == CUT_SHORT]:
            manifest = replace(folder.manifest, blind_spots=(*folder.manifest.blind_spots, *found))
            folder = replace(folder, manifest=manifest)
            proof = await prove(folder, None)
        return folder, proof

    async def write_agent(self, folder: fmt.Folder, asker: Asker, check: Function) -> fmt.Folder:
        return replace(folder, instructions=await self.write_instructions(asker, check))
