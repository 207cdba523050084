"""Wall and door generation on the placement grid.

Each `build_*` function writes one layout's `walls` and sets the cells that they cover in `occupancy`, a boolean grid
indexed by (x, y).
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hideseek.core.arrays import Array
from hideseek.layouts.bounds import Area, PlacementBounds
from hideseek.layouts.dimensions import (
    CELL_M,
    FLOOR_M,
    GRID_CELLS,
    INNER_WALL_HEIGHT_M,
    OUTER_WALL_HEIGHT_M,
    OUTER_WALLS,
    WALL_HALF_THICKNESS_M,
)
from hideseek.layouts.jit import jit
from hideseek.layouts.records import MAX_ROOMS, MAZE_ROOM_COUNT, NO_INDEX, Record

LAST_CELL = GRID_CELLS - 1
MIDDLE_CELL = GRID_CELLS // 2
DOOR_CELLS = 2
MIN_ROOM_CELLS = 6
OUTER_WALLS_PROBABILITY = 0.5
CLOSED_ROOM_WALL_CELLS = (12, 17)  # inclusive: 40% to 60% of the floor's side
PILLAR_RADIUS_RANGE_M = (0.75, 1.0)


class _Segment(NamedTuple):
    """The cells `first` to `last` inclusive of the grid row (if `along_x`) or column with index `offset`."""

    along_x: bool
    offset: int
    first: int
    last: int


@jit
def sample_integer(rng: Generator, low: int, high: int) -> int:
    """Return a uniform integer from `low` to `high` inclusive."""
    return low + int(rng.random() * (high - low + 1))


@jit
def build_quadrant(rng: Generator, door_range: tuple[int, int], walls: Array, occupancy: Array) -> None:
    """Build one room in the corner of high x and low y, with a door in one or both of its inner walls."""
    _add_outer_walls(walls, occupancy)
    doorless_index = sample_integer(rng, 0, 1) if sample_integer(rng, *door_range) == 1 else NO_INDEX
    segments = [_Segment(False, MIDDLE_CELL, 0, MIDDLE_CELL), _Segment(True, MIDDLE_CELL, MIDDLE_CELL, LAST_CELL)]
    for index, segment in enumerate(segments):
        if index == doorless_index:
            _add_wall(segment, walls[OUTER_WALLS + 2 * index], occupancy)
        else:
            _add_wall_with_door(rng, segments, index, walls, occupancy)


@jit
def build_random_rooms(rng: Generator, walls: Array, occupancy: Array) -> None:
    """Build 1 to MAX_ROOMS connected rooms, with outer walls at OUTER_WALLS_PROBABILITY."""
    if rng.random() < OUTER_WALLS_PROBABILITY:
        _add_outer_walls(walls, occupancy)
    _partition_floor(rng, sample_integer(rng, 1, MAX_ROOMS), walls, occupancy)


@jit
def build_maze(rng: Generator, walls: Array, occupancy: Array) -> None:
    """Build MAZE_ROOM_COUNT connected rooms inside outer walls."""
    _add_outer_walls(walls, occupancy)
    _partition_floor(rng, MAZE_ROOM_COUNT, walls, occupancy)


@jit
def build_closed_rooms(rng: Generator, bounds: PlacementBounds, walls: Array, occupancy: Array) -> list[Area]:
    """Build three rooms without doors and return their placement areas.

    The first wall spans the floor, and the second divides one side of it.
    """
    _add_outer_walls(walls, occupancy)
    along_x, divides_low_side = rng.random() < 0.5, rng.random() < 0.5
    first_offset = sample_integer(rng, *CLOSED_ROOM_WALL_CELLS)
    second_offset = sample_integer(rng, *CLOSED_ROOM_WALL_CELLS)
    low_side, high_side = (0, first_offset), (first_offset, LAST_CELL)
    divided, undivided = (low_side, high_side) if divides_low_side else (high_side, low_side)
    _add_wall(_Segment(along_x, first_offset, 0, LAST_CELL), walls[OUTER_WALLS], occupancy)
    _add_wall(_Segment(not along_x, second_offset, *divided), walls[OUTER_WALLS + 1], occupancy)

    areas = []
    for parallel, normal in (
        ((0, LAST_CELL), undivided),
        ((0, second_offset), divided),
        ((second_offset, LAST_CELL), divided),
    ):
        x_walls, y_walls = (parallel, normal) if along_x else (normal, parallel)
        areas.append((*_compute_interior(bounds, *x_walls), *_compute_interior(bounds, *y_walls)))
    return areas


@jit
def build_pillar(rng: Generator, bounds: PlacementBounds, walls: Array, occupancy: Array) -> None:
    """Build outer walls and one cylindrical pillar of random radius and position."""
    _add_outer_walls(walls, occupancy)
    pillar, (min_radius, max_radius) = walls[OUTER_WALLS], PILLAR_RADIUS_RANGE_M
    pillar.half_x = radius = min_radius + rng.random() * (max_radius - min_radius)
    low_margin_m = bounds.pillar[0] * CELL_M + radius
    high_margin_m = (GRID_CELLS - bounds.pillar[1]) * CELL_M + radius
    span_m = FLOOR_M - (low_margin_m + high_margin_m)
    pillar.x = low_margin_m + rng.random() * span_m
    pillar.y = low_margin_m + rng.random() * span_m
    pillar.height, pillar.present = INNER_WALL_HEIGHT_M, True
    _occupy_rectangle(pillar.x, pillar.y, radius, radius, occupancy)


@jit
def build_planned_walls(plan: Array, walls: Array, occupancy: Array) -> None:
    """Build outer walls, and an inner wall for each row (x1, y1, x2, y2) of `plan` that has a non-zero length."""
    _add_outer_walls(walls, occupancy)
    for index, (x1, y1, x2, y2) in enumerate(plan):
        along_x, wall = abs(x2 - x1) > abs(y2 - y1), walls[OUTER_WALLS + index]
        offset_m, first_m, last_m = (y1, x1, x2) if along_x else (x1, y1, y2)
        if first_m != last_m:
            middle_m, half_length_m = (first_m + last_m) / 2, abs(last_m - first_m) / 2
            _write_wall(wall, along_x, offset_m, middle_m, half_length_m, INNER_WALL_HEIGHT_M)
            _occupy_rectangle(wall.x, wall.y, wall.half_x, wall.half_y, occupancy)


@jit
def _compute_interior(bounds: PlacementBounds, low_wall: int, high_wall: int) -> tuple[int, int]:
    """Return the half-open interval of cells that a body may cover between two walls of a closed room."""
    return low_wall + 1, bounds.floor[1] if high_wall == LAST_CELL else high_wall - bounds.closed_room_gap


@jit
def _partition_floor(rng: Generator, room_count: int, walls: Array, occupancy: Array) -> None:
    """Split random rooms in two until there are `room_count`, and put a door in every dividing wall."""
    rooms = [(0, LAST_CELL, 0, LAST_CELL)]
    segments = [_Segment(True, 0, 0, 0) for _ in range(0)]  # an empty list whose type Numba can infer
    while len(rooms) < room_count:
        room_index = sample_integer(rng, 0, len(rooms) - 1)
        left, right, bottom, top = rooms[room_index]
        along_x = rng.random() < 0.5
        low, high = (bottom, top) if along_x else (left, right)
        if high - low < 2 * MIN_ROOM_CELLS:
            continue
        offset = sample_integer(rng, low + MIN_ROOM_CELLS, high - MIN_ROOM_CELLS)
        segments.append(_Segment(True, offset, left, right) if along_x else _Segment(False, offset, bottom, top))
        rooms[room_index] = (left, right, bottom, offset) if along_x else (left, offset, bottom, top)
        rooms.append((left, right, offset, top) if along_x else (offset, right, bottom, top))
    for index in range(len(segments)):
        _add_wall_with_door(rng, segments, index, walls, occupancy)


@jit
def _occupy_rectangle(x: float, y: float, half_x: float, half_y: float, occupancy: Array) -> None:
    left, bottom = int((x - half_x) / CELL_M), int((y - half_y) / CELL_M)
    right, top = int((x + half_x) / CELL_M), int((y + half_y) / CELL_M)
    occupancy[left : right + 1, bottom : top + 1].fill(True)


@jit
def _add_outer_walls(walls: Array, occupancy: Array) -> None:
    for slot in range(OUTER_WALLS):
        offset_m = CELL_M / 2 if slot % 2 == 0 else FLOOR_M - CELL_M / 2
        half_length_m = (FLOOR_M - CELL_M) / 2 + WALL_HALF_THICKNESS_M
        _write_wall(walls[slot], slot >= 2, offset_m, FLOOR_M / 2, half_length_m, OUTER_WALL_HEIGHT_M)
    for cell in range(GRID_CELLS):
        occupancy[0, cell] = occupancy[LAST_CELL, cell] = occupancy[cell, 0] = occupancy[cell, LAST_CELL] = np.True_


@jit
def _add_wall_with_door(rng: Generator, segments: list[_Segment], index: int, walls: Array, occupancy: Array) -> None:
    segment = segments[index]
    along_x, offset, first, last = segment
    door_cell = sample_integer(rng, first + 1, last - DOOR_CELLS)
    while _is_door_obstructed(segments, segment, door_cell):
        door_cell = sample_integer(rng, first + 1, last - DOOR_CELLS)
    slot = OUTER_WALLS + 2 * index
    _add_wall(_Segment(along_x, offset, first, door_cell - 1), walls[slot], occupancy)
    _add_wall(_Segment(along_x, offset, door_cell + DOOR_CELLS, last), walls[slot + 1], occupancy)


@jit
def _is_door_obstructed(segments: list[_Segment], segment: _Segment, door_cell: int) -> bool:
    """Return whether a perpendicular wall ends in the door of `segment` that starts at `door_cell`."""
    for other in segments:
        touches = other.along_x != segment.along_x and (other.first == segment.offset or other.last == segment.offset)
        if touches and door_cell <= other.offset < door_cell + DOOR_CELLS:
            return True
    return False


@jit
def _add_wall(segment: _Segment, wall: Record, occupancy: Array) -> None:
    along_x, offset, first, last = segment
    for cell in range(first, last + 1):
        occupancy[(cell, offset) if along_x else (offset, cell)] = np.True_
    # A wall ends at the face of a perpendicular wall through its end cell, so a one-cell segment has no geometry.
    half_length_m = (last - first) * CELL_M / 2 - WALL_HALF_THICKNESS_M
    if half_length_m > 0:
        middle_m = (first + last + 1) * CELL_M / 2
        _write_wall(wall, along_x, (offset + 0.5) * CELL_M, middle_m, half_length_m, INNER_WALL_HEIGHT_M)


@jit
def _write_wall(
    wall: Record, along_x: bool, offset_m: float, middle_m: float, half_length_m: float, height_m: float
) -> None:
    wall.x, wall.y = (middle_m, offset_m) if along_x else (offset_m, middle_m)
    wall.half_x = half_length_m if along_x else WALL_HALF_THICKNESS_M
    wall.half_y = WALL_HALF_THICKNESS_M if along_x else half_length_m
    wall.height = height_m
    wall.present = True
