"""Where the examples and the skill are: inside a wheel, or beside `src/` in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_TOP = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]

EXAMPLES = _TOP / "examples"
SKILL = _TOP / "skills" / "seatrial"
