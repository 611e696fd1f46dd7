"""The frame of every page, and the rules that hold for all of its text.

htpy escapes each string, and only the style sheet is passed as markup. The policy is a second
line of defence: it admits that one sheet, by its digest, and pictures that are in the file.
"""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

import htpy as h
from markupsafe import Markup

from seatrial.core.version import VERSION
from seatrial.report.room import Room
from seatrial.report.unseen import visible


def document(title: str, top: h.Node, sections: Mapping[str, h.Node], room: Room) -> str:
    """`sections` are keyed by their headings, and an empty one is left out."""
    sheet = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(sheet.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    shown = [(name.lower().replace(" ", "-"), name) for name, body in sections.items() if body]
    page = h.html(lang="en")[
        h.head[
            h.meta(charset="utf-8"),
            h.meta({"http-equiv": "Content-Security-Policy"}, content=policy),
            h.meta(name="viewport", content="width=device-width, initial-scale=1"),
            h.title[title],
            h.style[Markup(sheet)],
        ],
        h.body[
            h.header[top],
            h.nav[(h.a(href=f"#{anchor}")[name] for anchor, name in shown)],
            h.main[(h.section(id=anchor)[h.h2[name], sections[name]] for anchor, name in shown)],
            h.footer[f"Written by Seatrial {VERSION}."],
        ],
    ]
    return visible(room.redact(str(page))) + "\n"
