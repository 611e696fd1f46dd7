"""An agent's checks as a whole: what they need, and what they can see."""

from collections.abc import Iterable

from seatrial.actions.waivers import with_waivers
from seatrial.checks.function import FunctionCheck
from seatrial.core.fields import is_blank, leaves, name_of
from seatrial.core.messages import Json
from seatrial.core.text import shorten
from seatrial.folder import format as fmt
from seatrial.folder.schema import compile_schema
from seatrial.functions import Function

AnyCheck = fmt.Check | FunctionCheck

SCHEMA = "schema"
"""The name of the check that an output schema implies."""


class Checker:
    """With `edits_files`, scripts are taken to judge the files.

    With a `vocabulary`, the files are compiled from the answer, by `compiler` if that is given.
    """

    def __init__(
        self,
        checks: Iterable[AnyCheck],
        schema: dict[str, Json] | None = None,
        blind_spots: Iterable[str] = (),
        edits_files: bool = False,
        vocabulary: fmt.Vocabulary | None = None,
        compiler: Function | None = None,
    ) -> None:
        if vocabulary and schema is not None:
            schema = with_waivers(schema, vocabulary.waivable)
        self.vocabulary, self.compiler = vocabulary, compiler
        self.checks = tuple(checks)
        self.schema = schema
        self.validator = compile_schema(schema) if schema is not None else None
        self.blind_spots = tuple(blind_spots)
        self._edits_files = edits_files or vocabulary is not None

    @property
    def names(self) -> tuple[str, ...]:
        return (SCHEMA,) * bool(self.validator) + tuple(map(describe, self.checks))

    @property
    def names_of_form(self) -> set[str]:
        """The checks that pass any work of the right shape, whatever the input says."""
        of_form = (
            check
            for check in self.checks
            if isinstance(check, fmt.NotEmpty | fmt.FileExists | fmt.Unchanged)
            or (isinstance(check, fmt.Pattern) and check.path is None)
        )
        return {SCHEMA, *map(describe, of_form)}

    @property
    def commands(self) -> list[str]:
        return [check.run for check in self.checks if isinstance(check, fmt.Command)]

    @property
    def runs_code(self) -> bool:
        scripted = self.vocabulary is not None and self.compiler is None
        return scripted or any(isinstance(c, fmt.Command | fmt.Script) for c in self.checks)

    @property
    def judges_answer(self) -> bool:
        return self.validator is not None or any(map(self.reads_answer, self.checks))

    @property
    def takes_any_json(self) -> bool:
        """The answer is read as JSON, and neither the schema nor a check could refuse it then."""
        if self.validator is None or any(map(self.reads_answer, self.checks)):
            return False
        from seatrial.workflow.schemas import can_refuse  # which most runs need not load

        return not can_refuse(self.schema)

    @property
    def judges_files(self) -> bool:
        return self.vocabulary is not None or any(map(self._judges_changes, self.checks))

    @property
    def has_baseline(self) -> bool:
        if self.vocabulary:
            return False  # there is nothing to judge before it is compiled
        return any(self._judges_changes(c) and not self.reads_answer(c) for c in self.checks)

    def _judges_changes(self, check: AnyCheck) -> bool:
        """That some files stayed as they were says nothing about the ones that changed."""
        return self.reads_files(check) and not isinstance(check, fmt.Unchanged)

    def reads_answer(self, check: AnyCheck) -> bool:
        if isinstance(check, FunctionCheck):
            return check.reads_answer
        if isinstance(check, fmt.Script):
            return self.schema is not None or not self._edits_files
        return not self.reads_files(check)

    def reads_files(self, check: AnyCheck) -> bool:
        match check:
            case FunctionCheck():
                return check.reads_files
            case fmt.Script():
                return self._edits_files
            case fmt.Pattern():
                return check.path is not None
        return not isinstance(check, fmt.Grounded | fmt.NotEmpty | fmt.Compare)

    def unchecked(self, output: Json) -> tuple[str, ...]:
        """The fields of `output` whose value no check could judge.

        A schema, a pattern or a rule holds a value's form, not whether it is the right one. Nor
        can grounding tell that an empty field should have been filled. Code is trusted to judge
        every field that is not a declared blind spot.
        """
        if self.schema is None:
            return ()
        own_code = (fmt.Script, FunctionCheck)
        coded = any(isinstance(c, own_code) and self.reads_answer(c) for c in self.checks)
        grounded = {
            c.field for c in self.checks if isinstance(c, fmt.Grounded) and c.match != "numbers"
        }
        fields = ((name_of(place), value) for place, value in leaves(output))
        return tuple(
            dict.fromkeys(
                name
                for name, value in fields
                if name in self.blind_spots
                or not (coded or (name in grounded and not is_blank(value)))
            )
        )


def describe(check: AnyCheck) -> str:
    """A short name for people, which tells the checks of one agent apart."""
    match check:
        case FunctionCheck():
            return check.name
        case fmt.Command():
            subject = check.run
        case fmt.Grounded():
            subject = check.field
        case fmt.Compare():
            subject = f"{check.left} {check.op} {check.right}"
        case fmt.Pattern():
            subject = f"{check.field or check.path or ''} {check.regex}"
        case fmt.NotEmpty():
            subject = ""
        case _:
            subject = check.path
    return shorten(f"{check.__struct_config__.tag} {subject}", 120)
