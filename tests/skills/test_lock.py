"""`skills-lock.json`, as `npx skills` has it."""

import json
import random
import shutil
import string
import subprocess

import pytest
from support.files import plant

from seatrial.core.problem import SeatrialError
from seatrial.skills.acquisition.lock import collation_key, computed_hash, lock_with


def test_the_hash_of_a_known_folder(work):
    text = "---\nname: demo\ndescription: Demo skill.\n---\nBody\n"
    plant(work, {"SKILL.md": text, "references/a.md": "a\n", "scripts/run.py": "b\n", ".git/x": ""})
    assert computed_hash(work) == "c0e092ae9e8e05a5054c15fe02e9f9cc5ad3fb47200bfb2847f7927edb4c7b3d"


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_order_is_that_of_node():
    chance = random.Random(1)
    alphabets = (string.printable[:95], "aAbB_-./01", "aAeEéÉèêëñnçcüuåäöo.", "a1.яЯбλ中文")
    paths = ["".join(chance.choices(a, k=chance.randint(1, 6))) for a in alphabets[:3] * 1000]
    paths += ("".join(chance.choices(alphabets[3], k=3)) for _ in range(200))
    script = "console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0))"
    script += ".sort((a, b) => a.localeCompare(b, 'en'))))"
    done = subprocess.check_output(["node", "-e", script], input=json.dumps(paths).encode())
    assert sorted(paths, key=collation_key) == json.loads(done)


def test_what_others_wrote_stays(work):
    old = {"version": 1, "x": None, "skills": {"z": {"k": "é"}, "a": {"ref": "old", "mine": 1}}}
    file = plant(work, {"lock": "\ufeff" + json.dumps(old)}) / "lock"
    new = old | {"skills": {"a": {"source": "s", "mine": 1}, "z": {"k": "é"}}}
    expected = json.dumps(new, indent=2, ensure_ascii=False) + "\n"
    assert lock_with(file, {"a": {"source": "s"}}).decode() == expected


@pytest.mark.parametrize("text", ["<<<<", "[]", '{"skills": []}', '{"version": 2}', "[" * 9999])
def test_a_lock_that_cannot_be_read_is_not_replaced(work, text):
    with pytest.raises(SeatrialError):
        lock_with(plant(work, {"lock": text}) / "lock", {})


def test_a_lock_that_cannot_be_looked_at_is_not_taken_for_an_empty_one(work):
    (work / "lock").symlink_to("lock")  # unlike a closed folder, this stops root too
    with pytest.raises(SeatrialError, match="cannot be read: Too many levels"):
        lock_with(work / "lock", {})
