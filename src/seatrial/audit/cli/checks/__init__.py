"""Every check, with its severity, what it asks, its fix, and what it needs in order to see."""

from collections.abc import Callable

from msgspec import Struct

from seatrial.audit.cli.checks import (
    changes,
    context_files,
    errors,
    inputs,
    introspection,
    modes,
    output,
)
from seatrial.audit.cli.checks.signs import Signs
from seatrial.audit.cli.report import Severity
from seatrial.audit.cli.subject import Subject


class Check(Struct, frozen=True):
    """`rule` is true of a tool that passes. `needs` is why it saw nothing, and the remedy."""

    observe: Callable[[Subject], Signs]
    severity: Severity
    rule: str
    fix: str
    needs: tuple[str, str]
    agent_check: str | None = None

    @property
    def code(self) -> str:
        return self.observe.__name__.replace("_", "-")


_DATA = ("no data command worked and printed data", "Name one with --data, and give it a --seed.")
_JSON = ("no command printed JSON", "Name one that does with --data, or add `--json` to the tool.")
_ERROR = ("no call failed", "Make the tool refuse an unknown option.")
_WRITE = ("no writing command changed a file", "Name one with --write, and give it a --seed.")
_COLOUR = ("nothing was coloured on a terminal", "Name a command that prints colour with --data.")
_REPOSITORY = ("no repository was read", "Name the tool's own with --repository.")
_SERVER = ("no MCP server listed its tools", "Serve them as `TOOL mcp`, on stdio.")

