"""The GPU engine: MuJoCo Warp, in float32. It also runs on Warp's CPU device, slowly, which the tests use."""

import copy
from dataclasses import replace

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from hideseek.config.game import SimConfig
from hideseek.layouts.dimensions import FLOOR_M, OUTER_WALLS
from hideseek.layouts.records import AGENT, Slots
from hideseek.sim.backends.joints import (
    PINNED_INERTIA,
    ModelIndex,
    compute_extra_inertia,
    index_model,
    is_pinned,
    read_joints,
    write_joints,
    write_weld,
)
from hideseek.sim.backends.shapes import ABSENT_OFFSET_M, FIRST_WALL_GEOM, write_shapes
from hideseek.sim.model import SUBSTEPS, build_model_spec
from hideseek.sim.runtime import build_struct, create_view, record_launch
from hideseek.sim.state import SimArrays, SimState

wp.set_module_options({"enable_backward": False})

# Collision masks are shared by all worlds, so absent bodies are stacked above the arena's centre instead.
ABSENT_HEIGHT_M, ABSENT_SPACING_M = 10.0, 4.0
MAX_DENSE_DOFS = 60  # MuJoCo Warp's limit for a dense Jacobian
MIN_TOLERANCE = 1e-6  # float32 cannot reach less
SOLVER_ITERATIONS, LINE_SEARCH_ITERATIONS = 30, 20
# Reaching an iteration limit leaves a usable state. The other flags mean lost contacts or invalid numbers.
FAILURE_FLAGS = int(mjw.OverflowType.ALL & ~(mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS))
# In the quadrant these give 144 rows and 58 contacts. Play by the shipped policies needs at most about half of each.
MAX_CONTACTS_PER_AGENT, MAX_CONTACTS_PER_OBJECT = 5, 24
MEAN_CONTACTS_PER_AGENT, MEAN_CONTACTS_PER_OBJECT = 4, 14
WELD_ROWS, FRICTION_ROWS, PYRAMID_ROWS = 6, 3, 4
SPARE_WORLDS = 8  # a small batch cannot rely on its mean
PER_WORLD_FIELDS = (
    *("body_pos", "eq_data", "dof_armature", "dof_frictionloss"),
    *("geom_gap", "geom_size", "geom_aabb", "geom_rbound"),
)


@wp.struct
class _EngineArrays:
    """The engine's per-world arrays under MuJoCo's names, and the compiled model's values of some as base_*."""

    qpos: wp.array2d[float]
    qvel: wp.array2d[float]
    qacc_warmstart: wp.array2d[float]
    qfrc_applied: wp.array2d[float]
    eq_active: wp.array2d[bool]
    overflow: wp.array[int]
    tolerance: wp.array[float]
    geom_xpos: wp.array3d[float]  # static geoms are posed only here
    body_pos: wp.array3d[float]
    eq_data: wp.array3d[float]
    dof_armature: wp.array2d[float]
    dof_frictionloss: wp.array2d[float]
    geom_gap: wp.array2d[float]
    geom_size: wp.array3d[float]
    geom_aabb: wp.array3d[float]
    geom_rbound: wp.array2d[float]
    base_body_pos: wp.array[wp.vec3]
    base_geom_pos: wp.array[wp.vec3]
    base_dof_armature: wp.array[float]
    base_inertia_trace: float
    base_tolerance: float


