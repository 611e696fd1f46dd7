"""A diagram as one SVG that needs nothing from outside, and has no script and no style sheet.

The path is told by thick lines and numbered badges, as well as by its colour.
"""

from collections.abc import Iterator
from html import escape
from itertools import pairwise

from seatrial.workflow.drawing import lettering
from seatrial.workflow.drawing.diagram import Arrow, Diagram, Node
from seatrial.workflow.drawing.layout import CORNER, PAD, Box, Route, lay_out
from seatrial.workflow.drawing.legs import Point
from seatrial.workflow.drawing.lettering import Row, Style, badge_width, size_of, wrapped

_INK, _MUTED, _LINE, _PATH, _PAPER = "#1c2430", "#566173", "#6b778a", "#c4182b", "#ffffff"
_WORK, _PERSON = "#1f5aa6", "#8a5800"
_GROUPS = ("#f5f7fa", "#ebeff5")  # by turns, as they nest
_COLORS: dict[Style, str] = {
    "description": _MUTED,
    "guard": _MUTED,
    "work": _WORK,
    "wait": _PERSON,
    "fault": _PATH,
}
_MARGIN, _CAPTION = 8, 480  # the least width of a caption
_HEAD = 8


def svg(diagram: Diagram) -> str:
    """Raises `TooLarge`."""
    boxes, routes = lay_out(diagram, _CAPTION * bool(diagram.fault))
    _, _, width, height = boxes[diagram.root]
    caption, height = _caption(diagram, height, width)
    width, height = round(width) + 2 * _MARGIN, round(height) + 2 * _MARGIN
    arrows = sorted(diagram.arrows, key=lambda arrow: bool(arrow.steps))  # the path lies on top
    body = [
        _tag("title", escape(diagram.root.name or "workflow")),
        _tag("rect", x=-_MARGIN, y=-_MARGIN, width=width, height=height, fill=_PAPER),
        *_rows(lettering.rows_of(diagram.root), PAD, 6),
        *(_state(node, boxes[node]) for node in diagram.root.below() if node.kind != "initial"),
        *(_arrow(arrow, routes[arrow], boxes[arrow.source]) for arrow in arrows),
        *caption,
    ]
    picture = _tag(
        "svg",
        "\n".join(("", *body, "")),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"{-_MARGIN} {-_MARGIN} {width} {height}",
        font_family=lettering.FONT,
        font_size=lettering.SMALL,
    )
    return picture + "\n"


def _state(node: Node, box: Box) -> str:
    assert node.parent
    fill, stroke = _colors(node)
    look = {"fill": fill, "stroke": stroke, "stroke_width": 1.2}
    if node.is_on_path:
        look |= {"stroke": _PATH, "stroke_width": 3}
    if node.parent.kind == "parallel":
        look["stroke_dasharray"] = "7 4"
    x, y, width, height = box
    if node.kind == "choice":
        side = [(CORNER, 0), (0, CORNER), (0, height - CORNER), (CORNER, height)]
        corners = [(x + a, y + b) for a, b in side] + [
            (x + width - a, y + b) for a, b in side[::-1]
        ]
        shapes = [_tag("polygon", "", points=" ".join(map(_point, corners)), **look)]
    else:
        shapes = [_rect(box, 18 if node.waits else 8, **look)]
    if node.kind == "final":
        inner = Box(x + 4, y + 4, width - 8, height - 8)
        shapes.append(_rect(inner, 5, fill="none", stroke=stroke))
    rows = lettering.rows_of(node)
    if node.children:
        shapes += _rows(rows, x + PAD, y + 8)
    else:
        shapes += _rows(rows, x, y + (height - size_of(rows)[1]) / 2, width)
    return _tag("g", "".join((_tag("title", escape(node.path)), *shapes)), id=node.id)


def _colors(node: Node) -> tuple[str, str]:
    if node.children:
        return _ground(node), _LINE
    if node.waits:
        return "#fff4d6", _PERSON
    if any(remark.kind == "work" for remark in node.remarks):
        return "#e8f1fd", _WORK
    return _PAPER, _INK


def _ground(node: Node) -> str:
    return _GROUPS[len(node.line()) % 2] if node.parent else _PAPER


