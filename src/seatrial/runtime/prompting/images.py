"""Read the pictures that come with a task."""

import stat
from collections.abc import Sequence
from pathlib import Path

from seatrial.core.messages import Image
from seatrial.core.pictures import MAX_IMAGE_BYTES, as_image
from seatrial.core.problem import SeatrialError
from seatrial.runtime.os_problem import reported
from seatrial.workspace.changes import mode_of

MAX_IMAGES = 20


def read_images(paths: Sequence[Path]) -> tuple[Image, ...]:
    if len(paths) > MAX_IMAGES:
        raise SeatrialError("INVALID_ARGUMENT", f"a task can have at most {MAX_IMAGES} images")
    return tuple(map(_read, paths))


@reported()
def _read(path: Path) -> Image:
    if not stat.S_ISREG(mode_of(path)):
        raise SeatrialError("NOT_FOUND", f"there is no image at `{path}`", path=str(path))
    if path.stat().st_size > MAX_IMAGE_BYTES:
        message = f"`{path}` is larger than {MAX_IMAGE_BYTES >> 20} MiB"
        raise SeatrialError("INVALID_ARGUMENT", message, path=str(path))
    if image := as_image(path.read_bytes()):
        return image
    message = f"`{path}` is not a PNG, JPEG, GIF or WebP image"
    raise SeatrialError("INVALID_ARGUMENT", message, path=str(path))