class MujocoWarpBackend:
    """Implements `PhysicsBackend`. A weld's bodies are shared by all worlds, so each agent has one per object."""

    def __init__(self, config: SimConfig, state: SimState, mask: wp.array) -> None:
        self._device, self._substeps = state.device, SUBSTEPS[config.physics]
        self._is_fast, worlds = config.physics == "fast", state.worlds
        host_model = _compile_model(config)
        with wp.ScopedDevice(state.device):
            self.model = model = mjw.put_model(host_model, dict.fromkeys(PER_WORLD_FIELDS, worlds))
            self.data = data = mjw.make_data(host_model, worlds, **compute_buffer_sizes(config, worlds))
            model.opt.warn_overflow = 0  # read_outputs reports these
            model.opt.tolerance = wp.zeros(worlds, dtype=float)
            self._solver_model, self._solver_data = copy.copy(model), copy.copy(data)
            self._solver_model.opt = replace(model.opt, integrator=mjw.IntegratorType.EULER)
            self._solver_data.M = data.qH
            arrays = build_struct(
                _EngineArrays,
                **{name: getattr(data, name) for name in ("qpos", "qvel", "qacc_warmstart", "qfrc_applied")},
                **{name: _view_as_floats(getattr(model, name)) for name in PER_WORLD_FIELDS},
                eq_active=data.eq_active,
                overflow=data.overflow,
                tolerance=model.opt.tolerance,
                geom_xpos=_view_as_floats(data.geom_xpos),
                base_body_pos=wp.array(host_model.body_pos, dtype=wp.vec3),
                base_geom_pos=wp.array(host_model.geom_pos, dtype=wp.vec3),
                base_dof_armature=wp.array(host_model.dof_armature, dtype=float),
                base_inertia_trace=host_model.stat.meaninertia * host_model.nv,
                base_tolerance=max(host_model.opt.tolerance, MIN_TOLERANCE),
            )
        arguments = (state.arrays, index_model(host_model, self._is_fast, state.device), arrays)
        self.write_shapes = record_launch(_write_shapes, worlds, (*arguments, mask), state.device)
        self.write_inputs = record_launch(_write_inputs, state.arrays.bodies.shape, arguments, state.device)
        self.read_outputs = record_launch(_read_outputs, worlds, arguments, state.device)

    def integrate(self) -> None:
        """Run one step's substeps."""
        with wp.ScopedDevice(self._device):
            for _ in range(self._substeps):
                if self._is_fast:
                    self._step_discrete()
                else:
                    mjw.step(self.model, self.data)

    def _step_discrete(self) -> None:
        """`mjw.step` under the `discrete` integrator, with its constraints handed to the solver as Euler's.

        Without springs the two problems differ only in their inertia, to which `discrete` adds the damping (`qH`).
        MuJoCo Warp solves a world in one kernel only under Euler.
        """
        model, data = self.model, self.data
        mjw.fwd_position(model, data, factorize=False)
        mjw.fwd_velocity(model, data, skip_com_vel=model.neq > 0)  # welds have computed the velocities already
        mjw.fwd_actuation(model, data)
        mjw.fwd_acceleration(model, data, factorize=True)
        mjw.solve(self._solver_model, self._solver_data)
        mjw.discrete(model, data)


