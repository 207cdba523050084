"""Random layouts: walls first, then agents, boxes, ramps and markers by rejection sampling on the grid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from hideseek.config.game import LayoutConfig
from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.layouts import rooms
from hideseek.layouts.bounds import Area, PlacementBounds, get_bounds
from hideseek.layouts.counting_room import COUNTING_WALLS, arrange_counting_bodies
from hideseek.layouts.dimensions import (
    AGENT_RADIUS_M,
    CELL_M,
    ELONGATED_HALF_LENGTH_M,
    ELONGATED_HALF_WIDTH_M,
    GRID_CELLS,
    OBJECT_HALF_M,
    OUTER_WALLS,
)
from hideseek.layouts.jit import jit
from hideseek.layouts.records import Layouts, Record, RoomPlanner, Slots, count_marker_slots, count_wall_slots
from hideseek.layouts.rooms import LAST_CELL, sample_integer

MAX_ATTEMPTS_PER_BODY = 200
MAX_ATTEMPTS_PER_LAYOUT = 200

PELLET_HALF_M = 0.05
PELLET_OFFSETS = (-2, 2)  # the half-open interval of cells, relative to the first pellet's, of the other pellets

# Wall generators.
_PLANNED, _QUADRANT, _RANDOM_ROOMS, _MAZE, _CLOSED_ROOMS, _PILLAR = range(6)
_WALL_GENERATORS = {
    "quadrant": _QUADRANT,
    "full": _RANDOM_ROOMS,
    "lock_and_return": _MAZE,
    "sequential_lock": _CLOSED_ROOMS,
    "shelter_construction": _PILLAR,
}

# Placement modes.
_IN_AREA, _IN_SEEKER_QUARTER, _NEAR_TEAMMATE = range(3)


class _Parameters(NamedTuple):
    """A LayoutConfig in a form that Numba accepts. Each pair is an inclusive range of counts."""

    is_quadrant: bool
    wall_generator: int
    hiders: tuple[int, int]
    seekers: tuple[int, int]
    boxes: tuple[int, int]
    elongated_boxes: tuple[int, int]
    ramps: tuple[int, int]
    doors: tuple[int, int]
    food: int


def generate_layouts(
    config: LayoutConfig, count: int, rng: Generator, room_planner: RoomPlanner | None, version: int
) -> Layouts:
    """Return `count` random layouts with the bounds of `version`. Raise an InputError if the bodies do not fit.

    `room_planner` must be passed if and only if `config.rooms` is set.
    """
    assert bool(config.rooms) == bool(room_planner)
    bounds, wall_slots = get_bounds(version), count_wall_slots(config)
    layouts = Layouts.empty(count, wall_slots, sum(Slots.from_config(config)), count_marker_slots(config))
    plans = np.zeros((count, wall_slots - OUTER_WALLS, 4))
    if room_planner:
        for plan in plans:
            planned_walls = room_planner(rng)
            plan[: len(planned_walls)] = planned_walls
    if config.name == "counting":
        plans[:] = COUNTING_WALLS
    wall_generator = _PLANNED if room_planner else _WALL_GENERATORS.get(config.name, _PLANNED)
    parameters = _Parameters(config.name == "quadrant", wall_generator, **config.model_dump(exclude={"name", "rooms"}))
    if not _fill_layouts(rng, parameters, bounds, plans, layouts.walls, layouts.starts, layouts.markers):
        raise InputError(
            f"game: found no room for up to {config.hiders[1]} hiders, {config.seekers[1]} seekers, "
            f"{config.boxes[1]} boxes and {config.ramps[1]} ramps in the {config.name} arena; use fewer"
        )
    if config.name == "counting":
        arrange_counting_bodies(layouts, rng)
    return layouts


@jit
def _fill_layouts(
    rng: Generator,
    parameters: _Parameters,
    bounds: PlacementBounds,
    plans: Array,
    walls: Array,
    starts: Array,
    markers: Array,
) -> bool:
    """Fill every layout of the batch. Return False if one fails MAX_ATTEMPTS_PER_LAYOUT times."""
    for index in range(len(walls)):
        # Counts are sampled outside the retry loop, which would otherwise bias them towards fewer bodies.
        _sample_bodies(rng, parameters, starts[index])
        if parameters.food:
            _enable_slots(markers[index], 0, parameters.food, PELLET_HALF_M, PELLET_HALF_M)
        elif markers.shape[1]:
            _enable_slots(markers[index], 0, sample_integer(rng, 1, markers.shape[1]), OBJECT_HALF_M, OBJECT_HALF_M)
        for _ in range(MAX_ATTEMPTS_PER_LAYOUT):
            if _try_layout(rng, parameters, bounds, plans[index], walls[index], starts[index], markers[index]):
                break
        else:
            return False
    return True


@jit
def _sample_bodies(rng: Generator, parameters: _Parameters, starts: Array) -> None:
    """Sample the number and sizes of one layout's bodies."""
    first_seeker, first_box, first_ramp = _get_first_slots(parameters)
    box_count = sample_integer(rng, *parameters.boxes)
    min_elongated, max_elongated = parameters.elongated_boxes
    elongated_count = sample_integer(rng, min_elongated, min(max_elongated, box_count))
    along_x_count = sample_integer(rng, 0, elongated_count)
    half_length, half_width = ELONGATED_HALF_LENGTH_M, ELONGATED_HALF_WIDTH_M
    _enable_slots(starts, 0, sample_integer(rng, *parameters.hiders), AGENT_RADIUS_M, AGENT_RADIUS_M)
    _enable_slots(starts, first_seeker, sample_integer(rng, *parameters.seekers), AGENT_RADIUS_M, AGENT_RADIUS_M)
    _enable_slots(starts, first_box, along_x_count, half_length, half_width)
    _enable_slots(starts, first_box + along_x_count, elongated_count - along_x_count, half_width, half_length)
    _enable_slots(starts, first_box + elongated_count, box_count - elongated_count, OBJECT_HALF_M, OBJECT_HALF_M)
    _enable_slots(starts, first_ramp, sample_integer(rng, *parameters.ramps), OBJECT_HALF_M, OBJECT_HALF_M)


