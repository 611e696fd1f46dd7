"""Options that several commands share. A field is an option, unless it is marked as an argument."""

from typing import Annotated

from msgspec import Meta, Struct

from seatrial.core.budget import DEFAULT_TURNS, DEFAULT_USD


def option(description: str, metavar: str | None = None) -> Meta:
    return Meta(description=description, extra={"metavar": metavar})


def argument(description: str) -> Meta:
    return Meta(description=description, extra={"argument": True})


AgentArgument = Annotated[str, argument("The agent's folder.")]
RunIdArgument = Annotated[str, argument("The run, as `runs list` shows it.")]
ApplyOption = Annotated[bool, option("Apply changes that no check has judged.")]
TrustOption = Annotated[
    bool, option("Trust the workspace's hooks and grants and the agent's hosts, as they are now.")
]
WorkspaceOption = Annotated[str, option("The folder to work on. Default: this one.", "DIR")]
ModeOption = Annotated[
    str | None, option("default, acceptEdits, plan, dontAsk or bypassPermissions.", "MODE")
]
AllowOption = Annotated[tuple[str, ...], option("Allow such calls. May be repeated.", "RULE")]
AskOption = Annotated[tuple[str, ...], option("Ask about such calls. May be repeated.", "RULE")]
DenyOption = Annotated[tuple[str, ...], option("Deny such calls. May be repeated.", "RULE")]
AllowHostOption = Annotated[
    tuple[str, ...], option("A host that commands may reach. May be repeated.", "HOST")
]
OnAskOption = Annotated[
    str, option("With nobody to ask: deny the call, or wait for `runs resume`.", "deny|wait")
]
RegistryOption = Annotated[
    str | None, option("The skill registry, or off. Default: skills.sh.", "URL")
]
OverwriteOption = Annotated[
    bool, option("Replace files that you changed meanwhile, keeping a copy of each.")
]


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class CallParameters(Parameters, frozen=True, kw_only=True):
    model: Annotated[
        str | None, option("provider/name, local, or a bare name with --base-url.", "MODEL")
    ] = None
    base_url: Annotated[str | None, option("The address of a server of your own.", "URL")] = None
    api: Annotated[
        str | None, option("openai-chat, openai-responses, anthropic or gemini.", "API")
    ] = None
    fallback_model: Annotated[
        str | None, option("The model that takes over if the first one fails.", "MODEL")
    ] = None
    reasoning: Annotated[str | None, option("low, medium or high.", "EFFORT")] = None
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


class ModelParameters(CallParameters, frozen=True, kw_only=True):
    workspace: WorkspaceOption = "."
    dry_run: Annotated[bool, option("Print the first request, and send nothing.")] = False
