"""Layouts as NumPy records. The names and order of the record fields are stored in banks and checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hideseek.config.game import LayoutConfig
from hideseek.core.arrays import Array, Arrays, add_prefix, from_columns, strip_prefix, to_columns
from hideseek.layouts.dimensions import OUTER_WALLS

Record = Any  # one element of a record array, inside a compiled function
RoomPlanner = Callable[[np.random.Generator], Array]  # returns one layout's inner walls, as rows (x1, y1, x2, y2)

AGENT, BOX, RAMP = range(3)
HIDERS, SEEKERS = range(2)
NO_INDEX = -1

MAX_SITES = 4
MAX_ROOMS = 4
MAZE_ROOM_COUNT = 6
MAX_CUSTOM_WALLS = 12

# An inner wall with a door uses two slots, one for each side of the door.
_INNER_WALL_SLOTS = {
    "quadrant": 2 * 2,
    "full": 2 * (MAX_ROOMS - 1),
    "lock_and_return": 2 * (MAZE_ROOM_COUNT - 1),
    "sequential_lock": 2,
    "counting": 2,
    "shelter_construction": 1,
}


def _make_dtype(*float_fields: str) -> np.dtype[Any]:
    return np.dtype([*((name, "f8") for name in float_fields), ("present", "?")], align=True)


# An axis-aligned wall on the floor. A wall with half_y == 0 is a cylindrical pillar of radius half_x.
WALL = _make_dtype("x", "y", "half_x", "half_y", "height")

# The initial pose of a body (on the floor, at yaw 0) or of a marker (a position with no body: a site or a pellet).
START = _make_dtype("x", "y", "half_x", "half_y")


class Slots(NamedTuple):
    """The maximum number of bodies of each kind in a world. Bodies are indexed in this order."""

    hiders: int
    seekers: int
    boxes: int
    ramps: int

    @classmethod
    def from_config(cls, config: LayoutConfig) -> "Slots":
        """Return the upper bounds of the body counts in `config`."""
        return cls(config.hiders[1], config.seekers[1], config.boxes[1], config.ramps[1])

    @property
    def agents(self) -> int:
        """The number of agent slots."""
        return self.hiders + self.seekers

    @property
    def names(self) -> list[str]:
        """The group of each slot: "hiders", "seekers", "boxes" or "ramps"."""
        return [name for name, count in self._asdict().items() for _ in range(count)]

    @property
    def kinds(self) -> Array:
        """The kind of each slot: AGENT, BOX or RAMP."""
        return np.repeat([AGENT, AGENT, BOX, RAMP], self)

    @property
    def teams(self) -> Array:
        """The team of each slot: HIDERS, SEEKERS, or NO_INDEX for an object."""
        return np.repeat([HIDERS, SEEKERS, NO_INDEX, NO_INDEX], self)


def count_wall_slots(config: LayoutConfig) -> int:
    """Return the number of wall slots per layout, including the outer walls."""
    return OUTER_WALLS + (MAX_CUSTOM_WALLS if config.rooms else _INNER_WALL_SLOTS.get(config.name, 0))


def count_marker_slots(config: LayoutConfig) -> int:
    """Return the number of marker slots per layout: sites, box destinations or food pellets."""
    return {"blueprint": MAX_SITES, "counting": config.boxes[1]}.get(config.name, config.food)


@dataclass(frozen=True)
class Layouts:
    """A batch of initial states, one per episode."""

    walls: Array  # (layouts, wall slots) of WALL
    starts: Array  # (layouts, body slots) of START
    markers: Array  # (layouts, marker slots) of START

    @classmethod
    def empty(cls, count: int, walls: int, bodies: int, markers: int = 0) -> "Layouts":
        """Return `count` zeroed layouts with `walls`, `bodies` and `markers` slots each."""
        return cls(np.zeros((count, walls), WALL), np.zeros((count, bodies), START), np.zeros((count, markers), START))

    def __len__(self) -> int:
        return len(self.walls)

    def __getitem__(self, index: Any) -> "Layouts":
        return Layouts(self.walls[index], self.starts[index], self.markers[index])

    def gather(self, indices: Array) -> "Layouts":
        """Return a copy of the layouts at the 1-D integer `indices`. Faster than `self[indices]`."""
        return Layouts(*(_view_bytes(records).take(indices, axis=0).view(records.dtype) for records in self._fields))

    @classmethod
    def concatenate(cls, batches: list["Layouts"]) -> "Layouts":
        """Return a copy of `batches` as one batch. All must have the same slot counts."""
        return cls(
            *(
                np.concatenate([_view_bytes(records) for records in field]).view(field[0].dtype)
                for field in zip(*(batch._fields for batch in batches), strict=True)
            )
        )

    def to_arrays(self) -> Arrays:
        """Return one array per record field, under its stored key. Record arrays of size 0 are omitted."""
        arrays: Arrays = {}
        for prefix, records in zip(_KEY_PREFIXES, self._fields, strict=True):
            if records.size:
                arrays |= add_prefix(prefix, to_columns(records))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Layouts":
        """Invert `to_arrays`."""
        walls, starts, markers = (strip_prefix(prefix, arrays) for prefix in _KEY_PREFIXES)
        return cls(
            from_columns(walls, WALL),
            from_columns(starts, START),
            from_columns(markers, START) if markers else np.zeros((len(walls["x"]), 0), START),
        )

    @property
    def _fields(self) -> tuple[Array, Array, Array]:
        return self.walls, self.starts, self.markers


_KEY_PREFIXES = ("walls", "starts", "marks")  # the stored names of Layouts._fields


def _view_bytes(records: Array) -> Array:
    """View records as opaque items, which NumPy copies with memcpy rather than field by field."""
    return records.view(f"V{records.itemsize}")
