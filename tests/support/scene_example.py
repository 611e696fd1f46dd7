"""The example `scene`, imported, and a reader of its findings who knows nothing else."""

import copy
import json
import re
import sys
from pathlib import Path

import msgspec
import pytest

pytest.importorskip("mujoco")
SCENE = Path(__file__).parents[2] / "examples" / "scene"
sys.path += [str(SCENE / "checks"), str(SCENE / "agents" / "object" / "checks")]

from bodies.kind import Kind  # noqa: E402
from bodies.mjcf import mjcf  # noqa: E402
from bodies.protocol import Refused  # noqa: E402
from room.gate import judge  # noqa: E402
from room.layout import lay_out  # noqa: E402
from room.vocabulary import Room  # noqa: E402

CASES = {path.stem: json.loads(path.read_text()) for path in sorted(SCENE.glob("cases/*.json"))}
_SAVED = [json.loads(text) for case in CASES.values() for text in case["files"].values()]
DESCRIBED = {saved["task"]: saved["output"] for saved in _SAVED}
KINDS = {task: msgspec.convert(output, Kind) for task, output in DESCRIBED.items()}
_SETTING = re.compile(r"set `(\w+)`(?: of `(\w+)`)? to ")


def named(answer, name):
    lists = ("objects", "openings", "parts")
    return next(each for key in lists for each in answer.get(key, ()) if each["name"] == name)


def room(case, name=None, **fields):
    """A case's reference, with these fields of the room, or of one named thing, changed."""
    answer = copy.deepcopy(CASES[case]["reference"]["output"])
    (named(answer, name) if name else answer).update(fields)
    return answer


def laid_out(answer):
    return lay_out(msgspec.convert(answer, Room), KINDS)


def findings(sentence, answer):
    try:
        layout = laid_out(answer)
    except Refused as refused:
        return refused.findings
    return judge(sentence, layout, mjcf("room", layout.bodies))[0]


def repaired(answer, message):
    """The answer with each change that the message spells out."""
    answer = copy.deepcopy(answer)
    for match in _SETTING.finditer(message):
        value, _ = json.JSONDecoder().raw_decode(message, match.end())
        (named(answer, match[2]) if match[2] else answer)[match[1]] = value
    return answer
