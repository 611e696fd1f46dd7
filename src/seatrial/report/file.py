"""Write a page, and never over anything but an unedited report."""

from itertools import count
from pathlib import Path

from seatrial.core.problem import SeatrialError
from seatrial.store.sealed import is_free, require_place, write_sealed

_SEAL = "<!-- reported by seatrial {} -->\n"


def require_free(file: Path, hint: str) -> None:
    """Raises `SeatrialError` unless a page may go there. `hint` writes it elsewhere."""
    if file.suffix.lower() not in (".html", ".htm"):
        message = f"a report's name must end in `.html`, and `{file}` does not"
        raise SeatrialError("INVALID_ARGUMENT", message, hint=hint, path=str(file))
    require_place(file)
    if not is_free(file, _SEAL):
        message = f"`{file}` is there already, and is not a report as Seatrial wrote it"
        raise SeatrialError("CONFLICT", message, hint=hint, path=str(file))


def free_name(file: Path) -> Path:
    """`file`, or the first numbered name beside it at which nothing would be lost."""
    if is_free(file, _SEAL):
        return file
    numbered = (file.with_name(f"{file.stem}-{number}.html") for number in count(2))
    return next(name for name in numbered if is_free(name, _SEAL))


def write_page(file: Path, page: str, hint: str) -> None:
    require_free(file, hint)
    write_sealed(file, page.encode(), _SEAL)
