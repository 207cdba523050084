"""Frames, distances and ray casts against walls and bodies. The results agree with `mj_ray`."""

import warp as wp

from hideseek.layouts.dimensions import AGENT_RADIUS_M, OBJECT_HALF_M
from hideseek.layouts.records import AGENT, RAMP
from hideseek.sim.state import Body, Wall

MISS = 1e30  # the ray parameter of a miss
PARALLEL_SLOPE = 1e-12  # a direction component below this counts as zero


@wp.struct
class Ray:
    """The points origin + t * direction, for t >= 0."""

    origin: wp.vec3
    direction: wp.vec3


@wp.func
def make_ray(origin: wp.vec3, direction: wp.vec3) -> Ray:
    """Return the ray from `origin` along `direction`, which need not have unit length."""
    ray = Ray()
    ray.origin = origin
    ray.direction = direction
    return ray


@wp.func
def get_position(body: Body) -> wp.vec3:
    """Return the body's centre."""
    return wp.vec3(body.x, body.y, body.z)


@wp.func
def compute_length(x: float, y: float) -> float:
    """Return the length of a vector in the plane."""
    return wp.sqrt(x * x + y * y)


@wp.func
def rotate_to_body(body: Body, x: float, y: float) -> wp.vec2:
    """Return a world-frame vector in the body's frame."""
    return wp.vec2(body.cos * x + body.sin * y, body.cos * y - body.sin * x)


@wp.func
def compute_reach_distance(agent: Body, item: Body) -> float:
    """Return the distance from the agent's centre to the object's bounding cuboid."""
    offset = rotate_to_body(item, agent.x - item.x, agent.y - item.y)
    beyond_x = wp.max(wp.abs(offset[0]) - item.half_x, 0.0)
    beyond_y = wp.max(wp.abs(offset[1]) - item.half_y, 0.0)
    return wp.length(wp.vec3(beyond_x, beyond_y, wp.max(wp.abs(agent.z - item.z) - OBJECT_HALF_M, 0.0)))


@wp.func
def _clip_to_slab(span: wp.vec2, start: float, slope: float, half_width: float) -> wp.vec2:
    """Narrow a span of t to where |start + t * slope| <= half_width."""
    if wp.abs(slope) < PARALLEL_SLOPE:
        return wp.where(wp.abs(start) <= half_width, span, wp.vec2(MISS, -MISS))
    inverse_slope = 1.0 / slope
    middle = -start * inverse_slope
    spread = half_width * wp.abs(inverse_slope)
    return wp.vec2(wp.max(span[0], middle - spread), wp.min(span[1], middle + spread))


@wp.func
def _intersect_cuboid(origin: wp.vec3, direction: wp.vec3, half_size: wp.vec3) -> wp.vec2:
    span = _clip_to_slab(wp.vec2(-MISS, MISS), origin[0], direction[0], half_size[0])
    span = _clip_to_slab(span, origin[1], direction[1], half_size[1])
    return _clip_to_slab(span, origin[2], direction[2], half_size[2])


@wp.func
def _intersect_sphere(origin: wp.vec3, direction: wp.vec3, radius: float) -> wp.vec2:
    squared_length = wp.length_sq(direction)
    # From the cross product: the textbook form subtracts two large numbers, which float32 cannot afford.
    discriminant = squared_length * radius * radius - wp.length_sq(wp.cross(origin, direction))
    if discriminant <= 0.0:
        return wp.vec2(MISS, -MISS)
    middle = -wp.dot(origin, direction)
    half_chord = wp.sqrt(discriminant)
    return wp.vec2(middle - half_chord, middle + half_chord) / squared_length


@wp.func
def _get_first_crossing(span: wp.vec2) -> float:
    if span[0] > span[1] or span[1] < 0.0:
        return MISS
    return wp.where(span[0] >= 0.0, span[0], span[1])


@wp.func
def cast_at_wall(ray: Ray, wall: Wall) -> float:
    """Return the first t >= 0 at which the ray crosses the wall's surface, or MISS."""
    half_z = wall.height / 2.0
    origin = ray.origin - wp.vec3(wall.x, wall.y, half_z)
    direction = ray.direction
    if wall.half_y == 0.0:
        level_direction = wp.vec3(direction[0], direction[1], 0.0)
        span = _intersect_sphere(wp.vec3(origin[0], origin[1], 0.0), level_direction, wall.half_x)
        return _get_first_crossing(_clip_to_slab(span, origin[2], direction[2], half_z))
    return _get_first_crossing(_intersect_cuboid(origin, direction, wp.vec3(wall.half_x, wall.half_y, half_z)))


@wp.func
def cast_at_body(ray: Ray, body: Body) -> float:
    """Return the first t >= 0 at which the ray crosses the body's surface, or MISS."""
    offset = ray.origin - get_position(body)
    if body.kind == AGENT:
        return _get_first_crossing(_intersect_sphere(offset, ray.direction, AGENT_RADIUS_M))
    planar_origin = rotate_to_body(body, offset[0], offset[1])
    planar_direction = rotate_to_body(body, ray.direction[0], ray.direction[1])
    origin = wp.vec3(planar_origin[0], planar_origin[1], offset[2])
    direction = wp.vec3(planar_direction[0], planar_direction[1], ray.direction[2])
    span = _intersect_cuboid(origin, direction, wp.vec3(body.half_x, body.half_y, OBJECT_HALF_M))
    if body.kind == RAMP:  # the half of its cuboid where y + z <= 0
        side = 2.0 * OBJECT_HALF_M
        span = _clip_to_slab(span, origin[1] + origin[2] + side, direction[1] + direction[2], side)
    return _get_first_crossing(span)
