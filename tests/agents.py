"""Small agent folders, as a person would write them."""

import json

SUPPORT = {
    "agent.toml": """format = 1
name = "support"
purpose = "Sort an email"

[output]
type = "object"
required = ["label", "order"]
properties.label = { enum = ["billing", "bug"] }
properties.order = { type = ["string", "null"] }

[[checks]]
kind = "grounded"
field = "order"
""",
    "instructions.md": "Sort the email.\nCopy the order.\n",
    "cases/1.json": json.dumps(
        {
            "input": "I was charged twice for my order A-1042 last week",
            "reference": {"output": {"label": "billing", "order": "A-1042"}},
        }
    ),
}


def altered(old, new, file="agent.toml", files=SUPPORT):
    assert old in files[file]
    return files | {file: files[file].replace(old, new)}
