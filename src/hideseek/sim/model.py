"""The MuJoCo model of a world, in its two physics settings."""

from itertools import product
from typing import Any

import mujoco

from hideseek.config.game import SimConfig
from hideseek.layouts.dimensions import (
    AGENT_RADIUS_M,
    CELL_M,
    FLOOR_M,
    OBJECT_HALF_M,
    OUTER_WALLS,
    RAMP_CENTROID_M,
    STEP_S,
    WALL_HALF_THICKNESS_M,
)
from hideseek.layouts.records import AGENT, BOX, RAMP, Slots, count_wall_slots

SUBSTEPS = {"exact": 15, "fast": 3}
GRAVITY_M_S2 = 50.0
MASS_KG = 1.0

# A body's joints come in this order. In the fast model an object has no Z.
X, Y, YAW, Z = range(4)
JOINT_AXES = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 1))
DAMPING = {AGENT: (10.0, 10.0, 10.0, 1.0), BOX: (0.01,) * 4, RAMP: (0.1,) * 4}

FLOOR_FRICTION = 0.2
FRICTION = {AGENT: 0.01, BOX: 0.2, RAMP: 0.01}

AGENT_INERTIA_KG_M2 = 0.4 * MASS_KG * AGENT_RADIUS_M**2
CUBE_INERTIA_KG_M2 = 2 / 3 * MASS_KG * OBJECT_HALF_M**2
ARM_RADIUS_M = 0.05
ARM_POSITIONS_M = ((0.13, -0.075, -0.05), (-0.13, -0.075, -0.05))
WEDGE_VERTICES_M = [
    coordinate * OBJECT_HALF_M for x in (-1, 1) for y, z in ((-1, -1), (-1, 1), (1, -1)) for coordinate in (x, y, z)
]

# Under an agent, the reference's ramp sinks into the wall that it leans on. The wall's edge then stands proud
# of the slope and stops a slow climber, so the fast ramp's footprint is cut back on its tall side.
RAMP_SINK_M = 0.004

# Rays pass through geoms of this group: arms, and the fast ramp's footprint.
RAY_TRANSPARENT_GROUP = 3

# Collision bits: what a geom is, and so what may hit it.
AGENT_BIT, OBJECT_BIT, ARM_BIT = 1, 2, 4

# In the fast model two geoms get a contact while still the sum of their gaps apart, and it acts only if they
# would overlap by the end of the substep. So nothing tunnels, although a substep covers two wall thicknesses.
GAP_M = 0.11
# 1e5 N/m. Stiffer, and a weld that fights a wall flings things.
RIGID = {"solref": (-1e5, 0.0), "solimp": (0.5, 0.5, 0.001, 0.5, 2.0)}
TRACE_ADHESION_N = 1e-9  # MuJoCo solves contacts inside the gap only for adhesive geoms

# Long substeps reach speed too soon, and rigid contacts lose the bounce that helps the reference up a ramp.
# These changes to the agent's inertia and damping restore its first steps and its climbing times.
FAST_AGENT_ARMATURE = (0.05, 0.05, 0.0, -0.3)
FAST_AGENT_DAMPING = (*DAMPING[AGENT][:Z], 0.0)
MIN_BODIES_FOR_ISLANDS = 12  # below this, finding islands costs more than it saves


def build_model_spec(config: SimConfig, weld_targets: list[str]) -> mujoco.MjSpec:
    """Return the model with every slot filled. Each agent gets an inactive weld to each body in `weld_targets`."""
    fast, slots = config.physics == "fast", Slots.from_config(config)
    spec = mujoco.MjSpec()
    spec.option.timestep = STEP_S / SUBSTEPS[config.physics]
    spec.option.gravity = (0, 0, -GRAVITY_M_S2)
    spec.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    if fast:
        _set_fast_options(spec, sum(slots))
    else:
        # One contact per pair with a mesh, as in the MuJoCo 2.1 on which the references were measured.
        spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)
    spec.add_mesh(name="wedge", uservert=WEDGE_VERTICES_M)

    _add_floor_and_walls(spec, config, fast)
    for slot, kind in enumerate(slots.kinds):
        _add_body(spec, f"body{slot}", kind, fast)
    for agent, target in product(range(slots.agents), weld_targets):
        spec.add_equality(
            type=mujoco.mjtEq.mjEQ_WELD,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            name1=f"body{agent}",
            name2=target,
            active=False,
            data=(0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0),
            **(RIGID if fast else {}),
        )
    return spec


def _set_fast_options(spec: mujoco.MjSpec, body_count: int) -> None:
    option, disable = spec.option, mujoco.mjtDisableBit
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    option.tolerance = 1e-6  # at 1e-4 crowded worlds stop short of the solution, and agents climb half as often
    for flag in (disable.mjDSBL_REFSAFE, disable.mjDSBL_WARMSTART, disable.mjDSBL_SENSOR, disable.mjDSBL_LIMIT):
        option.disableflags |= int(flag)
    if body_count < MIN_BODIES_FOR_ISLANDS:
        option.disableflags |= int(disable.mjDSBL_ISLAND)
    geom = spec.default.geom
    geom.condim, geom.gap, geom.adhesion = 1, GAP_M, TRACE_ADHESION_N
    geom.solref, geom.solimp = RIGID["solref"], RIGID["solimp"]


