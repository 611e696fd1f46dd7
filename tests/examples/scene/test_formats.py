"""Both formats are read back by their own libraries, and must tell of the same room."""

import math

import pytest
from support.scene_example import CASES, KINDS, laid_out, room

# isort: split
import mujoco
import numpy as np
from bodies.mjcf import mjcf
from room.usd import usda
from room.vocabulary import described

pytestmark = pytest.mark.slow
TITLE = 'A "room" <b>\\ & é'


@pytest.mark.parametrize("case", CASES)
def test_usd_and_mjcf_agree(case, tmp_path):
    pytest.importorskip("pxr")
    from pxr import Usd, UsdGeom, UsdPhysics, UsdShade, UsdValidation

    layout = laid_out(room(case))
    (tmp_path / "room.usda").write_text(usda(TITLE, layout.bodies), "utf-8")
    stage = Usd.Stage.Open(str(tmp_path / "room.usda"))
    model = mujoco.MjModel.from_xml_string(mjcf(TITLE, layout.bodies))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert stage.GetRootLayer().documentation == TITLE == model.names.split(b"\0")[0].decode()
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    physical = [each for each in validators if "Physics" in each.GetMetadata().name]
    assert physical
    assert [e.GetMessage() for e in UsdValidation.ValidationContext(physical).Validate(stage)] == []

    shapes = [prim for prim in stage.Traverse() if prim.IsA(UsdGeom.Gprim)]
    assert len(shapes) == model.ngeom
    for index, prim in enumerate(shapes):
        box = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(prim)
        assert box.ComputeCentroid() == pytest.approx(data.geom_xpos[index], abs=1e-4)
        assert box.GetVolume() == pytest.approx(8 * model.geom_aabb[index, 3:].prod(), rel=1e-3)
        assert prim.HasAPI(UsdPhysics.CollisionAPI) == bool(model.geom_contype[index])
        if model.geom_contype[index]:
            material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0]
            friction = UsdPhysics.MaterialAPI(material.GetPrim()).GetDynamicFrictionAttr().Get()
            assert friction == pytest.approx(model.geom_friction[index, 0])

    for item in layout.room.objects:
        kind, links = KINDS[item.kind], stage.GetPrimAtPath(f"/Room/{item.name}").GetChildren()
        assert model.body(item.name).subtreemass[0] == pytest.approx(kind.mass, rel=1e-4)
        if kind.mount == "stands":
            masses = [UsdPhysics.MassAPI(link).GetMassAttr().Get() for link in links]
            assert sum(masses) == pytest.approx(kind.mass, rel=1e-4)

    joints = [prim for prim in stage.Traverse() if prim.IsA(UsdPhysics.Joint)]
    assert len(joints) == model.jnt_limited.sum() > 0
    for prim in joints:
        name = ".".join(prim.GetPath().pathString.split("/")[2:4])
        limits = [prim.GetAttribute(f"physics:{end}Limit").Get() for end in ("lower", "upper")]
        scale = math.degrees(1) if prim.IsA(UsdPhysics.RevoluteJoint) else 1
        assert limits == pytest.approx(model.joint(name).range * scale, abs=1e-3)
        assert prim.GetAttribute("physics:axis").Get() == "XYZ"[model.joint(name).axis.argmax()]
        anchor = UsdPhysics.Joint(prim).GetLocalPos0Attr().Get()
        anchor = UsdGeom.XformCache().GetLocalToWorldTransform(prim.GetParent()).Transform(anchor)
        assert np.array(anchor) == pytest.approx(data.joint(name).xanchor, abs=1e-4)


def test_relations_become_these_places():
    placed = laid_out(room("bedroom")).placed
    assert placed["bed"].box() == (
        pytest.approx((1.55, 1.935, 0)),
        pytest.approx((3.05, 3.995, 1.02)),
    )
    assert placed["left_nightstand"].box()[1] == pytest.approx((1.5, 3.995, 0.5))
    assert placed["left_lamp"].body.position == pytest.approx((1.3, 3.795, 0.5))
    assert placed["wardrobe"].body.yaw == pytest.approx(math.pi / 2)
    shelved = laid_out(room("study", "laptop", on="bookcase", level=3, shift=None))
    assert shelved.placed["laptop"].body.position[2] == pytest.approx(0.75)


def test_other_files_among_the_objects_are_passed_over(work):
    (work / "objects").mkdir()
    files = CASES["study"]["files"] | {"objects/mine.json": "[1]", "objects/torn.json": "{"}
    for path, text in files.items():
        (work / path).write_text(text)
    assert set(described()) == {item["kind"] for item in room("study")["objects"]}