def compute_buffer_sizes(config: SimConfig, worlds: int) -> dict[str, int]:
    """Return the limits on each world's constraint rows, and on contacts, which all worlds share."""
    slots, is_fast = Slots.from_config(config), config.physics == "fast"
    objects = slots.boxes + slots.ramps
    rows = (MAX_CONTACTS_PER_AGENT * slots.agents + MAX_CONTACTS_PER_OBJECT * objects) * (
        1 if is_fast else PYRAMID_ROWS
    )
    rows += WELD_ROWS * slots.agents + FRICTION_ROWS * sum(slots)
    contacts = MEAN_CONTACTS_PER_AGENT * slots.agents + MEAN_CONTACTS_PER_OBJECT * objects
    return {"njmax": -(-rows // 16) * 16, "naconmax": contacts * (worlds + SPARE_WORLDS)}


def _compile_model(config: SimConfig) -> mujoco.MjModel:
    slots = Slots.from_config(config)
    spec = build_model_spec(config, weld_targets=[f"body{slot}" for slot in range(slots.agents, sum(slots))])
    option, disable = spec.option, mujoco.mjtDisableBit
    option.iterations, option.ls_iterations = SOLVER_ITERATIONS, LINE_SEARCH_ITERATIONS
    # Without this flag box pairs go through the general convex collider, which finds fewer contacts within a gap.
    option.disableflags |= int(disable.mjDSBL_NATIVECCD) | int(disable.mjDSBL_ISLAND)
    model = spec.compile()
    if model.nv > MAX_DENSE_DOFS:
        model.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE
    return model


def _view_as_floats(array: wp.array) -> wp.array:
    """Return a contiguous (worlds, n, ...) array of scalars or vectors as floats (worlds, n) or (worlds, n, k)."""
    if array.dtype == wp.float32:
        return array
    size = np.dtype(np.float32).itemsize
    return create_view(array, 0, float, (*array.shape[:2], array.strides[1] // size), (*array.strides[:2], size))


@wp.kernel
def _write_shapes(sim: SimArrays, index: ModelIndex, engine: _EngineArrays, mask: wp.array[bool]) -> None:
    world = wp.tid()
    if not mask[world]:
        return
    write_shapes(sim, index, world, engine.geom_xpos, engine.geom_size, engine.geom_aabb, engine.geom_rbound)
    for slot in range(wp.where(index.is_fast, OUTER_WALLS, 0)):
        geom = FIRST_WALL_GEOM + slot
        axis = slot // 2
        outwards_m = wp.where(
            sim.walls[world, slot].present, 0.0, wp.where(slot % 2 == 0, -ABSENT_OFFSET_M, ABSENT_OFFSET_M)
        )
        engine.geom_xpos[world, geom, axis] = engine.base_geom_pos[geom][axis] + outwards_m
    for slot in range(sim.bodies.shape[1]):
        lift_m = wp.where(sim.bodies[world, slot].present, 0.0, ABSENT_HEIGHT_M + ABSENT_SPACING_M * float(slot))
        engine.body_pos[world, slot + 1, 2] = engine.base_body_pos[slot + 1][2] + lift_m


@wp.func
def _compute_tolerance(sim: SimArrays, index: ModelIndex, engine: _EngineArrays, world: int) -> float:
    """The solver's tolerance is relative to the world's total inertia, so a pinned body would stop it too soon."""
    trace = float(engine.base_inertia_trace)
    for slot in range(sim.bodies.shape[1]):
        if is_pinned(sim.bodies[world, slot]):
            trace += PINNED_INERTIA * float(index.first_dof[slot + 1] - index.first_dof[slot])
    return engine.base_tolerance * engine.base_inertia_trace / trace


@wp.kernel
def _write_inputs(sim: SimArrays, index: ModelIndex, engine: _EngineArrays) -> None:
    world, slot = wp.tid()
    body = sim.bodies[world, slot]
    write_joints(
        sim,
        index,
        world,
        slot,
        wp.vec2(FLOOR_M / 2.0),
        engine.qpos,
        engine.qvel,
        engine.qacc_warmstart,
        engine.qfrc_applied,
        engine.dof_frictionloss,
        engine.geom_gap,
    )
    for dof in range(index.first_dof[slot], index.first_dof[slot + 1]):
        extra_inertia = compute_extra_inertia(body, dof - index.first_dof[slot])
        engine.dof_armature[world, dof] = engine.base_dof_armature[dof] + extra_inertia
    if slot == 0:
        engine.overflow[world] = 0
        engine.tolerance[world] = _compute_tolerance(sim, index, engine, world)
    if body.kind == AGENT:
        agent_count = sim.commands.shape[1]
        object_count = sim.bodies.shape[1] - agent_count
        for item in range(object_count):
            weld = slot * object_count + item
            engine.eq_active[world, weld] = body.holding == agent_count + item
            if body.holding == agent_count + item:
                write_weld(body, engine.eq_data[world, weld])


@wp.kernel
def _read_outputs(sim: SimArrays, index: ModelIndex, engine: _EngineArrays) -> None:
    world = wp.tid()
    read_joints(sim, index, world, (engine.overflow[world] & FAILURE_FLAGS) != 0, engine.qpos, engine.qvel)
