"""An authored job as a plan that the builder's steps can carry out."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from seatrial.builder.asker import Asker
from seatrial.builder.authored.agent import ask_agent
from seatrial.builder.authored.cases import Specimen, ask_cases
from seatrial.builder.authored.checker import CheckerWriter
from seatrial.builder.authored.contract import SHOWN_CASES, Contract, Kind, ask_contract
from seatrial.builder.authored.own_workspace import OwnWorkspace
from seatrial.builder.authored.paths import path_faults
from seatrial.builder.authored.scripts import write_scripts
from seatrial.builder.plan import Declaration, Steps
from seatrial.checks.checker import Checker
from seatrial.core.fields import declared_fields
from seatrial.core.operator import Operator
from seatrial.core.text import names
from seatrial.folder import format as fmt
from seatrial.folder.save import write_folder
from seatrial.functions import Function
from seatrial.trial.proof import Proof

_ACTION_SPACES: dict[Kind, str] = {
    "answer": "one JSON object under the schema",
    "files": "changes to a staged copy of the workspace",
    "vocabulary": "a JSON vocabulary, from which a compiler makes the files",
}


async def authored_plan(
    kind: Kind,
    sentence: str,
    examples: Sequence[fmt.Case],
    own: OwnWorkspace | None,
    asker: Asker,
    operator: Operator,
) -> "AuthoredPlan":
    # Any word may be the name of a file or a folder, and one that is none matches nothing.
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./*-]+", sentence))
    named = [word for word in words if not path_faults([word], patterns=True)]
    contract = await ask_contract(
        kind, sentence, examples, own.describe(named) if own else "", asker
    )
    return AuthoredPlan(contract, own, operator)


class AuthoredPlan(Steps):
    examples_seen = SHOWN_CASES  # by the contract's author, whose rules go into the instructions

    def __init__(
        self,
        contract: Contract,
        workspace: OwnWorkspace | None,
        operator: Operator,
    ) -> None:
        self._contract = contract
        self._workspace, self._operator = workspace, operator
        self._specimens: list[Specimen] = []
        self._checker: CheckerWriter | None = None
        self._tools: dict[str, str] = {}
        self.manifest = contract.manifest()

    @property
    def needs_task(self) -> bool:
        return self._contract.input is not None

    @property
    def capable(self) -> bool:
        """Whether the model has shown that it can write a checker."""
        return self._checker is not None and self._checker.capable

    def declaration(self, model: str) -> Declaration:
        contract, manifest = self._contract, self.manifest
        given = [contract.input] if contract.input else []
        if contract.kind == "files":
            read = names(place.path for place in contract.reads)
            given.append(f"a workspace with {read}" if read else "a workspace")
        output = [names(sorted(declared_fields(contract.schema)), 30)] if contract.schema else []
        output += [f"`{place.path}`: {place.holds}" for place in contract.writes]
        unjudged = tuple(f"judging this: {each}" for each in contract.unjudged)
        return Declaration(
            name=manifest.name,
            purpose=contract.sentence,
            kind=contract.kind,
            input="; ".join(given),
            output=tuple(output),
            rules=contract.rules,
            action_space=_ACTION_SPACES[contract.kind],
            checks=Checker(manifest.checks, manifest.output, vocabulary=manifest.vocabulary).names,
            tools=(*manifest.tools, *(tool.name for tool in contract.tools)),
            model=model,
            limits=manifest.limits,
            assumptions=contract.assumptions,
            left_out=(*contract.left_out, *unjudged),
        )

    async def gather_cases(self, examples: Sequence[fmt.Case], asker: Asker) -> list[fmt.Case]:
        self._specimens = await ask_cases(self._contract, examples, self._described(), asker)
        return [specimen.case for specimen in self._specimens]

    async def prove(self, folder: fmt.Folder, asker: Asker) -> tuple[fmt.Folder, Proof]:
        self._checker = CheckerWriter(self._contract, folder, self._specimens, self._workspace)
        proof = await self._checker.write(self._described(), asker, self._operator)
        return self._checker.folder, proof

    async def write_agent(self, folder: fmt.Folder, asker: Asker, check: Function) -> fmt.Folder:
        agent = await ask_agent(self._contract, self._described(), asker, check)
        self._tools = agent.scripts
        manifest = replace(folder.manifest, script_tools=agent.tools)
        return replace(folder, manifest=manifest, instructions=agent.instructions)

    def save(self, folder: fmt.Folder, path: Path) -> None:
        scripts = (self._checker.scripts if self._checker else {}) | self._tools
        if not scripts:  # a draft must not name a script that was never written
            checks = self._contract.ready_made().checks
            manifest = replace(folder.manifest, checks=checks, vocabulary=None)
            folder = replace(folder, manifest=manifest)
        write_folder(folder, path)
        write_scripts(scripts, path)

    def _described(self) -> str:
        places = (*self._contract.reads, *self._contract.writes)
        return self._workspace.describe(p.path for p in places) if self._workspace else ""
