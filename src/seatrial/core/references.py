"""Follow a JSON Schema's `$ref` within its own document."""

from urllib.parse import unquote

from seatrial.core.messages import Json


def pointed_at(reference: Json, root: Json) -> Json:
    """`None` unless it is a JSON Pointer into `root`, bare or after the root's `$id`."""
    if not (isinstance(reference, str) and isinstance(root, dict)):
        return None
    document, _, pointer = reference.partition("#")
    anchor, *steps = unquote(pointer).split("/")
    if anchor or document not in ("", root.get("$id")):
        return None
    found: Json = root
    for step in steps:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        if not isinstance(found, dict):
            return None
        found = found.get(step.replace("~1", "/").replace("~0", "~"))
    return found
