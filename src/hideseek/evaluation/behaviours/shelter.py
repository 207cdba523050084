"""Shelter, in one frame: no floor that seekers can walk to has a view of a hider."""
# A Warp struct takes its fields as arguments, which mypy cannot see.
# mypy: disable-error-code="call-arg"

import warp as wp

from hideseek.evaluation.behaviours.floor import (
    MAX_COORDINATE_M,
    SPACING_M,
    WALKABLE,
    FloorMap,
    FloorStorage,
    can_walk_near,
    get_floor_state,
    map_floor,
)
from hideseek.evaluation.behaviours.queries import GROUNDED_M, Obstacles, cast_at_obstacles, get_floor_position
from hideseek.layouts.records import HIDERS, SEEKERS
from hideseek.sim.geometry import get_position, make_ray
from hideseek.sim.state import Body

UNIFORM_RAYS = 90
CORNER_OFFSET_RAD = 1e-4


@wp.struct
class HypotheticalStorage:
    """Memory to evaluate a frame with some of its barriers removed."""

    barriers: wp.array[bool]  # (body slots,)
    floor: FloorStorage


@wp.func
def is_seen_from_floor(bodies: wp.array[Body], visible: wp.array2d[bool]) -> bool:
    """Whether a seeker on the floor sees a hider. `visible` is (agents, body slots)."""
    for seeker in range(visible.shape[0]):
        if bodies[seeker].team == SEEKERS and bodies[seeker].z < GROUNDED_M:
            for hider in range(visible.shape[0]):
                if bodies[hider].team == HIDERS and visible[seeker, hider]:
                    return True
    return False


@wp.func
def _ray_reaches_walkable_floor(floor: FloorMap, obstacles: Obstacles, hider: Body, angle: float) -> bool:
    direction = wp.vec2(wp.cos(angle), wp.sin(angle))
    ray = make_ray(get_position(hider), wp.vec3(direction[0], direction[1], 0.0))
    length_m = wp.min(cast_at_obstacles(ray, obstacles), 2.0 * MAX_COORDINATE_M)
    for step in range(int(length_m / SPACING_M) + 1):
        if get_floor_state(floor, get_floor_position(hider) + direction * (float(step) * SPACING_M)) == WALKABLE:
            return True
    return False


@wp.func
def _is_exposed(floor: FloorMap, obstacles: Obstacles, hider: Body) -> bool:
    """Whether a horizontal ray from the hider reaches walkable floor. Rays past each corner find every slit."""
    for ray in range(UNIFORM_RAYS):
        if _ray_reaches_walkable_floor(floor, obstacles, hider, wp.tau * float(ray) / float(UNIFORM_RAYS)):
            return True
    for slot in range(obstacles.bodies.shape[0]):
        if obstacles.barriers[slot]:
            body = obstacles.bodies[slot]
            for sign_x in range(-1, 2, 2):
                for sign_y in range(-1, 2, 2):
                    corner = get_floor_position(body) - get_floor_position(hider)
                    corner += wp.vec2(body.cos, body.sin) * (float(sign_x) * body.half_x)
                    corner += wp.vec2(-body.sin, body.cos) * (float(sign_y) * body.half_y)
                    for side in range(-1, 2, 2):
                        angle = wp.atan2(corner[1], corner[0]) + float(side) * CORNER_OFFSET_RAD
                        if _ray_reaches_walkable_floor(floor, obstacles, hider, angle):
                            return True
    return False


@wp.func
def are_hiders_hidden(floor: FloorMap, obstacles: Obstacles) -> bool:
    """Whether seekers have walkable floor, and none of it has a view of a hider."""
    has_floor = bool(False)  # a seeker on top of a barrier has none
    for slot in range(obstacles.bodies.shape[0]):
        body = obstacles.bodies[slot]
        if body.present and body.team == HIDERS and _is_exposed(floor, obstacles, body):
            return False
        if body.present and body.team == SEEKERS and can_walk_near(floor, body, 0.0):
            has_floor = True
    return has_floor


@wp.func
def would_hiders_be_hidden(obstacles: Obstacles, hypothetical: HypotheticalStorage) -> bool:
    """Evaluate `are_hiders_hidden` with `hypothetical.barriers` in place of `obstacles.barriers`."""
    reduced = Obstacles(obstacles.walls, obstacles.bodies, hypothetical.barriers)
    return are_hiders_hidden(map_floor(reduced, hypothetical.floor), reduced)


@wp.func
def needs_placed_barriers(obstacles: Obstacles, placed: wp.array[bool], hypothetical: HypotheticalStorage) -> bool:
    """Whether the barriers that hiders have not `placed` are insufficient to hide them."""
    unplaced_count = int(0)
    for slot in range(placed.shape[0]):
        hypothetical.barriers[slot] = obstacles.barriers[slot] and not placed[slot]
        unplaced_count += int(hypothetical.barriers[slot])
    return unplaced_count == 0 or not would_hiders_be_hidden(obstacles, hypothetical)
