"""Who sees what: a cone in the plane, then one 3-D ray from centre to centre."""

import math

import warp as wp

from hideseek.layouts.dimensions import RAMP_CENTROID_M, SIGHT_HALF_ANGLE_RAD
from hideseek.layouts.records import RAMP
from hideseek.sim.geometry import Ray, cast_at_body, cast_at_wall, compute_length, get_position, make_ray
from hideseek.sim.state import Body, SimArrays

wp.set_module_options({"enable_backward": False})

CONE_COSINE = math.cos(SIGHT_HALF_ANGLE_RAD)


@wp.func
def _is_in_cone(viewer: Body, offset: wp.vec3) -> bool:
    ahead = viewer.sin * offset[0] - viewer.cos * offset[1]  # an agent faces its own -y
    return ahead >= CONE_COSINE * compute_length(offset[0], offset[1])


@wp.func
def _is_unobstructed(sim: SimArrays, world: int, ray: Ray, end: float, viewer_slot: int, target_slot: int) -> bool:
    """Whether the ray reaches t = `end` without hitting a wall or a body other than the viewer and the target."""
    for slot in range(sim.walls.shape[1] - 1, -1, -1):  # inner walls first: they block the most rays
        wall = sim.walls[world, slot]
        if wall.present and cast_at_wall(ray, wall) < end:
            return False
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        if slot != viewer_slot and slot != target_slot and body.present and cast_at_body(ray, body) < end:
            return False
    return True


@wp.func
def _sees_body(sim: SimArrays, world: int, viewer_slot: int, target_slot: int) -> bool:
    viewer = sim.bodies[world, viewer_slot]
    target = sim.bodies[world, target_slot]
    offset = get_position(target) - get_position(viewer)
    if viewer_slot == target_slot or not (viewer.present and target.present and _is_in_cone(viewer, offset)):
        return False
    if target.kind == RAMP:  # its origin lies on the slope, so aim at the centroid
        offset += wp.vec3(-target.sin, target.cos, 1.0) * RAMP_CENTROID_M
    ray = make_ray(get_position(viewer), offset)
    return _is_unobstructed(sim, world, ray, cast_at_body(ray, target), viewer_slot, target_slot)


@wp.func
def sees_point(sim: SimArrays, world: int, viewer_slot: int, point: wp.vec3) -> bool:
    """Whether the agent in `viewer_slot` is present and sees `point`."""
    viewer = sim.bodies[world, viewer_slot]
    ray = make_ray(get_position(viewer), point - get_position(viewer))
    if not (viewer.present and _is_in_cone(viewer, ray.direction)):
        return False
    return _is_unobstructed(sim, world, ray, 1.0, viewer_slot, viewer_slot)


@wp.kernel
def update_visibility(sim: SimArrays, mask: wp.array[bool]) -> None:
    """Write `sim.visible` for the worlds in `mask`. Launch over (worlds, agents)."""
    world, agent = wp.tid()
    if mask[world]:
        for target in range(sim.bodies.shape[1]):
            sim.visible[world, agent, target] = _sees_body(sim, world, agent, target)