CHECKS = (
    Check(
        output.json_output,
        "blocker",
        "data commands print an envelope with `--json`",
        'Give every data command `--json`, and print {"metadata": {...}, "data": ...}.',
        _DATA,
    ),
    Check(
        output.stdout_data_only,
        "blocker",
        "stdout holds only data, and nothing on failure",
        "Send progress, warnings and errors to stderr.",
        _JSON,
    ),
    Check(
        output.utc_timestamps,
        "blocker",
        "timestamps are in UTC and end in Z",
        "Take the time in UTC, and format it as YYYY-MM-DDTHH:MM:SSZ.",
        ("no JSON output held a timestamp", "Name a command that prints one with --data."),
    ),
    Check(
        output.utf8,
        "blocker",
        "output is UTF-8 with no byte-order mark, also in the C locale",
        "Encode both streams as UTF-8, whatever the locale.",
        ("the tool printed nothing", _DATA[1]),
    ),
    Check(
        errors.exit_codes,
        "blocker",
        "a wrong call exits 2, and no exit contradicts its error or schema",
        "Exit 2 for a wrong call, 3 not found, 4 denied, 5 conflict; list all in `schema`.",
        _ERROR,
    ),
    Check(
        errors.structured_errors,
        "blocker",
        "a failure ends stderr with a JSON error",
        'End stderr with the line {"error": {code, exit_code, message, hint, timestamp, command}}.',
        _ERROR,
    ),
    Check(
        introspection.describe,
        "blocker",
        "`describe` gives the commands and the resolved mode",
        "Add `describe`: the commands, and the profile, format, color and interactive in force.",
        _JSON,
    ),
    Check(
        introspection.schema,
        "blocker",
        "`schema` gives valid JSON Schemas for every command",
        "Add `schema`, and derive it from the definition that the parser uses.",
        _JSON,
        "A7",
    ),
    Check(
        introspection.output_schema,
        "blocker",
        "real output fits its declared schema",
        "Derive `output_schema` from the type that the command returns, envelope included.",
        ("no working command declares its output", "Give `schema` an example that works offline."),
    ),
    Check(
        inputs.path_allow_list,
        "blocker",
        "an agent's paths stay under the working directory",
        "Under an agent, resolve each path with its links, and exit 4 if it leads outside.",
        ("no command that takes a path worked", "Name one, as in --takes-path 'show {path}'."),
        "A11",
    ),
    Check(
        changes.confirmation,
        "blocker",
        "destructive commands need `--yes`, even from an agent",
        "With no terminal and no `--yes`, change nothing and exit 2. Never infer consent.",
        (
            "no destructive command had anything to destroy",
            "Name one with --destructive, and give it a target with --seed or --write.",
        ),
        "A13",
    ),
    Check(
        modes.agent_detection,
        "critical",
        "any value of AI_AGENT or AGENT gives JSON, even on a terminal",
        "Print plain JSON whenever AI_AGENT or AGENT is not empty, or CI is set.",
        _DATA,
        "A6",
    ),
    Check(
        modes.no_prompt,
        "critical",
        "nothing asks a pipe or an agent a question",
        "Ask only when stdin and stdout are terminals and no agent or CI variable is set.",
        ("no writing or destructive command worked", "Name one with --write or --destructive."),
    ),
    Check(
        modes.no_color,
        "critical",
        "NO_COLOR turns colour off",
        "Print no colour when NO_COLOR is not empty.",
        _COLOUR,
    ),
    Check(
        modes.force_color,
        "critical",
        "FORCE_COLOR colours piped text, and never JSON",
        "Colour text, but no machine format, when FORCE_COLOR is set.",
        _COLOUR,
    ),
    Check(
        modes.text_output,
        "critical",
        "a pipe can have plain lines of text",
        "Offer `--format text`: a record a line, with no escapes and no box drawing.",
        _DATA,
    ),
    Check(
        output.fields,
        "critical",
        "`--fields` keeps only the named fields",
        "Give every list and get `--fields a,b`.",
        ("no command printed a JSON record with two fields", _DATA[1]),
        "A8",
    ),
    Check(
        changes.dry_run,
        "critical",
        "`--dry-run` changes nothing, and says what it would do",
        "Give every writing command `--dry-run`, which returns `data.actions` and `data.summary`.",
        _WRITE,
    ),
    Check(
        changes.idempotence,
        "critical",
        "a repeated command changes nothing more",
        "Let a repeated create return what exists or exit 5, and a repeated delete exit 0.",
        _WRITE,
    ),
    Check(
        inputs.control_characters,
        "critical",
        "control characters in arguments are refused",
        "Exit 2 for control characters in any argument, and quote them as escapes.",
        ("no sample command has an argument", "Name one that has with --data or --write."),
        "A12",
    ),
    Check(
        errors.hints_present,
        "critical",
        "every error has a hint",
        "Put the command to run next in `error.hint`; `TOOL --help` at worst.",
        _ERROR,
        "A4",
    ),
    Check(
        errors.hints_run,
        "critical",
        "hints run as they stand",
        "Make each hint a bare command, with no prose around it.",
        ("no error had a hint to run", "Add `error.hint` to the tool's errors."),
        "A5",
    ),
    Check(
        errors.severity_tags,
        "critical",
        "a person's messages start with a severity tag",
        "Start each message on stderr with [INFO], [OK], [WARN] or [ERROR].",
        _ERROR,
    ),
    Check(
        errors.severity_floor,
        "critical",
        "`--verbose`, `--quiet` and an agent set how much is said",
        "Show info with `--verbose`, warnings to agents, errors with `--quiet`; exit 2 for both.",
        ("`--verbose` gave no `info` diagnostic", "Name a command that gives one with --data."),
    ),
    Check(
        introspection.mcp_size,
        "critical",
        f"the MCP tool list is under {introspection.MAX_TOOL_LIST_BYTES} bytes",
        "List fewer tools with shorter schemas, and give the rest on demand.",
        _SERVER,
        "A10",
    ),
    Check(
        introspection.mcp,
        "major",
        "`mcp` serves the commands as tools",
        "Serve the commands with `TOOL mcp`, on stdio, until the end of input.",
        ("there is no server, and help need not list every command", "Add `describe` to the tool."),
    ),
    Check(
        errors.diagnostics,
        "major",
        "an agent's stderr is JSON diagnostics",
        'Print each as one line: {"diagnostic": {severity, code, message, timestamp, command}}.',
        ("no command printed a diagnostic", "Name one that does under `--verbose` with --data."),
    ),
    Check(
        output.jsonl,
        "major",
        "`--format jsonl` prints a record a line",
        "Add `--format jsonl`.",
        _DATA,
        "A9",
    ),
    Check(
        output.no_nulls,
        "major",
        "JSON has no null fields",
        "Leave a field out when it has no value.",
        _JSON,
        "A14",
    ),
    Check(
        output.compact_json,
        "major",
        "piped JSON is compact",
        "Indent JSON only on a terminal, and put no space after `,` or `:`.",
        _JSON,
        "A15",
    ),
    Check(
        output.portable_json,
        "major",
        "JSON has nothing that strict parsers refuse",
        "Print no NaN, infinity or lone surrogate, and keep keys distinct apart from case.",
        _JSON,
    ),
    Check(
        modes.dumb_terminal,
        "major",
        "TERM=dumb turns escape sequences off",
        "Print no colour and move no cursor when TERM is `dumb`.",
        _COLOUR,
    ),
    Check(
        context_files.agents_md,
        "major",
        "`AGENTS.md` gives the project's commands",
        "Write how to build, test and lint in `AGENTS.md`.",
        _REPOSITORY,
        "A1",
    ),
    Check(
        context_files.claude_md,
        "major",
        "`CLAUDE.md` imports or equals `AGENTS.md`",
        "Put the line `@AGENTS.md` in `CLAUDE.md`.",
        _REPOSITORY,
        "A2",
    ),
    Check(
        context_files.skill_md,
        "major",
        "`SKILL.md` is a skill, or points to one",
        "Give `SKILL.md` a `name`, a `description` and instructions, or a link to such a file.",
        _REPOSITORY,
        "A3",
    ),
    Check(
        context_files.contributing_md,
        "major",
        "`CONTRIBUTING.md` is filled in",
        "Write what a change must pass in `CONTRIBUTING.md`.",
        _REPOSITORY,
    ),
)
