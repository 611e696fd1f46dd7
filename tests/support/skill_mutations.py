"""Seeded changes to a SKILL.md, for comparing `skill lint` with the reference validator."""

import re

from seatrial.core.frontmatter import read_frontmatter

NAMES = ["a", "A", "a-", "-a", "a--b", "a_b", "a b", "a.b", "café", "技能", "ǅ", "ﬁx", "123", "no"]
NAMES += ["x" * 64, "x" * 65, "ﬁ" * 33, "e\u0301", "Éa", "a²"]
VALUES = ["", '""', '" "', "plain", "Use for: x", '"Use for: x"', "'it''s'", "'it's'", "a # b"]
VALUES += ["[a, b]", "{a: b}", "\n  - a", "\n  a: b", "\n  a: 1", "\n  a:\n    b: c", "1.0", "null"]
VALUES += [">\n  a\n  b", "|-\n  a: b", "a\n  b", "&x a", "*x", "!!str a", "@a", "`a`", "\n\ta: b"]
VALUES += ["é" * n for n in (500, 501, 1024, 1025)]
# The validator's verdict on these comes from how it parses, and not from the specification.
DISPUTED = ['"a --- b"', "a --- b", "a\tb"]
KEYS = ["description", "license", "compatibility", "metadata", "allowed-tools", "tags", "Name"]
EDITS = [
    lambda text: text,
    lambda text: "\ufeff" + text,
    lambda text: "\n" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("---\n", "---  \n"),
    lambda text: text.replace("---\n", "", 1),
    lambda text: "-" + text,
    lambda text: text.replace("\n---\n", "\n", 1),
    lambda text: text.replace("\n---\n", "\n...\n", 1),
    lambda text: text.replace("---\n", "---\n# a comment\n\n", 1),
    lambda text: text.replace("name: ", "name:", 1),
    lambda text: text.replace("name: ", "name: a\nname: ", 1),
    lambda text: re.sub(r"(?m)^name:.*\n", "", text, count=1),
    lambda text: text.partition("\n---\n")[0] + "\n---",
]


def mutated(text, folder, chance, more=()):
    """The text with one or two changes, and the name for its folder."""
    if read_frontmatter(text) is None:
        text = f"---\nname: {folder}\ndescription: d\n---\n{text}"
    for kind in sorted(chance.choices(range(4), k=chance.randint(1, 2))):
        if kind == 0:
            name = chance.choice(NAMES)
            text, folder = _with(text, "name", name), name if chance.random() < 0.8 else folder
        elif kind < 3:
            text = _with(text, chance.choice(KEYS), chance.choice([*VALUES, *more]))
        else:
            text = chance.choice(EDITS)(text)
    return text, folder


def _with(text, key, value):
    head, _, body = text.partition("\n---\n")
    head = re.sub(rf"\n{key}:.*(?:\n+[ -].*)*", "", head)
    return f"{head}\n{key}: {value}\n---\n{body}"
