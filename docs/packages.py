"""Draw packages.svg from the imports in the source: `python docs/packages.py`.

An import that a chain of others already implies gets no arrow. The layout is `workflow draw`'s.
"""

from functools import cache
from pathlib import Path

import grimp

from seatrial.workflow.drawing.diagram import Arrow, Diagram, Node
from seatrial.workflow.drawing.svg import svg

PICTURE = Path(__file__).with_suffix(".svg")


def imports() -> dict[str, set[str]]:
    """Each package or module at the top of `seatrial`, with the others that it imports."""
    graph = grimp.build_graph("seatrial", cache_dir=None)
    packages = graph.find_children("seatrial") - {"seatrial.__main__"}
    for package in packages:
        graph.squash_module(package)
    return {
        package.removeprefix("seatrial."): {
            other.removeprefix("seatrial.")
            for other in graph.find_modules_directly_imported_by(package) & (packages - {package})
        }
        for package in sorted(packages)
    }


def picture() -> str:
    direct = imports()

    @cache
    def reached(package: str) -> frozenset[str]:
        return frozenset(direct[package]).union(*map(reached, direct[package]))

    root = Node("root", "compound", None, "seatrial")
    nodes = {name: Node(name, "atomic", root, name, name) for name in direct}
    root.children = sorted(nodes.values(), key=lambda node: -len(reached(node.name)))
    arrows = [
        Arrow(nodes[name], nodes[other])
        for name, others in direct.items()
        for other in sorted(others.difference(*map(reached, others)))
    ]
    return svg(Diagram(root, arrows, "", []))


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8")
