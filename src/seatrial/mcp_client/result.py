"""A call's result, as the model gets it."""

import base64
import json
from contextlib import suppress

from seatrial.core.messages import Image, Json
from seatrial.core.pictures import MAX_IMAGE_BYTES, as_image
from seatrial.tools.tool import Illustrated

MAX_IMAGES = 10


def shown(result: dict[str, Json]) -> Illustrated:
    """Structured content is added unless the text says the same, as it is meant to."""
    images: list[Image] = []
    texts = [_text(part, images) for part in result["content"]]
    if (data := result.get("structuredContent")) is not None and not _repeats(data, texts):
        texts.append(json.dumps(data, ensure_ascii=False))
    return Illustrated("\n".join(texts), tuple(images))


def _text(part: dict[str, Json], images: list[Image]) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource", "resource": {"uri": uri, "text": text}}:
            return f"[{uri}]\n{text}"
        case {"type": "resource_link", "uri": uri, "name": name}:
            return f"[A link to {name}: {uri}]"
        case {"type": "image", "data": data} | {"type": "resource", "resource": {"blob": data}}:
            with suppress(ValueError):
                image = as_image(base64.b64decode(data))
                if image and len(image.data) <= MAX_IMAGE_BYTES and len(images) < MAX_IMAGES:
                    images.append(image)
                    return f"[Image {len(images)}: {image.media_type}]"
    kind = part.get("resource", part).get("mimeType") or part["type"]
    return f"[Content of type {kind} is left out: it cannot be shown.]"


def _repeats(data: Json, texts: list[str]) -> bool:
    """The SDK's servers wrap what is no object in `result`, and give a list a text an item."""
    parsed: list[Json] = []
    for text in texts:
        with suppress(ValueError, RecursionError):
            parsed.append(json.loads(text))
    forms = [*texts, *parsed, texts, parsed]
    return data in forms or data in [{"result": form} for form in forms]
