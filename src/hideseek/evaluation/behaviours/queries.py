"""A recorded episode as Warp arrays, and the geometric queries that several detectors share."""

import warp as wp

from hideseek.layouts.dimensions import AGENT_RADIUS_M
from hideseek.layouts.records import HIDERS, NO_INDEX
from hideseek.sim.geometry import MISS, Ray, cast_at_body, cast_at_wall, rotate_to_body
from hideseek.sim.state import Body, Wall

GROUNDED_M = AGENT_RADIUS_M + 0.05  # an agent whose centre is below this is on the floor


@wp.struct
class Recording:
    """One episode of `Episodes`."""

    walls: wp.array[Wall]
    bodies: wp.array2d[Body]  # (frames, body slots)
    visible: wp.array3d[bool]  # (frames, agents, body slots)
    preparation_steps: int


@wp.struct
class Obstacles:
    """One frame, in which only the walls and the bodies flagged as `barriers` block movement and sight."""

    walls: wp.array[Wall]
    bodies: wp.array[Body]
    barriers: wp.array[bool]  # (body slots,)


@wp.func
def get_floor_position(body: Body) -> wp.vec2:
    """Return the body's centre in the plane."""
    return wp.vec2(body.x, body.y)


@wp.func
def compute_planar_distance(first: Body, second: Body) -> float:
    """Return the distance between two centres in the plane."""
    return wp.length(get_floor_position(first) - get_floor_position(second))


@wp.func
def convert_to_body(wall: Wall) -> Body:
    """Return a body with the wall's footprint."""
    body = Body()
    body.x = wall.x
    body.y = wall.y
    body.half_x = wall.half_x
    body.half_y = wall.half_y
    body.cos = 1.0
    return body


@wp.func
def compute_footprint_distance(body: Body, point: wp.vec2) -> float:
    """Return the distance from `point` to the body's bounding rectangle, which is 0 inside it."""
    offset = rotate_to_body(body, point[0] - body.x, point[1] - body.y)
    return wp.length(wp.max(wp.abs(offset) - wp.vec2(body.half_x, body.half_y), wp.vec2()))


@wp.func
def is_secured(bodies: wp.array[Body], slot: int) -> bool:
    """Whether a hider locks or holds the object in `slot`."""
    locker = bodies[slot].locked_by
    if locker != NO_INDEX and bodies[locker].team == HIDERS:
        return True
    for agent in range(bodies.shape[0]):
        if bodies[agent].team == HIDERS and bodies[agent].holding == slot:
            return True
    return False


@wp.func
def cast_at_obstacles(ray: Ray, obstacles: Obstacles) -> float:
    """Return the first t >= 0 at which the ray hits a wall or a barrier, or MISS."""
    nearest = float(MISS)
    for slot in range(obstacles.walls.shape[0]):
        if obstacles.walls[slot].present:
            nearest = wp.min(nearest, cast_at_wall(ray, obstacles.walls[slot]))
    for slot in range(obstacles.bodies.shape[0]):
        if obstacles.barriers[slot]:
            nearest = wp.min(nearest, cast_at_body(ray, obstacles.bodies[slot]))
    return nearest
