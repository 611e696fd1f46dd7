"""What a caller may set. The rest is for the operator, who started the server."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from seatrial.commands.choices import duration, permissions
from seatrial.commands.confinement import require_inside
from seatrial.commands.context import TOOL
from seatrial.commands.installation.parameters import Doctor
from seatrial.commands.options import CallParameters, Parameters, declarations
from seatrial.commands.repository.parameters import CiteCheck
from seatrial.commands.runs.parameters import RunAgain, RunsResume
from seatrial.commands.runs.past import belongs
from seatrial.commands.servers.parameters import Mcp
from seatrial.commands.table import Command
from seatrial.core.budget import Limits
from seatrial.core.messages import Json
from seatrial.core.operator import Operator
from seatrial.core.permissions import Act, judge
from seatrial.core.problem import SeatrialError
from seatrial.core.text import names, printable, shorten
from seatrial.folder import format as fmt
from seatrial.folder.load import load_folder
from seatrial.frontends.inputs import checked
from seatrial.frontends.mcp.acts import acts_of
from seatrial.frontends.mcp.replies import require_callers
from seatrial.runtime.past.reading import PastRun, read_run
from seatrial.runtime.past.recipe import Recipe
from seatrial.runtime.rights.governance import govern
from seatrial.runtime.rights.permissions import Permissions
from seatrial.runtime.spending.caps import with_environment
from seatrial.store.runs import find_run

# Of a command that writes or reaches outside. So a new parameter is closed until it is put here.
_OPEN = frozenset(
    {
        *("dry_run", "yes", "overwrite", "max_usd", "max_turns", "max_time"),
        *("agent", "task", "check", "advise", "protect", "image", "apply", "on_ask", "record"),
        *("sentence", "dir", "examples", "from", "no_trial"),
        *("input_column", "answer_column", "column_kind"),
        *("note", "case", "no_plain", "min_right", "max_wrong", "junit", "report", "no_record"),
        *("rounds", "run_id", "turn", "subject", "reject", "event", "answer", "output"),
        *("older_than", "keep", "name", "scope", "description"),
        *("file", "input", "dialect", "before", "reach", "never", "finishes", "max_states"),
        *("query", "owner", "source", "skill", "content"),
        *("path", "update", "fix", "version", "no_excerpts"),
        "new",
    }
)
_OF_THE_MODEL = ("model", "base_url", "api")


def is_open(command: Command, key: str) -> bool:
    """Another `workspace` would escape this one's hooks, and move what its rules name."""
    if command.writes or command.reaches_outside:
        return key in _OPEN
    return key not in ("workspace", "database")


