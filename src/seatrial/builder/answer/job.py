"""An answer job: text goes in, and JSON under a schema comes out."""

from seatrial.builder import sentence as read
from seatrial.builder.answer.cases import write_cases
from seatrial.builder.answer.contract import Contract
from seatrial.builder.answer.drafting import left_out
from seatrial.builder.asker import Asker
from seatrial.builder.plan import Declaration, Plan
from seatrial.builder.shapes import record, text
from seatrial.checks.checker import Checker
from seatrial.checks.grounding import Source
from seatrial.core.messages import Json
from seatrial.folder import format as fmt
from seatrial.functions import Function
from seatrial.prompts import prompt

MEANING_CHARACTERS = 160


class AnswerPlan(Plan):
    def __init__(self, sentence: str, contract: Contract) -> None:
        self._sentence, self._contract = sentence, contract
        self.manifest = fmt.Manifest(
            format=fmt.FOLDER_FORMAT,
            name=read.slug(contract.input),
            purpose=sentence,
            blind_spots=contract.blind_spots(),
            output=contract.schema(),
            checks=contract.checks(),
        )

    def declaration(self, model: str) -> Declaration:
        contract, manifest = self._contract, self.manifest
        said = read.stems(self._sentence)
        assumptions = [
            f"`{field.name}` is wanted, though the sentence does not name it"
            for field in contract.fields
            if field.extracted and said.isdisjoint(read.stems(field.name))
        ]
        if any(field.options for field in contract.fields):
            assumptions.append(f"each label means what the model wrote in `{fmt.INSTRUCTIONS}`")
        if fmt.NotEmpty() in manifest.checks:
            assumptions.append("an input that has none of the fields is refused")
        return Declaration(
            name=manifest.name,
            purpose=self._sentence,
            kind="answer",
            input=f"{contract.input}, as text",
            output=tuple(field.describe() for field in contract.fields),
            action_space="one JSON object under the schema",
            checks=Checker(manifest.checks, manifest.output).names,
            tools=(),
            model=model,
            limits=manifest.limits,
            assumptions=(*contract.assumptions, *assumptions),
            left_out=tuple(
                f'"{part}": no field answers it' for part in left_out(contract, self._sentence)
            ),
        )

    async def write_cases(self, asker: Asker) -> list[fmt.Case]:
        return await write_cases(self._sentence, self._contract, asker)

    async def write_instructions(self, asker: Asker, check: Function) -> str:
        """The model says what each label means. The rest follows from the contract."""
        choices = {field.name: field.options for field in self._contract.fields if field.options}
        if not choices:
            return self._instructions({})

        def lint(meanings: Json) -> Json:
            return check(self._instructions(meanings))

        meaning = text(MEANING_CHARACTERS)
        schema = record({name: record(dict.fromkeys(o, meaning)) for name, o in choices.items()})
        return self._instructions(await asker.ask("meanings", self._sentence, schema, lint))

    def _invents_a_number(self, meaning: str) -> bool:
        """The agent would take it for a rule of the user's. The label alone misleads less."""
        return Source(self._sentence).fault(meaning, "numbers") is not None

    def _instructions(self, meanings: dict[str, dict[str, str]]) -> str:
        lines = []
        for field in self._contract.fields:
            lines.append(f"- {field.describe()}")
            for option, meaning in meanings.get(field.name, {}).items():
                if not self._invents_a_number(meaning):
                    lines.append(f"  - `{option}`: {' '.join(meaning.split())}")
        return prompt(
            "builder/answer_agent",
            sentence=self._sentence,
            input=self._contract.input,
            fields="\n".join(lines),
        )
