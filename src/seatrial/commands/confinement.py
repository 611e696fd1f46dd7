"""Keep the paths that an agent names inside the folders that it was given."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.paths import real_path, user_path


def allowed_roots(more: Iterable[str] = ()) -> tuple[Path, ...]:
    """The current folder, Seatrial's own, and `more`."""
    from seatrial.settings.files import user_folders
    from seatrial.store.home import models_folder, state_folder

    folders: list[str | Path] = [".", state_folder(), user_folders()[0], models_folder(), *more]
    return tuple(user_path(folder) for folder in folders)


def require_inside(named: str, roots: tuple[Path, ...] | None) -> None:
    """Links are followed, and the path need not exist. Without `roots`, any path will do."""
    if roots is None:
        return
    for reading in _readings(named):
        real = real_path(reading)
        if not any(real.is_relative_to(root) for root in roots):
            folder = shlex.quote(str(real if os.path.isdir(real) else real.parent))
            raise SeatrialError(
                "PERMISSION_DENIED",
                f"`{printable(shorten(named, 200))}` is outside the folders that an agent may name",
                path=str(real),
                # No hint, because a program may run a hint unread.
                details=f"Whoever starts Seatrial can allow it, with `--allow-path {folder}`.",
            )


def _readings(named: str) -> set[str]:
    """Every place that a command could take the text for."""
    # As a `Path`, `./~` has lost its dot, and so is the home folder too.
    readings = {os.path.expanduser(Path(text)) for text in (named, named.strip())} | {named}
    if named.strip().lower().startswith("file:"):
        readings.add(unquote(urlsplit(named.strip().replace("[", "%5B").replace("]", "%5D")).path))
    return {reading.replace("\0", "") for reading in readings}