def _add_floor_and_walls(spec: mujoco.MjSpec, config: SimConfig, fast: bool) -> None:
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1)}
    solid = {"contype": 0, "conaffinity": AGENT_BIT | OBJECT_BIT, "friction": (config.wall_friction, 0, 0)}
    floor = spec.worldbody.add_geom(name="floor", **plane, **solid)
    floor.friction[0] = FLOOR_FRICTION
    if fast:
        floor.conaffinity = AGENT_BIT
    near = CELL_M / 2 + WALL_HALF_THICKNESS_M
    far = FLOOR_M - near
    faces = ((near, 0, 0), (far, 0, 0), (0, near, 0), (0, far, 0))
    normals = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0))
    for slot in range(count_wall_slots(config)):
        if fast and slot < OUTER_WALLS:
            spec.worldbody.add_geom(name=f"wall{slot}", pos=faces[slot], zaxis=normals[slot], **plane, **solid)
        else:
            is_pillar = config.has_pillar and slot == OUTER_WALLS
            shape = mujoco.mjtGeom.mjGEOM_CYLINDER if is_pillar else mujoco.mjtGeom.mjGEOM_BOX
            spec.worldbody.add_geom(name=f"wall{slot}", type=shape, size=(1, 1, 1), pos=(1, 1, 1), **solid)


def _add_body(spec: mujoco.MjSpec, name: str, kind: int, fast: bool) -> None:
    body = spec.worldbody.add_body(name=name, explicitinertial=True, mass=MASS_KG, ipos=(0, 0, 0))
    body.inertia = (AGENT_INERTIA_KG_M2 if kind == AGENT else CUBE_INERTIA_KG_M2,) * 3
    if kind == RAMP and not fast:
        body.ipos = (0, RAMP_CENTROID_M, RAMP_CENTROID_M)
        body.inertia[1:] = CUBE_INERTIA_KG_M2 - MASS_KG * RAMP_CENTROID_M**2

    slides_only = fast and kind != AGENT
    if slides_only:
        body.pos = (0, 0, OBJECT_HALF_M)
    for joint in (X, Y, YAW) if slides_only else (X, Y, YAW, Z):
        body.add_joint(
            type=mujoco.mjtJoint.mjJNT_HINGE if joint == YAW else mujoco.mjtJoint.mjJNT_SLIDE,
            axis=JOINT_AXES[joint],
            damping=(FAST_AGENT_DAMPING if fast and kind == AGENT else DAMPING[kind])[joint],
            armature=FAST_AGENT_ARMATURE[joint] if fast and kind == AGENT else 0.0,
            # Any value will do: it reserves the row, and each step sets the real one.
            frictionloss=float(fast and joint != Z),
        )
    for geom in _list_geoms(kind, fast):
        body.add_geom(friction=(FRICTION[kind], 0, 0), **geom)


def _list_geoms(kind: int, fast: bool) -> list[dict[str, Any]]:
    """Return the attributes of a body's geoms, its main one first."""
    all_bodies = AGENT_BIT | OBJECT_BIT
    cube = {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": (OBJECT_HALF_M,) * 3, "contype": OBJECT_BIT}
    if kind == BOX:
        return [cube | {"conaffinity": all_bodies}]
    if kind == RAMP:
        wedge = {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": "wedge"}
        if not fast:
            return [wedge | {"contype": OBJECT_BIT, "conaffinity": all_bodies}]
        # Walls and objects meet only the wedge's square footprint, and boxes collide faster than meshes.
        footprint = cube | {"conaffinity": OBJECT_BIT, "group": RAY_TRANSPARENT_GROUP, "pos": (0, RAMP_SINK_M / 2, 0)}
        footprint["size"] = (OBJECT_HALF_M, OBJECT_HALF_M - RAMP_SINK_M / 2, OBJECT_HALF_M)
        return [wedge | {"contype": 0, "conaffinity": AGENT_BIT | ARM_BIT}, footprint]
    sphere = {"contype": AGENT_BIT, "conaffinity": AGENT_BIT}
    arms = [{"size": (ARM_RADIUS_M, 0, 0), "pos": pos, "group": RAY_TRANSPARENT_GROUP} for pos in ARM_POSITIONS_M]
    if fast:  # arms matter where they prop a climber on the ramp's edge; elsewhere they only cost time
        arms = [arm | {"contype": ARM_BIT, "conaffinity": 0} for arm in arms]
    return [sphere | {"size": (AGENT_RADIUS_M, 0, 0)}, *(sphere | arm for arm in arms)]