@jit
def _get_first_slots(parameters: _Parameters) -> tuple[int, int, int]:
    """Return the indices of the first seeker slot, box slot and ramp slot."""
    agent_slots = parameters.hiders[1] + parameters.seekers[1]
    return parameters.hiders[1], agent_slots, agent_slots + parameters.boxes[1]


@jit
def _enable_slots(starts: Array, first: int, count: int, half_x: float, half_y: float) -> None:
    for start in starts[first : first + count]:
        start.half_x, start.half_y, start.present = half_x, half_y, True


@jit
def _try_layout(
    rng: Generator,
    parameters: _Parameters,
    bounds: PlacementBounds,
    plan: Array,
    walls: Array,
    starts: Array,
    markers: Array,
) -> bool:
    """Generate one layout's walls and positions. Return False if a body or a marker does not fit."""
    for wall in walls:
        wall.x = wall.y = wall.half_x = wall.half_y = wall.height = 0.0
        wall.present = False
    occupancy = np.zeros((GRID_CELLS, GRID_CELLS), np.bool_)
    ramp_areas = [bounds.floor]
    if parameters.wall_generator == _PLANNED:
        rooms.build_planned_walls(plan, walls, occupancy)
    elif parameters.wall_generator == _QUADRANT:
        rooms.build_quadrant(rng, parameters.doors, walls, occupancy)
    elif parameters.wall_generator == _RANDOM_ROOMS:
        rooms.build_random_rooms(rng, walls, occupancy)
    elif parameters.wall_generator == _MAZE:
        rooms.build_maze(rng, walls, occupancy)
    elif parameters.wall_generator == _CLOSED_ROOMS:
        ramp_areas = rooms.build_closed_rooms(rng, bounds, walls, occupancy)
    else:
        rooms.build_pillar(rng, bounds, walls, occupancy)

    first_seeker, first_box, first_ramp = _get_first_slots(parameters)
    for slot, start in enumerate(starts):
        first_teammate = 0 if slot < first_seeker else first_seeker
        mode, area = _IN_AREA, bounds.floor
        if slot >= first_ramp:
            area = ramp_areas[(slot - first_ramp) % len(ramp_areas)]
        elif parameters.is_quadrant and slot >= first_box:
            area = bounds.quadrant_room
        elif parameters.is_quadrant and slot >= first_seeker:
            mode = _IN_SEEKER_QUARTER
        elif not parameters.is_quadrant and first_teammate < slot < first_box:
            mode, area = _NEAR_TEAMMATE, _compute_teammate_area(bounds, starts[first_teammate])
        if start.present and not _place_body(rng, bounds, start, mode, area, starts[first_teammate], occupancy):
            return False

    area = bounds.sites
    if parameters.food:
        area = bounds.quadrant_room if parameters.is_quadrant else bounds.first_pellet
    for marker in markers:
        if marker.present and not _place_body(rng, bounds, marker, _IN_AREA, area, marker, occupancy):
            return False
        if parameters.food:
            area = _compute_neighbourhood(markers[0].x, markers[0].y, PELLET_OFFSETS, (1, LAST_CELL))
    return True