def _arrow(arrow: Arrow, route: Route, source: Box) -> str:
    color = _PATH if arrow.steps else _LINE
    *points, (x, y) = route.points
    is_loop = arrow.source is arrow.target
    # The way back from the tip: a loop comes from the right, and all else from above or below.
    dx, dy = (1, 0) if is_loop else (0, 1 if route.points[0][1] > y else -1)
    base, wing = (x + dx * _HEAD, y + dy * _HEAD), 5.5 if arrow.steps else 4
    wings = [(base[0] + side * dy, base[1] + side * dx) for side in (wing, -wing)]
    look = {"fill": "none", "stroke": color, "stroke_width": 3 if arrow.steps else 1.3}
    look |= {"stroke_dasharray": "5 4"} if arrow.is_failure else {}
    shapes = [
        _tag("path", "", d=(_loop if is_loop else _line)([*points, base]), **look),
        _tag("polygon", points=" ".join(map(_point, ((x, y), *wings))), fill=color),
    ]
    if arrow.source.kind == "initial":
        x, y = source.x + source.width / 2, source.y + source.height / 2
        dot = _tag("circle", cx=x, cy=y, r=source.height / 2, fill=_INK)
        shapes.append(
            _badge(arrow.steps, x - badge_width(arrow.steps) / 2, y) if arrow.steps else dot
        )
    if label := route.label:
        around = arrow.target.line()[is_loop:]
        shapes.append(
            _rect(label, 4, fill=_ground(next(n for n in arrow.source.line() if n in around)))
        )
        shapes += _rows(lettering.label_of(arrow), label.x, label.y + 2, label.width)
    return _tag("g", "".join(shapes))


def _line(points: list[Point]) -> str:
    parts = [f"M{_point(points[0])}"]
    for (x, y), (to_x, to_y) in pairwise(points):
        if abs(to_x - x) < 0.05:
            parts[len(parts) - parts[-1].startswith("V") :] = [f"V{_number(to_y)}"]
        else:
            middle = (y + to_y) / 2
            parts.append("C" + " ".join(map(_point, ((x, middle), (to_x, middle), (to_x, to_y)))))
    return "".join(parts)


def _loop(points: list[Point]) -> str:
    start, (far, top), (_, bottom), end = points
    radius = (bottom - top) / 2
    bend = f"A{_point((radius, radius))} 0 0 1 {_point((far - radius, bottom))}"
    return f"M{_point(start)}H{_number(far - radius)}{bend}H{_number(end[0])}"


def _caption(diagram: Diagram, top: float, width: float) -> tuple[list[str], float]:
    """Its shapes, and where it ends."""
    if not diagram.fault:
        return [], top
    rows = wrapped(diagram.fault[0].upper() + diagram.fault[1:], "fault", width - 2 * PAD)
    shapes = [_tag("path", d=f"M{PAD},{_number(top)}H{_number(width - PAD)}", stroke="#d5dae2")]
    shapes += _rows(rows, PAD, top + 12)
    y, indent = top + 20 + size_of(rows)[1], PAD + badge_width(str(len(diagram.steps))) + 8
    for number, step in enumerate(diagram.steps, 1):
        rows = wrapped(step, "caption", width - indent - PAD)
        shapes += (_badge(str(number), PAD, y + rows[0].height / 2), *_rows(rows, indent, y))
        y += size_of(rows)[1] + 6
    return [_tag("g", "\n".join(shapes), id="caption")], y + 4


def _rows(rows: list[Row], x: float, y: float, width: float | None = None) -> Iterator[str]:
    """With a `width`, each is centred in it."""
    for row in rows:
        left, middle = x + (width - row.width) / 2 if width else x, y + row.height / 2
        if row.steps:
            yield _badge(row.steps, left, middle)
        size = lettering.SIZES.get(row.style, lettering.SMALL)
        yield _tag(
            "text",
            escape(row.text),
            x=left + (row.width + row.indent) / 2 if width else left + row.indent,
            y=middle + size * 0.35,
            fill=_COLORS.get(row.style, _INK),
            font_size=size if size != lettering.SMALL else None,
            font_weight="bold" if row.style in lettering.BOLD else None,
            font_style="italic" if row.style == "description" else None,
            text_anchor="middle" if width else None,
        )
        y += row.height


def _badge(steps: str, left: float, middle: float) -> str:
    width = badge_width(steps)
    look = {"fill": _PAPER, "font_weight": "bold", "text_anchor": "middle"}
    number = _tag("text", steps, x=left + width / 2, y=middle + 4.2, **look)
    return _rect(Box(left, middle - 9, width, 18), 9, fill=_PATH) + number


def _rect(box: Box, radius: float, **look: object) -> str:
    return _tag("rect", "", **box._asdict(), rx=radius, **look)


def _tag(name: str, inner: str = "", /, **attributes: object) -> str:
    """`inner` is markup. No attribute holds an author's text."""
    written = "".join(
        f' {key.replace("_", "-")}="{_number(value) if isinstance(value, float) else value}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{inner}</{name}>" if inner else f"<{name}{written}/>"


def _point(point: Point) -> str:
    return ",".join(map(_number, point))


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")
