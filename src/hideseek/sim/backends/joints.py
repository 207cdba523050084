"""Conversion between bodies and MuJoCo's joint arrays, for both engines: float64 on one, float32 on the other."""

from typing import Any

import mujoco
import numpy as np
import warp as wp

from hideseek.layouts.dimensions import AGENT_RADIUS_M, STEP_S
from hideseek.layouts.records import AGENT, BOX, NO_INDEX
from hideseek.sim.geometry import compute_length
from hideseek.sim.model import CUBE_INERTIA_KG_M2, FLOOR_FRICTION, GAP_M, GRAVITY_M_S2, MASS_KG, SUBSTEPS, YAW, X, Y, Z
from hideseek.sim.runtime import build_struct
from hideseek.sim.state import Body, SimArrays

# A locked or absent body gets this much inertia on every joint. It creeps under 1 mm in an episode.
PINNED_INERTIA = 1e6
FLOOR_FRICTION_N = FLOOR_FRICTION * MASS_KG * GRAVITY_M_S2
AIRBORNE_M = AGENT_RADIUS_M + 0.001
AT_REST_M_S = 0.05
FAST_SUBSTEP_S = STEP_S / SUBSTEPS["fast"]
CORNER_LEVER_FRACTION = 0.85  # of the distance to a corner: a friction pyramid gives 0.71 to 1, by yaw
MAX_STATE_VALUE = float(mujoco.mjMAXVAL)
# Columns of a weld's eq_data.
WELD_X, WELD_Y, WELD_Z, WELD_QUAT_W, WELD_QUAT_Z = 3, 4, 5, 6, 9


@wp.struct
class ModelIndex:
    """Where each body slot is in the MuJoCo model. A last entry ends the last body's range."""

    first_dof: wp.array[int]
    first_geom: wp.array[int]
    is_fast: bool


def index_model(model: mujoco.MjModel, is_fast: bool, device: wp.Device) -> ModelIndex:
    """Return the `ModelIndex` of `model`."""
    return build_struct(
        ModelIndex,
        first_dof=wp.array(np.append(model.body_dofadr[1:], model.nv), dtype=int, device=device),
        first_geom=wp.array(np.append(model.body_geomadr[1:], model.ngeom), dtype=int, device=device),
        is_fast=is_fast,
    )


@wp.func
def is_pinned(body: Body) -> bool:
    """Whether the body must not move."""
    return body.locked_by != NO_INDEX or not body.present


@wp.func
def compute_extra_inertia(body: Body, joint: int) -> float:
    """Return the inertia to add to the compiled model's, which has unlocked cubes in every box slot."""
    inertia = wp.where(is_pinned(body), PINNED_INERTIA, 0.0)
    if joint == YAW and body.kind == BOX:
        inertia += MASS_KG * (body.half_x * body.half_x + body.half_y * body.half_y) / 3.0 - CUBE_INERTIA_KG_M2
    return inertia


@wp.func
def _compute_floor_friction(body: Body, force: wp.vec4) -> wp.vec3:
    """Return the friction on the x, y and yaw joints that stands in for the floor's, in the fast model.

    The reference's friction pyramid caps the sum of both axes' friction, so a sliding body divides that limit
    between the axes by the direction in which it is about to move.
    """
    if is_pinned(body) or (body.kind == AGENT and body.z > AIRBORNE_M):
        return wp.vec3(0.0)
    speed_x = wp.abs(body.vx + force[X] * STEP_S / MASS_KG)
    speed_y = wp.abs(body.vy + force[Y] * STEP_S / MASS_KG)
    fractions = wp.vec2(1.0)
    if speed_x + speed_y > AT_REST_M_S:
        fractions = wp.vec2(speed_x, speed_y) / (speed_x + speed_y)
    lever_m = wp.where(body.kind == AGENT, 0.0, CORNER_LEVER_FRACTION * compute_length(body.half_x, body.half_y))
    return wp.vec3(fractions[0], fractions[1], lever_m) * FLOOR_FRICTION_N


