"""Follow a JSON Schema's `$ref` within its own document."""

from urllib.parse import unquote, urljoin

from seatrial.core.messages import Json


def pointed_at(reference: Json, root: Json) -> Json:
    """`None` if there is no such part. Only `root` and its definitions are known by name."""
    if not (isinstance(reference, str) and isinstance(root, dict)):
        return None
    document, _, pointer = reference.partition("#")
    anchor, *steps = unquote(pointer).split("/")
    found: Json = _identified(document, root) if document else root
    if anchor:
        return next((part for part in _nameable(found) if part.get("$anchor") == anchor), None)
    for step in steps:
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        if not isinstance(found, dict):
            return None
        found = found.get(step.replace("~1", "/").replace("~0", "~"))
    return found


def _identified(document: str, root: dict[str, Json]) -> Json:
    """The part whose `$id` it is. Either may be relative to the root's."""
    base = str(root.get("$id", "")).removesuffix("#")
    named = (part for part in _nameable(root) if "$id" in part)
    try:
        wanted = urljoin(base, document)
        if base in (document, wanted):
            return root
        return next((p for p in named if urljoin(base, str(p["$id"]).rstrip("#")) == wanted), None)
    except ValueError:  # a tool's schema may have anything for an address
        return None


def _nameable(schema: Json) -> list[dict[str, Json]]:
    if not isinstance(schema, dict):
        return []
    groups = (schema.get(key) for key in ("$defs", "definitions"))
    defined = (part for group in groups if isinstance(group, dict) for part in group.values())
    return [schema, *(part for part in defined if isinstance(part, dict))]