@jit
def _place_body(
    rng: Generator, bounds: PlacementBounds, start: Record, mode: int, area: Area, teammate: Record, occupancy: Array
) -> bool:
    """Position `start` on free cells, with uniform jitter inside them. Return False if every attempt is rejected.

    `area` is ignored in mode _IN_SEEKER_QUARTER, and `teammate` is used only in mode _NEAR_TEAMMATE.
    """
    width_cells, height_cells = math.ceil(2 * start.half_x / CELL_M), math.ceil(2 * start.half_y / CELL_M)
    for _ in range(MAX_ATTEMPTS_PER_BODY):
        if mode == _IN_SEEKER_QUARTER:
            area = bounds.seeker_quarters[sample_integer(rng, 0, len(bounds.seeker_quarters) - 1)]
        left, right, bottom, top = area
        cell_x = sample_integer(rng, left, right - width_cells)
        cell_y = sample_integer(rng, bottom, top - height_cells)
        start.x = cell_x * CELL_M + start.half_x + rng.random() * (width_cells * CELL_M - 2 * start.half_x)
        start.y = cell_y * CELL_M + start.half_y + rng.random() * (height_cells * CELL_M - 2 * start.half_y)
        if (
            mode == _NEAR_TEAMMATE
            and math.hypot(start.x - teammate.x, start.y - teammate.y) > bounds.teammate_distance_m
        ):
            continue
        cells = occupancy[cell_x : cell_x + width_cells, cell_y : cell_y + height_cells]
        if not cells.any():
            cells.fill(True)
            return True
    return False


@jit
def _compute_teammate_area(bounds: PlacementBounds, teammate: Record) -> Area:
    x, y = teammate.x - bounds.teammate_anchor_m, teammate.y - bounds.teammate_anchor_m
    return _compute_neighbourhood(x, y, bounds.teammate_offsets, bounds.teammate_limits)


@jit
def _compute_neighbourhood(x: float, y: float, offsets: tuple[int, int], limits: tuple[int, int]) -> Area:
    """Return the cells at `offsets` from the cell that contains (`x`, `y`), clipped to `limits`."""
    cell_x, cell_y = int(x / CELL_M), int(y / CELL_M)
    return (
        max(limits[0], cell_x + offsets[0]),
        min(limits[1], cell_x + offsets[1]),
        max(limits[0], cell_y + offsets[0]),
        min(limits[1], cell_y + offsets[1]),
    )
