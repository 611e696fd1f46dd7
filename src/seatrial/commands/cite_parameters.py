"""What `cite check` takes."""

from typing import Annotated

from seatrial.commands.options import Parameters, argument, option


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
