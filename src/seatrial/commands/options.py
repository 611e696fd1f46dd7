"""Options that several commands share. A field is an option, unless it is marked as an argument."""

from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, Struct, inspect

from seatrial.core.budget import DEFAULT_TURNS, DEFAULT_USD

DEFAULT_QUEUE = "seatrial"

Kind = Literal["path", "name", "text"]
"""An agent's paths are confined. Only a text may be long, or hold tabs and line ends."""

_KIND_OF_METAVAR: dict[str | None, Kind] = {
    "DIR": "path",
    "FILE": "path",
    "PATH": "path",
    "AGENT": "path",
    "TEXT": "text",
    "CMD": "text",
}
_TYPES = {inspect.BoolType: bool, inspect.IntType: int, inspect.FloatType: float}


class Declared(Struct, frozen=True, kw_only=True):
    """One parameter. `key` names it in JSON, and `label` on the command line.

    `type` is that of a single value. An option takes `width` of them each time that it is given.
    """

    key: str
    label: str
    description: str
    is_argument: bool
    required: bool
    kind: Kind
    metavar: str | None
    type: type
    many: bool
    width: int
    choices: tuple[str, ...]


def option(description: str, metavar: str | None = None, kind: Kind | None = None) -> Meta:
    kind = kind or _KIND_OF_METAVAR.get(metavar, "name")
    return Meta(description=description, extra={"metavar": metavar, "kind": kind})


def argument(description: str, kind: Kind = "path") -> Meta:
    """A path unless it says otherwise, so that none can be left unconfined by oversight."""
    return Meta(description=description, extra={"argument": True, "kind": kind})


@cache
def declarations(parameters: "type[Parameters]") -> tuple[Declared, ...]:
    info = inspect.type_info(parameters)
    assert isinstance(info, inspect.StructType)
    return tuple(map(_declared, info.fields))


def _declared(field: inspect.Field) -> Declared:
    assert isinstance(field.type, inspect.Metadata)
    extra, key, whole = field.type.extra or {}, field.encode_name, _bare(field.type)
    item = _bare(whole.item_type) if isinstance(whole, inspect.VarTupleType) else whole
    return Declared(
        key=key,
        label=key.upper() if extra.get("argument") else f"--{key.replace('_', '-')}",
        description=(field.type.extra_json_schema or {})["description"],
        is_argument=bool(extra.get("argument")),
        required=field.required,
        kind=extra["kind"],
        metavar=extra.get("metavar"),
        type=_TYPES.get(type(item), str),
        many=item is not whole,
        width=len(item.item_types) if isinstance(item, inspect.TupleType) else 1,
        choices=tuple(map(str, item.values)) if isinstance(item, inspect.LiteralType) else (),
    )


def _bare(kind: inspect.Type) -> inspect.Type:
    """Without its annotations, and without `| None`."""
    if isinstance(kind, inspect.UnionType):
        return _bare(kind.types[0])
    return _bare(kind.type) if isinstance(kind, inspect.Metadata) else kind


AgentArgument = Annotated[str, argument("The agent's folder.")]
DatabaseOption = Annotated[
    str | None, option("A cluster's PostgreSQL. Default: SEATRIAL_DATABASE_URL.", "URL")
]
TemporalOption = Annotated[
    str | None, option("The cluster's Temporal server. Default: SEATRIAL_TEMPORAL.", "ADDRESS")
]
RunIdArgument = Annotated[str, argument("The run, as `runs list` shows it.", "name")]
ApplyOption = Annotated[bool, option("Apply changes that no check has judged.")]
TrustOption = Annotated[
    bool, option("Trust the workspace's hooks and grants and the agent's hosts, as they are now.")
]
WorkspaceOption = Annotated[str, option("The folder to work on. Default: this one.", "DIR")]
ApiOption = Annotated[
    Literal["openai-chat", "openai-responses", "anthropic", "gemini"] | None,
    option("openai-chat, openai-responses, anthropic or gemini.", "API"),
]
DenyOption = Annotated[tuple[str, ...], option("Deny such calls. May be repeated.", "RULE", "text")]
FirstRequestOption = Annotated[bool, option("Print the first request, and send nothing.")]
RegistryOption = Annotated[
    str | None, option("The skill registry, or off. Default: skills.sh.", "URL")
]
OverwriteOption = Annotated[
    bool, option("Replace files that you changed meanwhile, keeping a copy of each.")
]


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CallParameters(Parameters, frozen=True, kw_only=True):
    """Of a command that calls a model."""

    model: Annotated[
        str | None, option("provider/name, local, or a bare name with --base-url.", "MODEL")
    ] = None
    base_url: Annotated[str | None, option("The address of a server of your own.", "URL")] = None
    api: ApiOption = None
    fallback_model: Annotated[
        str | None, option("The model that takes over if the first one fails.", "MODEL")
    ] = None
    reasoning: Annotated[
        Literal["low", "medium", "high"] | None, option("low, medium or high.", "EFFORT")
    ] = None
    window: Annotated[int | None, option("The model's context window.", "TOKENS")] = None
    price: Annotated[
        str | None, option("USD a million tokens: in,out[,cache read[,cache write]].", "USD,USD")
    ] = None
    no_stream: Annotated[bool, option("Ask for each reply whole.")] = False
    max_usd: Annotated[float | None, option(f"Cap on cost. Default: {DEFAULT_USD:g}.", "USD")] = (
        None
    )
    max_turns: Annotated[
        int | None, option(f"Cap on model calls. Default: {DEFAULT_TURNS}.", "N")
    ] = None
    max_time: Annotated[str | None, option("Cap on time, such as 90s or 10m.", "TIME")] = None
    max_axis: Annotated[
        tuple[str, ...], option("Cap on an axis that the agent names. May be repeated.", "NAME=N")
    ] = ()
    yes: Annotated[bool, option("Agree to a model's download, and to what `new` declares.")] = False


class Permitted(CallParameters, frozen=True, kw_only=True):
    """Of a command whose model may call tools."""

    mode: Annotated[
        Literal["default", "manual", "acceptEdits", "plan", "dontAsk", "bypassPermissions"] | None,
        option("default, acceptEdits, plan, dontAsk or bypassPermissions.", "MODE"),
    ] = None
    allow: Annotated[
        tuple[str, ...], option("Allow such calls. May be repeated.", "RULE", "text")
    ] = ()
    ask: Annotated[
        tuple[str, ...], option("Ask about such calls. May be repeated.", "RULE", "text")
    ] = ()
    deny: DenyOption = ()
    allow_host: Annotated[
        tuple[str, ...], option("A host that commands may reach. May be repeated.", "HOST")
    ] = ()


class InWorkspace(Permitted, frozen=True, kw_only=True):
    """A server has no `--trust`, which would hold for whatever a client opens or writes."""

    workspace: WorkspaceOption = "."
    trust: TrustOption = False


class RunParameters(InWorkspace, frozen=True, kw_only=True):
    """Of a command whose runs can wait for a person who is not there."""

    on_ask: Annotated[
        Literal["deny", "wait"],
        option("With nobody to ask: deny the call, or wait for `runs resume`.", "deny|wait"),
    ] = "deny"
    dry_run: FirstRequestOption = False
