"""The rendering for programs: JSON on stdout, and JSON lines on stderr."""

import sys
from collections.abc import Iterable
from enum import Enum

import msgspec

from seatrial.commands.context import TOOL, DryRun, Failure, with_options
from seatrial.commands.metadata import Metadata
from seatrial.core.messages import Json
from seatrial.core.operator import Level
from seatrial.core.text import encodable, printable, shorten
from seatrial.core.version import VERSION
from seatrial.frontends.calls import Answer
from seatrial.frontends.mode import Mode
from seatrial.frontends.output import Output
from seatrial.frontends.selection import select
from seatrial.store.clock import timestamp

_ECHOED_CHARACTERS = 500  # of the command line, which every envelope repeats


class Envelopes(Output):
    def __init__(self, mode: Mode, command: str) -> None:
        super().__init__(mode)
        self._command = command

    def answer(self, answer: Answer) -> None:
        if self.mode.format == "json":
            document = success(answer, self._command, self.mode.agent)
            self.write(sys.stdout, encoded(document, indented=self.mode.profile == "human"))
            return
        data = data_of(answer)
        self.write(sys.stdout, "".join(map(encoded, data if isinstance(data, list) else [data])))
        self.tell_of_more(answer.pagination)

    def error(self, failure: Failure) -> None:
        self.write(sys.stderr, encoded(error(failure, self._command)))

    def _diagnostic(self, level: Level, code: str, message: str) -> None:
        fields = {"severity": level, "code": code, "message": message}
        self.write(sys.stderr, encoded({"diagnostic": _stamped(fields, self._command)}))


def echoed(arguments: Iterable[str]) -> str:
    """The command line, as an envelope repeats it."""
    return printable(shorten(encodable(with_options(tuple(arguments))), _ECHOED_CHARACTERS))


def success(answer: Answer, command: str, agent: str | None = None) -> Json:
    if answer.bare:
        return data_of(answer)
    metadata = Metadata(
        tool=TOOL,
        version=VERSION,
        command=command,
        timestamp=timestamp(),
        invoking_agent=agent,
        dry_run=isinstance(answer.data, DryRun) or None,
        pagination=answer.pagination,
    )
    return {"metadata": plain(metadata), "data": data_of(answer)}


def error(failure: Failure, command: str) -> dict[str, Json]:
    problem = failure.problem
    fields = {
        "code": problem.code,
        "exit_code": failure.status,
        "message": problem.message,
        "hint": problem.hint,
        "path": problem.path,
        "details": problem.details,
    }
    return {"error": _stamped(fields | failure.extras, command)}


def data_of(answer: Answer) -> Json:
    data = plain(answer.data)
    return select(data, answer.fields) if answer.fields else data


def encoded(document: Json, indented: bool = False) -> str:
    compact = msgspec.json.encode(document)
    return (msgspec.json.format(compact) if indented else compact).decode() + "\n"


def plain(value: object) -> Json:
    """Our own records leave out their nulls. A user's JSON is never a record, so it keeps them."""
    match value:
        case msgspec.Struct():
            fields = msgspec.structs.asdict(value).items()
            return {key: plain(item) for key, item in fields if item is not None}
        case dict():
            return {plain(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case Enum():
            return value.value
        case str():
            return encodable(value)
    return msgspec.to_builtins(value)


def _stamped(fields: dict[str, Json], command: str) -> Json:
    present = {key: value for key, value in fields.items() if value is not None}
    return plain(present | {"command": command, "timestamp": timestamp()})
