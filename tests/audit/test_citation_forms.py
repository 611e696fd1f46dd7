import random

import pytest
from support.files import plant

from seatrial.audit.citations.document import mentions, renumbered
from seatrial.audit.citations.judge import judge
from seatrial.audit.citations.lock import Lock
from seatrial.audit.citations.resolve import Index
from seatrial.audit.citations.review import review
from seatrial.audit.citations.trees import Tree

FILES = ("src/a.py", "src/__init__.py", "Makefile", "bin/node", "my notes.txt", "app/[id]/p.tsx")
CITING = {
    "see a.py:3.": ["a.py:3-3"],
    "(`src/a.py:3-5`), and **a.py:7**": ["src/a.py:3-5", "a.py:7-7"],
    "_a.py:3_ and __init__.py:2": ["a.py:3-3", "__init__.py:2-2"],
    r"\_\_init\_\_.py:2": ["__init__.py:2-2"],
    "[a.py:3](https://example.org/a.py:9)": ["a.py:3-3"],
    "[here](../src/a.py:3) ./src/a.py:4": ["src/a.py:3-3", "src/a.py:4-4"],
    "a.py:1,4\u20136 |a.py:8:20|": ["a.py:1-1", "a.py:4-6", "a.py:8-8"],
    "Makefile:2 bin/node:1": ["Makefile:2-2", "bin/node:1-1"],
    "`my notes.txt:1` `app/[id]/p.tsx:2`": ["my notes.txt:1-1", "app/[id]/p.tsx:2-2"],
    "- item\n\n    goes on at gone.rs:12": ["gone.rs:12-12"],
}
INNOCENT = [
    "https://example.org:8080/src/a.py:3 <http://a.py:80> git+ssh://host/a.py:3",
    "localhost:8080 `127.0.0.1:11434` db.internal:5432 example.com:443 docs.rs:443 [::1]:80",
    "at 12:30, 09:15:59 or 2026-01-05T09:30:00Z, in 16:9, for 10:00-11:30",
    "node:18 python:3.11 ghcr.io/owner/image:12 v1.2:3 git@host.sh:2222 a.py:3rd a.py:3.11",
    "/usr/lib/python3/os.py:12 ~/a.py:3 $HOME/a.py:3 <dir>/a.py:3",
    "```\nsrc/a.py:3: error\n```",
    "> - x\n>   ~~~text\n>   gone.py:3\n>   ~~~",
    "\ufeff````\n```\ngone.py:3\n```\n````",
    "Output:\n\n    gone.py:3: error",
    "<pre>\ngone.py:3\n</pre>\n\n<!--\ngone.py:3\n-->",
    "Such as gone.py:3. <!-- cite: ignore -->",
]


@pytest.mark.parametrize(("text", "keys"), [*CITING.items(), *((text, []) for text in INNOCENT)])
def test_what_counts_as_a_citation(work, text, keys):
    index = Index([Tree("default", plant(work, dict.fromkeys(FILES, "x")))])
    assert [v.citation.key() for v in judge("docs/d.md", text.encode(), {}, index)] == keys


def test_any_bytes_are_read_and_only_numbers_are_rewritten():
    rng, seen = random.Random(7), 0
    pieces = [
        b" a.py:1 ",
        b"b.py:2-3",
        b"\r\n",
        b"\r",
        b"\n",
        b"```",
        b"`",
        b"_",
        b"\xff",
        b":",
    ]
    pieces += [b"\xef\xbb\xbf", b"\0", b"> ", b"    ", b"\x0c", b"\xe2\x80\xa8", b"[x]", b"/", b","]
    for _ in range(400):
        data = b"".join(rng.choices(pieces, k=rng.randrange(25)))
        found = mentions(data)
        shifted = renumbered(data, {each: each.start + 98 for each in found})
        again = mentions(shifted)
        assert [(m.start - 98, m.end - 98) for m in again] == [(m.start, m.end) for m in found]
        assert renumbered(shifted, {each: each.start - 98 for each in again}) == data
        seen += len(found)
    assert seen > 100


@pytest.mark.parametrize("seed", range(25))
def test_after_any_edit_a_citation_fails_or_points_at_the_text_it_had(work, seed):
    def reviewed(lock, **how):
        return review(work, ["d.md"], [Tree("default", work)], lock, **how)

    rng = random.Random(seed)
    old = [f"line {rng.randrange(25)}" for _ in range(30)]
    spans = [(n, n + rng.randrange(3)) for n in rng.sample(range(1, 28), 10)]
    plant(work, {"a.py": "\n".join(old), "d.md": "\n".join(f"a.py:{a}-{b}" for a, b in spans)})
    lock = reviewed(Lock(format=1), fix=False, update=True).lock
    new = list(old)
    for _ in range(3):
        at = rng.randrange(len(new))
        new[at : at + rng.randrange(2)] = ["edit"] * rng.randrange(3)
    plant(work, {"a.py": "\n".join(new)})
    fixed = reviewed(lock, fix=True, update=False)
    plant(work, fixed.documents)
    failing = {v.citation.mention.line for v in reviewed(fixed.lock, fix=False, update=False).open}
    assert failing == {v.citation.mention.line for v in fixed.open} and len(failing) < 10
    for (a, b), now in zip(spans, mentions((work / "d.md").read_bytes()), strict=True):
        assert (now.line in failing) != (new[now.start - 1 : now.end] == old[a - 1 : b])
