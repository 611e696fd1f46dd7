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


# An agent with a vocabulary: boxes are stacked, and the stack may not be too high.
MANIFEST = """format = 1
name = "stack"
purpose = "Stack boxes"

[output]
type = "object"
required = ["boxes"]
additionalProperties = false
properties.slack.type = "number"
properties.boxes.type = "array"
properties.boxes.minItems = 1

[output.properties.boxes.items]
type = "object"
required = ["name", "on", "height"]
additionalProperties = false
properties = { name.type = "string", on.type = "string", height.type = "number" }

[vocabulary]
compiler = "checks/compile.py"
emits = ["out/tops.json"]
unique = ["boxes.name"]
waivable = ["TOO_HIGH"]
clamp = { slack = [0, 0.1] }
references = [{ field = "boxes.on", to = "boxes.name", also = ["floor"], acyclic = true }]

[[checks]]
kind = "script"
path = "checks/height.py"
"""

COMPILER = """import json, os, sys
boxes = {box["name"]: box for box in json.load(open(sys.argv[1]))["output"]["boxes"]}
def top(name):
    return 0 if name == "floor" else boxes[name]["height"] + top(boxes[name]["on"])
os.makedirs("out", exist_ok=True)
json.dump({name: top(name) for name in boxes}, open("out/tops.json", "w"))
"""

HEIGHT = """import json, os, sys
limit = 2 + json.load(open(sys.argv[1]))["output"].get("slack", 0)
findings = [
    {"code": "TOO_HIGH", "entity": name, "message": "it reaches the ceiling", "measured": top,
     "threshold": limit, "unit": "m", "fix": f"lower it by {top - limit:g} m"}
    for name, top in json.load(open("out/tops.json")).items() if top > limit
]
json.dump({"findings": findings}, open(os.environ["SEATRIAL_RESULT"], "w"))
"""


def stack(*heights, **more):
    names = [f"b{number}" for number in range(len(heights))]
    boxes = zip(names, ["floor", *names], heights, strict=False)
    return {"boxes": [{"name": n, "on": on, "height": h} for n, on, h in boxes], **more}


STACK = {
    "agent.toml": MANIFEST,
    "instructions.md": "Stack the boxes.\n",
    "checks/compile.py": COMPILER,
    "checks/height.py": HEIGHT,
    "cases/1.json": json.dumps({"input": "two boxes", "reference": {"output": stack(1, 0.5)}}),
}
