"""The CPU engine: `mujoco.batch`, in float64."""

import ctypes
from contextlib import suppress
from pathlib import Path

import mujoco
import numpy as np
import warp as wp
from mujoco.batch import Batch, SimulationError

from hideseek.config.game import SimConfig
from hideseek.core.arrays import Array
from hideseek.layouts.records import AGENT, NO_INDEX
from hideseek.sim.backends.joints import (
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
from hideseek.sim.runtime import build_struct, record_launch
from hideseek.sim.state import SimArrays, SimState

wp.set_module_options({"enable_backward": False})

ABSENT_SPACING_M = 4.0  # between absent bodies
DATA_FIELDS = ("qpos", "qvel", "qacc_warmstart", "qfrc_applied", "eq_active")
MODEL_FIELDS = (
    *("eq_obj2id", "eq_data", "dof_armature", "dof_M0", "dof_frictionloss"),
    *("geom_contype", "geom_conaffinity", "geom_gap", "geom_pos", "geom_size", "geom_aabb", "geom_rbound"),
)
BASE_FIELDS = ("geom_contype", "geom_conaffinity", "dof_armature", "dof_M0")


@wp.struct
class _BatchArrays:
    """The batch's per-world arrays under MuJoCo's names, and the compiled model's values of some as base_*."""

    qpos: wp.array2d[wp.float64]
    qvel: wp.array2d[wp.float64]
    qacc_warmstart: wp.array2d[wp.float64]
    qfrc_applied: wp.array2d[wp.float64]
    eq_active: wp.array2d[wp.float64]
    eq_obj2id: wp.array2d[int]
    eq_data: wp.array3d[wp.float64]
    dof_armature: wp.array2d[wp.float64]
    dof_M0: wp.array2d[wp.float64]  # where MuJoCo reads a simple body's inertia from, in place of dof_armature
    dof_frictionloss: wp.array2d[wp.float64]
    geom_contype: wp.array2d[int]
    geom_conaffinity: wp.array2d[int]
    geom_gap: wp.array2d[wp.float64]
    geom_pos: wp.array3d[wp.float64]
    geom_size: wp.array3d[wp.float64]
    geom_aabb: wp.array3d[wp.float64]
    geom_rbound: wp.array2d[wp.float64]
    status: wp.array[int]
    warning: wp.array2d[int]
    base_geom_contype: wp.array[int]
    base_geom_conaffinity: wp.array[int]
    base_dof_armature: wp.array[wp.float64]
    base_dof_M0: wp.array[wp.float64]


class MujocoCpuBackend:
    """Implements `PhysicsBackend`. Each agent has one weld, which each step points at the object that it holds."""

    def __init__(self, config: SimConfig, state: SimState, mask: wp.array, threads: int) -> None:
        spec = build_model_spec(config, weld_targets=["world"])
        # The midphase's boxes are fixed at compile time, and sizes here differ between worlds.
        spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        self.model = model = spec.compile()
        self.batch = batch = Batch(model, state.worlds, threads)
        self._substeps = SUBSTEPS[config.physics]
        _disable_profiling_timer()

        fields = {name: batch.bind(name) for name in DATA_FIELDS} | {name: batch.expand(name) for name in MODEL_FIELDS}
        fields |= {f"base_{name}": getattr(model, name).copy() for name in BASE_FIELDS}
        fields |= {"status": batch.status, "warning": batch.warning.view(np.int32).reshape(state.worlds, -1)}
        arrays = build_struct(_BatchArrays, **{name: _share_array(values) for name, values in fields.items()})
        arguments = (state.arrays, index_model(model, config.physics == "fast", state.device), arrays)
        self.write_shapes = record_launch(_write_shapes, state.worlds, (*arguments, mask), state.device)
        self.write_inputs = record_launch(_write_inputs, state.arrays.bodies.shape, arguments, state.device)
        self.read_outputs = record_launch(_read_outputs, state.worlds, arguments, state.device)

    def integrate(self) -> None:
        """Run one step's substeps."""
        with suppress(SimulationError):  # read_outputs finds those worlds by their status
            self.batch.step(nstep=self._substeps)


def _share_array(values: Array) -> wp.array:
    return wp.array(values, dtype=wp.dtype_from_numpy(values.dtype), device="cpu", copy=False)


def _disable_profiling_timer() -> None:
    """The bindings time every stage of every substep, a tenth of our step, and have no switch for it."""
    if mujoco.get_mjcb_time() is None:
        library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*"))))
        ctypes.c_void_p.in_dll(library, "mjcb_time").value = None


@wp.kernel
def _write_shapes(sim: SimArrays, index: ModelIndex, batch: _BatchArrays, mask: wp.array[bool]) -> None:
    world = wp.tid()
    if not mask[world]:
        return
    write_shapes(sim, index, world, batch.geom_pos, batch.geom_size, batch.geom_aabb, batch.geom_rbound)
    for slot in range(sim.walls.shape[1]):
        geom = FIRST_WALL_GEOM + slot
        batch.geom_conaffinity[world, geom] = batch.base_geom_conaffinity[geom] * int(sim.walls[world, slot].present)
    for slot in range(sim.bodies.shape[1]):
        present = int(sim.bodies[world, slot].present)
        for geom in range(index.first_geom[slot], index.first_geom[slot + 1]):
            batch.geom_conaffinity[world, geom] = batch.base_geom_conaffinity[geom] * present


@wp.kernel
def _write_inputs(sim: SimArrays, index: ModelIndex, batch: _BatchArrays) -> None:
    world, slot = wp.tid()
    body = sim.bodies[world, slot]
    write_joints(
        sim,
        index,
        world,
        slot,
        wp.vec2(ABSENT_OFFSET_M + ABSENT_SPACING_M * float(slot), 0.0),
        batch.qpos,
        batch.qvel,
        batch.qacc_warmstart,
        batch.qfrc_applied,
        batch.dof_frictionloss,
        batch.geom_gap,
    )
    # A pinned body can still be hit, but needs no contacts with walls or with other pinned bodies.
    for geom in range(index.first_geom[slot], index.first_geom[slot + 1]):
        batch.geom_contype[world, geom] = wp.where(is_pinned(body), 0, batch.base_geom_contype[geom])
    for dof in range(index.first_dof[slot], index.first_dof[slot + 1]):
        extra_inertia = wp.float64(compute_extra_inertia(body, dof - index.first_dof[slot]))
        batch.dof_armature[world, dof] = batch.base_dof_armature[dof] + extra_inertia
        batch.dof_M0[world, dof] = batch.base_dof_M0[dof] + extra_inertia
    if body.kind == AGENT:
        batch.eq_active[world, slot] = wp.float64(body.holding != NO_INDEX)
        if body.holding != NO_INDEX:
            batch.eq_obj2id[world, slot] = body.holding + 1  # body 0 is MuJoCo's world body
            write_weld(body, batch.eq_data[world, slot])


@wp.kernel
def _read_outputs(sim: SimArrays, index: ModelIndex, batch: _BatchArrays) -> None:
    world = wp.tid()
    failures = int(batch.status[world])
    for warning in range(batch.warning.shape[1]):
        failures |= batch.warning[world, warning]
        batch.warning[world, warning] = 0
    read_joints(sim, index, world, failures != 0, batch.qpos, batch.qvel)
