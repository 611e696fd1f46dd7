"""What a journal keeps of how its run was set up, so that no option has to be given again."""

import dataclasses
from pathlib import Path

import msgspec
from msgspec import Struct

from seatrial.checks.checker import Checker
from seatrial.checks.function import FunctionCheck
from seatrial.core.budget import Limits, Price
from seatrial.core.messages import Json, Sampling
from seatrial.core.problem import SeatrialError
from seatrial.core.text import encodable, names
from seatrial.folder import format as fmt
from seatrial.functions import name_of_function
from seatrial.models.connection import Connection
from seatrial.models.model import Model, Reasoning
from seatrial.runtime.job import SUBAGENT, Job, Options, can_edit
from seatrial.runtime.rights.permissions import Permissions


class ModelRecipe(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A `Model` without its key."""

    name: str
    base_url: str | None = None
    api: str | None = None
    stream: bool = True
    price: Price | None = None
    window: int | None = None
    reasoning: Reasoning | None = None
    fallback: "ModelRecipe | None" = None

    def model(self) -> Model:
        fields = msgspec.structs.asdict(self)
        fields["fallback"] = self.fallback and self.fallback.model()
        return Model(**fields)


class Recipe(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`functions` names the tools and checks that only the program that started the run has."""

    name: str
    instructions: str
    builtins: tuple[str, ...] = ()
    scripts: tuple[fmt.ScriptTool, ...] = ()
    servers: tuple[str, ...] = ()
    checks: tuple[fmt.Check, ...] = ()
    advise: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    output: dict[str, Json] | None = None
    blind_spots: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    unprotect: tuple[str, ...] = ()
    limits: Limits = Limits()
    folder: str | None = None
    hosts: tuple[str, ...] = ()
    vocabulary: fmt.Vocabulary | None = None
    requires: dict[str, str] = {}
    subagents: tuple[fmt.Subagent, ...] = ()
    approve_plan: bool = False
    explain_output: bool = True
    variation: int | None = None
    sampling: Sampling = Sampling()

    model: ModelRecipe
    key_folders: tuple[str, ...]
    agreed: bool = False
    overriding: bool = False  # the model takes the place of those that a workflow names

    workspace: str
    apply: bool = False
    in_place: bool = False
    chat: bool = False
    permissions: Permissions = Permissions()
    settings: bool = False
    batch: str | None = None

    def job(self) -> Job:
        if self.functions:
            message = (
                f"the run uses the Python functions {names(self.functions)}, "
                "so only its own program can take it up, with `agent.resume`"
            )
            raise SeatrialError("INVALID_ARGUMENT", message)
        edits_files = can_edit(self.builtins, self.scripts)
        return Job(
            name=self.name,
            instructions=self.instructions,
            checker=Checker(
                self.checks, self.output, self.blind_spots, edits_files, self.vocabulary
            ),
            builtins=self.builtins,
            scripts=self.scripts,
            servers=self.servers,
            advise=self.advise,
            limits=self.limits,
            protect=self.protect,
            unprotect=self.unprotect,
            folder=Path(self.folder) if self.folder else None,
            hosts=self.hosts,
            requires=self.requires,
            subagents=self.subagents,
            approve_plan=self.approve_plan,
            explain_output=self.explain_output,
            variation=self.variation,
            sampling=self.sampling,
        )

    def options(self) -> Options:
        if self.name.startswith(SUBAGENT):
            raise SeatrialError(
                "INVALID_ARGUMENT", "the run is a subagent's, so its parent drives it"
            )
        return Options(
            workspace=Path(self.workspace),
            apply=self.apply,
            in_place=self.in_place,
            chat=self.chat,
            permissions=self.permissions,
            settings=self.settings,
            batch=self.batch,
        )


def recipe_for(job: Job, connection: Connection, options: Options) -> Json:
    """As the journal will give it back, since the core does not know its type."""
    checks = job.checker.checks
    coded = [check.name for check in checks if isinstance(check, FunctionCheck)]
    coded += [name_of_function(job.checker.compiler)] if job.checker.compiler else []
    recipe = Recipe(
        name=job.name,
        instructions=encodable(job.instructions),
        builtins=job.builtins,
        scripts=job.scripts,
        servers=job.servers,
        advise=job.advise,
        checks=tuple(check for check in checks if not isinstance(check, FunctionCheck)),
        functions=(*(tool.name for tool in job.functions), *coded),
        output=job.checker.schema,
        blind_spots=job.checker.blind_spots,
        protect=job.protect,
        unprotect=job.unprotect,
        limits=job.limits,
        folder=_text(job.folder) if job.folder else None,
        hosts=job.hosts,
        vocabulary=job.checker.vocabulary,
        requires=job.requires,
        subagents=job.subagents,
        approve_plan=job.approve_plan,
        explain_output=job.explain_output,
        variation=job.variation,
        sampling=job.sampling,
        model=without_key(connection.model),
        key_folders=tuple(dict.fromkeys(map(_text, connection.folders))),
        agreed=connection.agreed,
        workspace=_text(options.workspace),
        apply=options.apply,
        in_place=options.in_place,
        chat=options.chat,
        permissions=msgspec.structs.replace(options.permissions, trust=False),
        settings=options.settings,
        batch=options.batch,
    )
    return msgspec.json.decode(msgspec.json.encode(recipe))


def without_key(model: Model) -> ModelRecipe:
    fields = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    del fields["api_key"]
    if isinstance(model.fallback, Model):
        fields["fallback"] = without_key(model.fallback)
    return ModelRecipe(**fields)


def _text(path: Path) -> str:
    return encodable(str(path.absolute()))
