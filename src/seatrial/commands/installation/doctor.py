"""`doctor`: what a run would use on this machine. It shows no key, and calls only if asked."""

import platform
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from seatrial.commands.choices import named_model
from seatrial.commands.context import Context
from seatrial.commands.installation import parameters
from seatrial.core.budget import Cost, Price, Usage
from seatrial.core.messages import Request, User
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.version import VERSION
from seatrial.mcp_client.config import configured
from seatrial.mcp_client.entry import Entry
from seatrial.mcp_client.pool import missing_sdk
from seatrial.models.catalogue import Status
from seatrial.models.connection import Connection
from seatrial.models.failure import doctor_command
from seatrial.models.keys import find_key, known_variables
from seatrial.models.local import LocalStatus, require_servable, status
from seatrial.models.local.extra import require_extra
from seatrial.models.model import Model, default_name
from seatrial.models.preflight import require_usable, unverified_warning
from seatrial.models.prices import Source
from seatrial.models.providers import EMBEDDED, LOCAL
from seatrial.runtime.os_problem import state_problem
from seatrial.runtime.rights.server_grant import Candidate
from seatrial.sandbox import Probe, cap_means, choose_sandbox, survey
from seatrial.store.home import models_folder, state_folder


class SandboxReport(Struct, frozen=True):
    backend: str | None
    enforced: tuple[str, ...]
    not_enforced: tuple[str, ...]
    backends: list[Probe]
    caps: dict[str, str]


class CallReport(Struct, frozen=True):
    """`model` is the one that answered."""

    model: str
    usage: Usage
    cost: Cost


class ModelReport(Struct, frozen=True):
    """`price` is that of a short prompt. `catalogue` is absent where none gave a verdict."""

    api: str
    url: str | None
    catalogue: Status | None
    window: int | None
    price: Price
    price_source: Source
    call: CallReport | None


class ServerReport(Struct, frozen=True):
    """An MCP server of the user's or of the current folder's. None is started."""

    name: str
    transport: str
    file: str
    state: Literal["trusted", "untrusted", "disabled"]


class Report(Struct, frozen=True):
    """`keys` says which variables are set, in the environment or in `.env`."""

    version: str
    python: str
    state_folder: str
    sandbox: SandboxReport
    keys: dict[str, bool]
    model: str
    local: LocalStatus
    mcp_servers: list[ServerReport]
    problems: list[Problem]
    examined: ModelReport | None = None


async def doctor(given: parameters.Doctor, context: Context) -> Report:
    here = [Path()]
    problems = [problem] if (problem := state_problem()) else []
    named = named_model(given.model, given.base_url)
    name = default_name(None, here) if named is None else named
    examined = None
    if given != parameters.Doctor():
        model = Model(name, base_url=given.base_url, api=given.api)
        async with Connection(model, here, context.operator, named is not None) as connection:
            examined = await _examine(connection, given.call, problems)
    elif name == LOCAL:
        try:
            require_extra()
        except SeatrialError as error:
            problems.append(error.problem)
    probes, caps = await survey(), cap_means()
    try:
        chosen = await choose_sandbox()
        sandbox = SandboxReport(chosen.name, chosen.enforced, chosen.not_enforced, probes, caps)
    except SeatrialError as error:
        sandbox = SandboxReport(None, (), (), probes, {})
        problems.append(error.problem)
    return Report(
        version=VERSION,
        python=platform.python_version(),
        state_folder=str(state_folder()),
        sandbox=sandbox,
        keys={variable: find_key(variable, here) is not None for variable in known_variables()},
        model=name,
        local=status(models_folder()),
        mcp_servers=_servers(problems),
        problems=problems,
        examined=examined,
    )


def _servers(problems: list[Problem]) -> list[ServerReport]:
    try:
        found = configured(Path.cwd(), None)
        trusted = [entry for entry in found.entries if Candidate(entry).is_trusted]
    except SeatrialError as error:
        problems.append(error.problem)
        return []
    problems += found.problems
    if found.entries and (command := missing_sdk()):
        message = "MCP servers need a package that is not installed"
        problems.append(Problem("DEPENDENCY_MISSING", message, hint=command, severity="warning"))

    def report(entry: Entry) -> ServerReport:
        about = entry.name, entry.transport, str(entry.file)
        if entry in found.disabled:
            return ServerReport(*about, "disabled")
        return ServerReport(*about, "trusted" if entry in trusted else "untrusted")

    return [report(entry) for entry in (*found.entries, *found.disabled)]


async def _examine(connection: Connection, call: bool, problems: list[Problem]) -> ModelReport:
    """The catalogue is asked afresh, since a key may have been revoked since it last answered."""
    verdict, called = None, None
    try:
        if connection.provider == EMBEDDED:
            require_servable(connection.model.name)
            require_extra()
        if verdict := await connection.look_up(fresh=True):
            require_usable(connection.model, verdict)
            if said := unverified_warning(connection.model, verdict):
                problems.append(Problem("MODEL_UNVERIFIED", said, severity="warning"))
        if call:
            replied = await connection.complete(Request("", (User("Say OK."),)), brief=True)
            called = CallReport(replied.model, replied.usage, replied.cost)
    except SeatrialError as error:
        problem = error.problem
        circular = {doctor_command(connection.model, call=each) for each in (False, True)}
        problems.append(replace(problem, hint=None) if problem.hint in circular else problem)
    bill = connection.tariff.bill(Usage(), datetime.now(UTC))
    return ModelReport(
        api=connection.api,
        url=connection.url or None,
        catalogue=verdict.status if verdict else None,
        window=connection.window,
        price=bill.price,
        price_source=bill.source,
        call=called,
    )