@wp.func
def write_joints(
    sim: SimArrays,
    index: ModelIndex,
    world: int,
    slot: int,
    absent_position: wp.vec2,
    qpos: wp.array2d[Any],
    qvel: wp.array2d[Any],
    qacc_warmstart: wp.array2d[Any],
    qfrc_applied: wp.array2d[Any],
    dof_frictionloss: wp.array2d[Any],
    geom_gap: wp.array2d[Any],
) -> None:
    """Write one body's pose, velocity, applied force, floor friction and contact gap."""
    body = sim.bodies[world, slot]
    position = wp.where(body.present, wp.vec2(body.x, body.y), absent_position)
    pose = wp.vec4(position[0], position[1], body.yaw, body.z)
    velocity = wp.where(is_pinned(body), wp.vec4(0.0), wp.vec4(body.vx, body.vy, body.spin, body.vz))
    force = wp.vec4(0.0)
    if body.kind == AGENT and sim.commands[world, slot].active:
        command = sim.commands[world, slot]
        force = wp.vec4(command.force_x, command.force_y, command.torque, 0.0)
    first_dof = index.first_dof[slot]
    for dof in range(first_dof, index.first_dof[slot + 1]):
        qpos[world, dof] = qpos.dtype(pose[dof - first_dof])
        qvel[world, dof] = qpos.dtype(velocity[dof - first_dof])
        qfrc_applied[world, dof] = qpos.dtype(force[dof - first_dof])
        qacc_warmstart[world, dof] = qpos.dtype(0.0)  # so that the rows are the whole state
    if index.is_fast:
        friction = _compute_floor_friction(body, force)
        for joint in range(3):
            dof_frictionloss[world, first_dof + joint] = qpos.dtype(friction[joint])
        if body.kind == BOX:
            # A swung box outruns any agent, so it must find its contacts from further off or it would sink into walls.
            travel_m = compute_length(body.vx, body.vy) * FAST_SUBSTEP_S
            gap_m = wp.max(GAP_M, travel_m - wp.min(body.half_x, body.half_y))
            geom_gap[world, index.first_geom[slot]] = qpos.dtype(gap_m)


@wp.func
def write_weld(agent: Body, eq_data: wp.array[Any]) -> None:
    """Write the pose of the agent's grip into one weld's data."""
    eq_data[WELD_X] = eq_data.dtype(agent.grip_x)
    eq_data[WELD_Y] = eq_data.dtype(agent.grip_y)
    eq_data[WELD_Z] = eq_data.dtype(agent.grip_z)
    eq_data[WELD_QUAT_W] = eq_data.dtype(wp.cos(agent.grip_yaw / 2.0))
    eq_data[WELD_QUAT_Z] = eq_data.dtype(wp.sin(agent.grip_yaw / 2.0))


@wp.func
def read_joints(
    sim: SimArrays, index: ModelIndex, world: int, engine_failed: bool, qpos: wp.array2d[Any], qvel: wp.array2d[Any]
) -> None:
    """Update one world's bodies and `sim.unstable`. An unstable world keeps its last valid state."""
    unstable = bool(engine_failed)
    for dof in range(qvel.shape[1]):  # MuJoCo itself checks these only at its next substep
        if not (wp.abs(float(qpos[world, dof])) + wp.abs(float(qvel[world, dof])) < MAX_STATE_VALUE):
            unstable = True
    sim.unstable[world] = unstable
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        if body.present and not unstable:
            dof = index.first_dof[slot]
            body.x = float(qpos[world, dof + X])
            body.y = float(qpos[world, dof + Y])
            body.yaw = float(qpos[world, dof + YAW])
            body.cos = wp.cos(body.yaw)
            body.sin = wp.sin(body.yaw)
            body.vx = float(qvel[world, dof + X])
            body.vy = float(qvel[world, dof + Y])
            body.spin = float(qvel[world, dof + YAW])
            if dof + Z < index.first_dof[slot + 1]:
                body.z = float(qpos[world, dof + Z])
                body.vz = float(qvel[world, dof + Z])
            sim.bodies[world, slot] = body
