"""Bodies as USD text, with the UsdPhysics schemas."""

import json
import math
from collections.abc import Iterable

from bodies.mjcf import JOINT_DAMPING
from bodies.shapes import MATERIALS, Body, Joint, Link, Solid, number

Lines = list[str]


def usda(title: str, bodies: Iterable[Body]) -> str:
    stage = ['defaultPrim = "Room"', f"doc = {json.dumps(title, ensure_ascii=False)}"]
    stage += ["kilogramsPerUnit = 1", "metersPerUnit = 1", 'upAxis = "Z"']
    gravity = ["vector3f physics:gravityDirection = (0, 0, -1)"]
    room = _prim("PhysicsScene", "Physics", [*gravity, "float physics:gravityMagnitude = 9.81"])
    materials: Lines = []
    for name, material in MATERIALS.items():
        frictions = [
            f"float physics:{sort}Friction = {material.friction}" for sort in ("dynamic", "static")
        ]
        materials += _prim("Material", name, frictions, "PhysicsMaterialAPI")
    room += _prim("Scope", "Materials", materials)
    for body in bodies:
        room += _body(body)
    lines = ["#usda 1.0", "(", *_indented(stage), ")", "", *_prim("Xform", "Room", room)]
    return "\n".join(lines) + "\n"


def _body(body: Body) -> Lines:
    """Links are siblings, because a rigid body inside another would be a part of it."""
    lines = [
        f"double3 xformOp:translate = {_tuple(body.position)}",
        f"double xformOp:rotateZ = {number(math.degrees(body.yaw))}",
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ"]',
    ]
    for link in body.links:
        inside = [line for n, s in enumerate(link.solids) for line in _solid(f"Solid{n}", s)]
        if link.joint:
            inside += _joint(body, link, link.joint)
        rigid = ["PhysicsRigidBodyAPI"] if body.free or link.joint else []
        if rigid:
            rigid.append("PhysicsMassAPI")
            inside.insert(0, f"float physics:mass = {link.mass:.6g}")
        lines += _prim("Xform", link.name, inside, *rigid)
    return _prim("Xform", body.name, lines)


def _solid(name: str, solid: Solid) -> Lines:
    order, extent = ["xformOp:translate"], solid.half
    match solid.shape:
        case "box":
            sort, lines = "Cube", [f"double3 xformOp:scale = {_tuple(solid.half)}"]
            order, extent = [*order, "xformOp:scale"], (1, 1, 1)
        case "cylinder":
            sort, lines = "Cylinder", [f'uniform token axis = "{"XYZ"[solid.axis]}"']
            lines.append(f"double height = {number(2 * solid.half[solid.axis])}")
        case "ball":
            sort, lines = "Sphere", []
    if solid.shape != "box":
        lines.append(f"double radius = {number(solid.radius)}")
    lines += [
        f"float3[] extent = [{_tuple(-n for n in extent)}, {_tuple(extent)}]",
        f"color3f[] primvars:displayColor = [{_tuple(n**2.2 for n in solid.rgb)}]",
        f"double3 xformOp:translate = {_tuple(solid.centre)}",
        f"uniform token[] xformOpOrder = {json.dumps(order)}",
    ]
    if not solid.collides:
        return _prim(sort, name, lines)
    schemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]
    lines.append(f"rel material:binding:physics = </Room/Materials/{solid.material}>")
    if solid.mass:
        schemas.append("PhysicsMassAPI")
        lines.append(f"float physics:mass = {solid.mass:.6g}")
    return _prim(sort, name, lines, *schemas)


def _joint(body: Body, link: Link, joint: Joint) -> Lines:
    """USD measures a hinge in degrees. A drive with no stiffness is its damping."""
    hinge = joint.kind == "hinge"
    sort, drive = ("Revolute", "angular") if hinge else ("Prismatic", "linear")
    scale = math.degrees(1) if hinge else 1
    lower, upper = sorted((0, joint.travel * scale))
    lines = [
        f"rel physics:body0 = </Room/{body.name}/base>",
        f"rel physics:body1 = </Room/{body.name}/{link.name}>",
        f'uniform token physics:axis = "{"XYZ"[joint.axis]}"',
        f"point3f physics:localPos0 = {_tuple(joint.anchor)}",
        f"point3f physics:localPos1 = {_tuple(joint.anchor)}",
        f"float physics:lowerLimit = {number(lower)}",
        f"float physics:upperLimit = {number(upper)}",
        f"float drive:{drive}:physics:damping = {number(JOINT_DAMPING * link.mass / scale)}",
    ]
    return _prim(f"Physics{sort}Joint", "Joint", lines, f"PhysicsDriveAPI:{drive}")


def _prim(sort: str, name: str, inside: Lines, *schemas: str) -> Lines:
    applied = f" (prepend apiSchemas = {json.dumps(schemas)})" if schemas else ""
    return [f'def {sort} "{name}"{applied}', "{", *_indented(inside), "}"]


def _indented(lines: Lines) -> Lines:
    return [f"  {line}" for line in lines]


def _tuple(values: Iterable[float]) -> str:
    return f"({', '.join(map(number, values))})"
