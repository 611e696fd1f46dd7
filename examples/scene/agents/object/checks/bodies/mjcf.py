"""Bodies as MJCF, MuJoCo's format. A moving part and its joint are both named `body.part`."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bodies.shapes import MATERIALS, Body, Link, Solid, number

TIMESTEP = 0.004
# For each kilogram of a moving part: enough that a drawer or a door stays where it is left.
JOINT_DAMPING = 0.2
JOINT_FRICTION = 0.1


def mjcf(title: str, bodies: Iterable[Body]) -> str:
    root = Element("mujoco", model=title)
    SubElement(root, "compiler", angle="radian")
    SubElement(root, "option", timestep=number(TIMESTEP), integrator="implicitfast")
    # The stiffest contact that the time step allows, so that little sinks into its support.
    SubElement(SubElement(root, "default"), "geom", solref=_numbers(2 * TIMESTEP, 1))
    world, contact = SubElement(root, "worldbody"), SubElement(root, "contact")
    SubElement(world, "light", directional="true", dir="0.3 0.4 -1")
    for body in bodies:
        place = {"pos": _numbers(*body.position), "euler": _numbers(0, 0, body.yaw)}
        base = SubElement(world, "body", {"name": body.name, **place})
        if body.free:
            SubElement(base, "freejoint", name=body.name)
        _fill(base, body.name, body.links[0])
        for link in body.links[1:]:
            name = f"{body.name}.{link.name}"
            _fill(SubElement(base, "body", name=name), name, link)
            SubElement(contact, "exclude", body1=body.name, body2=name)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _fill(element: Element, name: str, link: Link) -> None:
    if joint := link.joint:
        SubElement(
            element,
            "joint",
            name=name,
            type=joint.kind,
            pos=_numbers(*joint.anchor),
            axis=_unit(joint.axis),
            range=_numbers(*sorted((0, joint.travel))),
            damping=number(JOINT_DAMPING * link.mass),
            frictionloss=number(JOINT_FRICTION * link.mass),
        )
    for solid in link.solids:
        SubElement(element, "geom", _geom(solid))


def _geom(solid: Solid) -> dict[str, str]:
    match solid.shape:
        case "box":
            geom = {"type": "box", "size": _numbers(*solid.half)}
        case "cylinder":
            size = _numbers(solid.radius, solid.half[solid.axis])
            geom = {"type": "cylinder", "size": size, "zaxis": _unit(solid.axis)}
        case "ball":
            geom = {"type": "sphere", "size": number(solid.radius)}
    geom |= {"pos": _numbers(*solid.centre), "rgba": _numbers(*solid.rgb, 1)}
    if solid.mass:
        geom["mass"] = f"{solid.mass:.6g}"
    if not solid.collides:
        return geom | {"contype": "0", "conaffinity": "0"}
    return geom | {"friction": number(MATERIALS[solid.material].friction)}


def _numbers(*values: float) -> str:
    return " ".join(map(number, values))


def _unit(axis: int) -> str:
    return _numbers(*(float(axis == each) for each in range(3)))
