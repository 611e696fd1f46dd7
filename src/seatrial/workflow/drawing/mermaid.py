"""A diagram as Mermaid's `stateDiagram-v2`.

States go by ids of ours, so no key can be a keyword. Mermaid cannot style one transition, so
those of the path carry their steps' numbers.
"""

import re
from collections.abc import Iterator

from seatrial.workflow.drawing.diagram import Arrow, Diagram, Node, Remark

# All that Mermaid, or the Markdown and HTML of its labels, could read as more than text. It
# takes any line that has `direction LR` in it for that statement.
_SPECIAL = re.compile(
    r"[^\w .,()/=!?'…-]|^[\W\d]|(?<![^\W_])_|_(?![^\W_])|(?<=directio)n|(?<=-)-", re.IGNORECASE
)
_STYLES = {
    "person": "fill:#fff4d6,stroke:#a86b00,color:#1c2430",
    "path": "stroke:#c4182b,stroke-width:4px,font-weight:bold",
}


def mermaid(diagram: Diagram) -> str:
    starts = {each.source: each for each in diagram.arrows if each.source.kind == "initial"}
    lines = list(_inside(diagram.root, starts))
    # A state belongs to the last block that names it, so transitions stand outside all blocks.
    lines += (_transition(each) for each in diagram.arrows if each.source not in starts)
    states = [node for node in diagram.root.below() if node.kind != "initial"]
    for name, members in (
        ("person", [node.id for node in states if node.waits]),
        ("path", [node.id for node in states if node.is_on_path]),
    ):
        if members:
            lines += (f"classDef {name} {_STYLES[name]}", f"class {','.join(members)} {name}")
    return "\n    ".join(("stateDiagram-v2", *lines)) + "\n"


def _inside(parent: Node, starts: dict[Node, Arrow]) -> Iterator[str]:
    for node in parent.children:
        if node in starts:
            continue
        if parent.kind == "parallel" and node is not parent.children[0]:
            yield "--"
        name = "◇ " * (node.kind == "choice") + _text(node.name)
        remarks = [_remark(each) for each in node.remarks]
        if node.children:  # which may have a title, and nothing else
            yield f'state "{" · ".join((name, *remarks))}" as {node.id} {{'
            yield from (f"    {line}" for line in _inside(node, starts))
            yield "}"
        else:
            yield f'state "{"<br>".join((name, *remarks))}" as {node.id}'
        if node.kind == "final":
            yield f"{node.id} --> [*]"
    yield from (_transition(starts[node]) for node in parent.children if node in starts)


def _transition(arrow: Arrow) -> str:
    source = "[*]" if arrow.source.kind == "initial" else arrow.source.id
    words = (_steps(arrow.steps), _text(arrow.event), arrow.guard and f"[{_text(arrow.guard)}]")
    label = " ".join(filter(None, words))
    return f"{source} --> {arrow.target.id}" + f" : {label}" * bool(label)


def _remark(remark: Remark) -> str:
    return f"{_steps(remark.steps)} {_text(remark.text)}".lstrip()


def _steps(numbers: str) -> str:
    return numbers and f"<b>▶ {numbers}</b>"


def _text(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"#{ord(found[0])};", text)
