"""The state of a batch of worlds: one row of bytes per world, which kernels and NumPy both see as records.

MuJoCo's inputs are rebuilt from these rows at every step, so copying a row copies its world exactly.
The names of records and fields are checkpoint keys.
"""

from typing import Any

import numpy as np
import warp as wp

from hideseek.config.game import SimConfig
from hideseek.core.arrays import Array, Arrays, add_prefix, from_columns, strip_prefix, to_columns
from hideseek.core.errors import InputError
from hideseek.layouts.records import Slots, count_marker_slots, count_wall_slots
from hideseek.sim.runtime import build_struct, create_view, get_dtype

# A record's name -> its Warp struct, and its shape within one world.
RecordTypes = dict[str, tuple[Any, tuple[int, ...]]]
MOTION_FIELDS = ("x", "y", "z", "yaw", "vx", "vy", "spin")  # of a body, as users' functions see it


@wp.struct
class Wall:
    """An axis-aligned wall that stands on the floor. If half_y is 0, a cylindrical pillar of radius half_x."""

    x: float
    y: float
    half_x: float
    half_y: float
    height: float
    present: bool


@wp.struct
class Marker:
    """A rectangle on the floor: a body's starting footprint, a food pellet or a building site."""

    x: float
    y: float
    half_x: float
    half_y: float
    present: bool


@wp.struct
class Body:
    """An agent, a box or a ramp, in SI units."""

    x: float
    y: float
    z: float  # of the centre
    yaw: float
    cos: float  # of yaw
    sin: float
    vx: float
    vy: float
    vz: float
    spin: float
    half_x: float
    half_y: float
    grip_x: float  # the held object's pose in this agent's frame
    grip_y: float
    grip_z: float
    grip_yaw: float
    kind: int
    team: int
    holding: int  # a body slot, or NO_INDEX
    locked_by: int  # an agent's slot, or NO_INDEX
    present: bool
    lockable: bool


@wp.struct
class Command:
    """What an agent does in one step. Forces are in N along the world's axes, torque in N m."""

    force_x: float
    force_y: float
    torque: float
    grab: bool
    lock: bool
    active: bool  # if false, the agent does nothing and can neither lock nor unlock


@wp.struct
class SimArrays:
    """The arrays that kernels share. The first axis of each is the world."""

    walls: wp.array2d[Wall]
    bodies: wp.array2d[Body]  # hiders, seekers, boxes, ramps
    markers: wp.array2d[Marker]
    commands: wp.array2d[Command]  # (worlds, agents): the input of a step
    visible: wp.array3d[bool]  # (worlds, agents, bodies): derived from the walls and bodies
    unstable: wp.array[bool]  # the last step failed, and left the bodies as they were before it


class SimState:
    """Owns the rows. On the CPU the NumPy attributes are live views of them; on CUDA they are copies."""

    def __init__(self, config: SimConfig, worlds: int, device: wp.Device, task_records: RecordTypes) -> None:
        self.slots, self.worlds, self.device = Slots.from_config(config), worlds, device
        self._record_types: RecordTypes = {
            "walls": (Wall, (count_wall_slots(config),)),
            "bodies": (Body, (sum(self.slots),)),
            "marks": (Marker, (count_marker_slots(config),)),
        } | task_records
        self.row_dtype = np.dtype(
            [(name, get_dtype(kind), shape) for name, (kind, shape) in self._record_types.items()]
        )
        self.rows = wp.zeros((worlds, self.row_dtype.itemsize), dtype=wp.uint8, device=device)
        self.arrays: SimArrays = build_struct(
            SimArrays,
            walls=self.get_array("walls"),
            bodies=self.get_array("bodies"),
            markers=self.get_array("marks"),
            commands=wp.zeros((worlds, self.slots.agents), dtype=Command, device=device),
            visible=wp.zeros((worlds, self.slots.agents, sum(self.slots)), dtype=bool, device=device),
            unstable=wp.zeros(worlds, dtype=bool, device=device),
        )

    @property
    def walls(self) -> Array:
        """(worlds, wall slots) records of `Wall`."""
        return self.read_records()["walls"]

    @property
    def bodies(self) -> Array:
        """(worlds, body slots) records of `Body`."""
        return self.read_records()["bodies"]

    @property
    def markers(self) -> Array:
        """(worlds, marker slots) records of `Marker`."""
        return self.read_records()["marks"]

    @property
    def visible(self) -> Array:
        """(worlds, agents, body slots): whether the agent sees the body."""
        return self.arrays.visible.numpy()

    def get_array(self, name: str) -> wp.array:
        """Return a Warp view of one record in every row."""
        struct, shape = self._record_types[name]
        strides = (self.row_dtype.itemsize, *[get_dtype(struct).itemsize] * len(shape))
        return create_view(self.rows, self._get_offset(name), struct, (self.worlds, *shape), strides)

    def get_integer_field(self, name: str, field: str) -> wp.array:
        """Return a Warp view (worlds,) of an int32 field of a record that each world has once."""
        offset = self._get_offset(name) + self.row_dtype[name].fields[field][1]  # type: ignore[index]
        return create_view(self.rows, offset, int, (self.worlds,), (self.row_dtype.itemsize,))

    def read_records(self) -> Array:
        """Return the rows as a structured array (worlds,)."""
        return self.rows.numpy().view(self.row_dtype)[:, 0]

    def write_records(self, records: Array) -> None:
        """Replace all rows. The inverse of `read_records`."""
        self.rows.assign(np.ascontiguousarray(records)[:, None].view(np.uint8))

    def encode_records(self, records: Array) -> Arrays:
        """Convert structured rows to an array per field, named "<record>/<field>"."""
        columns = [add_prefix(name, to_columns(records[name])) for name in self._get_nonempty_records()]
        return {key: values for record_columns in columns for key, values in record_columns.items()}

    def decode_records(self, state: Arrays, row_count: int) -> Array:
        """The inverse of `encode_records`. Raises an InputError unless `state` holds `row_count` rows of this task."""
        records = np.zeros(row_count, self.row_dtype)
        for name in self._get_nonempty_records():
            columns, target = strip_prefix(name, state), records[name]
            if missing := [f"{name}/{field}" for field in target.dtype.names or () if field not in columns]:
                raise InputError(f"`state` is missing keys {', '.join(missing)}; it must come from get_state()")
            values = from_columns(columns, target.dtype)
            if values.shape != target.shape:
                raise InputError(f"the state's {name} have shape {values.shape}; these worlds need {target.shape}")
            target[...] = values
        bodies = records["bodies"]
        if (bodies["team"] != self.slots.teams).any() or (bodies["kind"] != self.slots.kinds).any():
            raise InputError("the state comes from a game with other numbers of hiders, seekers, boxes or ramps")
        return records

    def _get_offset(self, name: str) -> int:
        return int(self.row_dtype.fields[name][1])  # type: ignore[index]

    def _get_nonempty_records(self) -> list[str]:
        return [name for name in self._record_types if self.row_dtype[name].itemsize]
