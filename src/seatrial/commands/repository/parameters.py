"""What `cli scaffold`, `cli audit` and `cite check` take."""

from typing import Annotated, Literal

from seatrial.commands.options import Parameters, argument, option


class CliScaffold(Parameters, frozen=True, kw_only=True):
    dir: Annotated[
        str | None, argument("The repository. Default: this folder, or with --new a new one.")
    ] = None
    new: Annotated[
        str | None, option("Also write a Python command-line program of this name.", "NAME")
    ] = None
    dry_run: Annotated[bool, option("Show what would be written, and write nothing.")] = False


class AuditCli(Parameters, frozen=True, kw_only=True):
    command: Annotated[tuple[str, ...], argument("What starts the tool, after `--`.", "text")]
    data: Annotated[
        tuple[str, ...], option("Arguments that print data. May be repeated.", "CMD")
    ] = ()
    write: Annotated[
        tuple[str, ...], option("Arguments that create something. May be repeated.", "CMD")
    ] = ()
    destructive: Annotated[
        tuple[str, ...], option("Arguments that delete something. May be repeated.", "CMD")
    ] = ()
    takes_path: Annotated[
        tuple[str, ...], option("Arguments with {path} where a file goes. May be repeated.", "CMD")
    ] = ()
    seed: Annotated[
        str | None, option("A folder that each call gets a copy of. Default: an empty one.", "DIR")
    ] = None
    repository: Annotated[
        str | None, option("Where AGENTS.md is. Default: here, if the tool comes from here.", "DIR")
    ] = None
    allow_read: Annotated[
        tuple[str, ...], option("More that the tool needs to read. May be repeated.", "PATH")
    ] = ()
    only: Annotated[
        tuple[str, ...], option("Run just this check, such as A6. May be repeated.", "CHECK")
    ] = ()
    fail_on: Annotated[
        Literal["blocker", "critical", "major", "never"],
        option("The lowest severity that makes the audit fail. Default: major.", "SEVERITY"),
    ] = "major"
    strict: Annotated[bool, option("Fail for what could not be checked, too.")] = False
    timeout: Annotated[str, option("The time that one call may take. Default: 30s.", "TIME")] = (
        "30s"
    )


class CiteCheck(Parameters, frozen=True, kw_only=True):
    path: Annotated[
        tuple[str, ...], argument("A document or a folder of them. Default: the repository's.")
    ] = ()
    update: Annotated[bool, option("Anchor new and changed citations as they are now.")] = False
    fix: Annotated[bool, option("Renumber the citations whose lines only moved.")] = False
    source: Annotated[
        tuple[str, ...], option("A tree that is cited. May be repeated.", "[NAME=]DIR", "path")
    ] = ()
    version: Annotated[
        str | None, option("The source's git revision, or a label outside git.", "VERSION")
    ] = None
    no_excerpts: Annotated[bool, option("With --update: keep cited text out of the lock.")] = False
    workspace: Annotated[
        str | None, option("The folder with the lock. Default: this repository's top.", "DIR")
    ] = None
    dry_run: Annotated[bool, option("Say what --update and --fix would write.")] = False
