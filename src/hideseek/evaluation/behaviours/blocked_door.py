"""A blocked door, in one sheltered frame: a barrier closes a doorway."""

import warp as wp

from hideseek.evaluation.behaviours.floor import UNREACHABLE, WALKABLE, FloorMap, get_floor_state
from hideseek.evaluation.behaviours.queries import Obstacles, compute_footprint_distance
from hideseek.layouts.dimensions import AGENT_RADIUS_M, OUTER_WALLS

DOOR_HALF_WIDTH_M = 0.35
SAMPLE_COUNT, SAMPLE_SPACING_M = 5, 0.2  # of the floor on each side of a door


@wp.func
def _has_barrier_near(obstacles: Obstacles, door: wp.vec2) -> bool:
    for slot in range(obstacles.bodies.shape[0]):
        if obstacles.barriers[slot] and compute_footprint_distance(obstacles.bodies[slot], door) < 2.0 * AGENT_RADIUS_M:
            return True
    return False


@wp.func
def _has_floor_state(floor: FloorMap, door: wp.vec2, direction: wp.vec2, state: int) -> bool:
    for sample in range(1, SAMPLE_COUNT + 1):
        if get_floor_state(floor, door + direction * (float(sample) * SAMPLE_SPACING_M)) == state:
            return True
    return False


@wp.func
def is_door_blocked(floor: FloorMap, obstacles: Obstacles) -> bool:
    """Whether a barrier stands just past an inner wall's end, with walkable floor on one side of it only."""
    for slot in range(OUTER_WALLS, obstacles.walls.shape[0]):
        wall = obstacles.walls[slot]
        tangent = wp.where(wall.half_x > wall.half_y, wp.vec2(1.0, 0.0), wp.vec2(0.0, 1.0))
        door_offset = tangent * (wp.max(wall.half_x, wall.half_y) + DOOR_HALF_WIDTH_M)
        for end in range(-1, 2, 2):
            door = wp.vec2(wall.x, wall.y) + door_offset * float(end)
            if wall.present and _has_barrier_near(obstacles, door):
                for side in range(-1, 2, 2):
                    normal = wp.vec2(tangent[1], tangent[0]) * float(side)
                    has_outside = _has_floor_state(floor, door, normal, WALKABLE)
                    if has_outside and _has_floor_state(floor, door, -normal, UNREACHABLE):
                        return True
    return False
