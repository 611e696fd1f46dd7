"""What a new agent and the proof of its checker look like to a person."""

from seatrial.builder.plan import Declaration
from seatrial.commands.building.new import NewAgent, NewWorkflow
from seatrial.commands.building.new_from import CopiedAgent
from seatrial.core.text import names
from seatrial.frontends.screens import trials
from seatrial.frontends.screens.layout import Line, Row, labelled, problem_lines
from seatrial.trial.proof import Proof


def lines(data: Declaration | NewAgent | NewWorkflow | CopiedAgent | Proof) -> list[Line]:
    match data:
        case Declaration():
            return labelled(_declaration(data))
        case NewAgent():
            rows = [*_declaration(data.declaration), *_proof(data.proof, data.level)]
            scores = [("", None), *trials.table(data.scores)] if data.scores else []
            return [*labelled([*rows, ("next", data.next)]), *scores]
        case NewWorkflow():
            proved = [verdict.claim for verdict in data.proof.verdicts]
            return labelled(
                [*_declaration(data.declaration), ("proved", proved), ("next", data.next)]
            )
        case Proof():
            return labelled(_proof(data, data.level)) + problem_lines(data.findings)
        case CopiedAgent():
            rows = [("purpose", data.purpose), ("level", data.level), ("next", data.next)]
            return labelled(rows) + (trials.table(data.scores) if data.scores else [])


def _declaration(declared: Declaration) -> list[Row]:
    return [
        ("purpose", declared.purpose),
        ("input", declared.input),
        ("steps", declared.steps),
        ("output", declared.output),
        ("rules", declared.rules),
        ("action space", declared.action_space),
        ("verifier", f"{declared.verifier}: {', '.join(declared.checks)}"),
        ("tools", ", ".join(declared.tools) or "none"),
        ("to connect", declared.to_connect),
        ("skills", ", ".join(declared.skills) or "none"),
        ("could add", [f"{s.name} ({s.publisher}): {s.command}" for s in declared.proposed_skills]),
        ("delegation", declared.delegation),
        ("access", declared.access),
        ("model", declared.model),
        ("limits", f"{declared.limits.turns} turns and ${declared.limits.usd:g} a run"),
        ("assumptions", declared.assumptions),
        ("left out", declared.left_out),
    ]


def _proof(proof: Proof, level: str) -> list[Row]:
    authors = f", written by {names(proof.case_authors)}" if proof.cases else ""
    blind: dict[str, list[str]] = {}
    for survivor in proof.survivors:
        blind.setdefault(survivor.target, []).append(survivor.corruption)
    return [
        ("level", level),
        ("cases", f"{proof.cases}{authors}; {proof.references_passed} references pass"),
        ("wrong work", f"{proof.rejected} of {proof.corruptions} corruptions rejected"),
        ("cannot see", [f"`{target}`: {', '.join(kinds)}" for target, kinds in blind.items()]),
    ]