class Leave:
    """`roots` leave out Seatrial's own folders, which hold the user's settings and trust."""

    def __init__(self, server: Mcp, roots: tuple[Path, ...]) -> None:
        self._server, self.roots = server, roots

    def admitted(self, command: Command, values: Mapping[str, Json]) -> Parameters:
        """A caller's values, checked, under the operator's options."""
        own = {each.key for each in declarations(command.parameters)}
        if closed := [k for k in values if k in own and not is_open(command, k)]:
            message = f"only whoever starts the server may set {names(closed)}"
            raise SeatrialError("PERMISSION_DENIED", message)
        given = checked(command, values, self.roots)
        for word in getattr(given, "command", ()):  # an audit's sandbox is opened to such files
            require_inside(word, self.roots)
        self._require_allowed(acts_of(command, given))
        recipe = self._recipe(command, given) if "run_id" in values else None
        if isinstance(given, CiteCheck):  # the repository's top may lie above the workspace
            return replace(given, workspace=self._server.workspace)
        if isinstance(given, Doctor):
            return replace(given, **{key: getattr(self._server, key) for key in _OF_THE_MODEL})
        if not isinstance(given, CallParameters):
            return given
        return replace(self.under_options(given), **self._caps(command, given, recipe))

    def under_options(self, given: CallParameters) -> CallParameters:
        server, both = self._server, set(given.__struct_fields__) & set(Mcp.__struct_fields__)
        stated = {key: getattr(server, key) for key in both - {"agent", "workspace"}}
        return replace(
            given, **{k: v for k, v in stated.items() if v is not None and v is not False}
        )

    def require_own(self, past: PastRun, given: RunAgain) -> None:
        """A run goes on under the rules that it began with, which must be this server's."""
        recipe, ours = past.recipe, _rules(permissions(self._server))
        is_looser = recipe.in_place or _rules(recipe.permissions) != ours
        if is_looser or recipe.workspace != self._server.workspace:
            message = "the run began in another folder or under other rules than this server's"
            hint = f"{TOOL} runs show {past.folder.id}"
            raise SeatrialError("PERMISSION_DENIED", message, hint=hint)
        if isinstance(given, RunsResume):
            require_callers(past, given.event, given.answer, self._server.allow_event)

    def may_reply(self, values: Mapping[str, Json]) -> bool:
        """Whether a hint's `event` or `answer`, if it has one, is the caller's to give."""
        event, answer = values.get("event"), values.get("answer")
        try:
            if event is not None or answer is not None:
                past = read_run(find_run(values["run_id"]))
                require_callers(past, event, answer, self._server.allow_event)
        except SeatrialError:
            return False
        return True

    def _recipe(self, command: Command, given: Parameters) -> Recipe:
        past = read_run(find_run(getattr(given, "run_id", "")))
        if not belongs(past.folder, self.roots, to_change=command.writes):
            message = f"the run `{past.folder.id}` belongs to a folder outside this server's"
            raise SeatrialError("PERMISSION_DENIED", message, hint=f"{TOOL} runs list")
        if isinstance(given, RunAgain):
            self.require_own(past, given)
        return past.recipe

    def _require_allowed(self, acts: Iterable[tuple[str, Act]]) -> None:
        """A caller is a model, so the rules hold for what it names. No one is there to ask."""
        policy = None
        for deed, act in acts:
            workspace, rules = Path(self._server.workspace), permissions(self._server)
            policy = policy or govern(workspace, rules, Operator(), files=True, record=False).policy
            if (decision := judge(policy, act)).effect != "allow":
                message = f"the rules do not let a caller {printable(shorten(deed, 200))}"
                raise SeatrialError("PERMISSION_DENIED", message, details=decision.reason)

    def _caps(
        self, command: Command, given: CallParameters, recipe: Recipe | None
    ) -> dict[str, Json]:
        """A caller may lower a cap. It can write a folder too, so that cannot raise the cost's."""
        server, usual = self._server, with_environment(Limits())
        own = recipe.limits if recipe else _own_limits(command, given)
        usd = server.max_usd or min(filter(None, (usual.usd, own.usd)))
        turns = server.max_turns or own.turns
        seconds = duration("--max-time", server.max_time) if server.max_time else own.seconds
        asked = duration("--max-time", given.max_time) if given.max_time is not None else None
        for key, wanted, most in (
            ("max_usd", given.max_usd, usd),
            ("max_turns", given.max_turns, turns),
            ("max_time", asked, seconds),
        ):
            if wanted is not None and most is not None and wanted > most:
                message = f"`{key}` can be at most {most:g} on this server"
                raise SeatrialError("PERMISSION_DENIED", message)
        lowered = {key: getattr(given, key) for key in ("max_usd", "max_turns", "max_time")}
        return {"max_usd": usd} | {key: cap for key, cap in lowered.items() if cap is not None}


def _own_limits(command: Command, given: CallParameters) -> Limits:
    """A trial's caps are for all of its runs, and so are not the folder's."""
    if command.name not in ("run", "workflow run"):
        return with_environment(Limits())
    path = Path(getattr(given, "agent", None) or getattr(given, "file", ""))
    folder = path.parent if path.name == fmt.WORKFLOW else path
    has_manifest = (folder / fmt.MANIFEST).exists()
    return with_environment(load_folder(folder).manifest.limits if has_manifest else Limits())


def _rules(given: Permissions) -> tuple[object, ...]:
    return given.mode, *map(frozenset, (given.allow, given.ask, given.deny, given.hosts))
