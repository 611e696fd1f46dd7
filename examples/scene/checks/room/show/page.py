"""One HTML file in which to walk through the room. It loads nothing, and its policy says so."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from pathlib import Path
from string import Template

import msgspec

from room.layout import Layout
from room.route import HEIGHT, RADIUS, STEP, Point
from room.shell import SKY
from room.show import light
from room.show.pictures import EYE, ceiling

_HERE = Path(__file__).parent
_SCRIPTS = ("scene.js", "draw.js", "walk.js")


def page(sentence: str, layout: Layout, legs: list[list[Point]], views: Mapping[str, bytes]) -> str:
    room = layout.room
    data = {
        "size": room.size,
        "floor": room.floor,
        "bodies": msgspec.to_builtins([*layout.bodies, ceiling(room)]),
        "objects": {item.name: item.kind for item in room.objects},
        "doors": [opening.name for opening in room.openings if opening.type == "door"],
        "route": room.route,
        "legs": legs,
        "person": {"radius": RADIUS, "height": HEIGHT, "step": STEP, "eye": EYE},
        "sky": SKY,
        "dome": light.dome()[::2].tolist(),
        "sun": light.sun(room).tolist(),
        "light": {
            "bounced": light.BOUNCED,
            "dome": light.DOME,
            "sun": light.SUN,
            "reach": light.REACH,
        },
    }
    script = "\n".join((_HERE / name).read_text("utf-8") for name in _SCRIPTS)
    figures = [
        f'<figure><img alt="{label}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        f"<figcaption>{label}</figcaption></figure>"
        for name, png in views.items()
        if (label := name.replace("-", " ").capitalize())
    ]
    return Template((_HERE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(room.title),
        sentence=html.escape(sentence),
        figures="\n".join(figures),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
