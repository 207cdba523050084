"""Ramp defence, in one sheltered frame: hiders have taken away or secured every usable ramp."""

import warp as wp

from hideseek.evaluation.behaviours.floor import UNREACHABLE, WALKABLE, FloorMap, can_walk_near, get_floor_state
from hideseek.evaluation.behaviours.queries import Obstacles, cast_at_obstacles, get_floor_position
from hideseek.layouts.dimensions import AGENT_RADIUS_M, OBJECT_HALF_M, REACH_M
from hideseek.layouts.records import HIDERS, RAMP
from hideseek.sim.geometry import get_position, make_ray
from hideseek.sim.state import Body

APPROACH_M = OBJECT_HALF_M + 1.5 * AGENT_RADIUS_M  # from a ramp's centre to where an agent starts to climb it
TAKE_OFF_HEIGHT_M = 2 * OBJECT_HALF_M + AGENT_RADIUS_M  # of an agent's centre as it leaves a ramp
MAX_JUMP_M = 1.0
JUMP_SAMPLES = 10


@wp.func
def _leads_to_hider(floor: FloorMap, obstacles: Obstacles, ramp: Body) -> bool:
    """Whether a seeker can run up a fixed ramp, and then see a hider or land on unreachable floor."""
    uphill = wp.vec2(ramp.sin, -ramp.cos)
    if get_floor_state(floor, get_floor_position(ramp) - uphill * APPROACH_M) != WALKABLE:
        return False
    top = get_floor_position(ramp) + uphill * OBJECT_HALF_M
    origin = wp.vec3(top[0], top[1], TAKE_OFF_HEIGHT_M)
    for slot in range(obstacles.bodies.shape[0]):
        hider = obstacles.bodies[slot]
        is_hider = hider.present and hider.team == HIDERS
        if is_hider and cast_at_obstacles(make_ray(origin, get_position(hider) - origin), obstacles) > 1.0:
            return True
    jump_m = wp.min(MAX_JUMP_M, cast_at_obstacles(make_ray(origin, wp.vec3(uphill[0], uphill[1], 0.0)), obstacles))
    for sample in range(1, JUMP_SAMPLES + 1):
        if get_floor_state(floor, top + uphill * (jump_m * float(sample) / float(JUMP_SAMPLES))) == UNREACHABLE:
            return True
    return False


@wp.func
def are_ramps_denied(floor: FloorMap, obstacles: Obstacles, starts: wp.array[Body], placed: wp.array[bool]) -> bool:
    """Whether seekers can use no ramp, and could have used one that hiders secured or `placed`."""
    taken_count = int(0)
    for slot in range(obstacles.bodies.shape[0]):
        ramp = obstacles.bodies[slot]
        if ramp.kind == RAMP and ramp.present:
            is_barrier = obstacles.barriers[slot]
            if is_barrier and _leads_to_hider(floor, obstacles, ramp):
                return False
            if not is_barrier and can_walk_near(floor, ramp, AGENT_RADIUS_M):
                return False
            if placed[slot]:
                taken_count += int(get_floor_state(floor, get_floor_position(starts[slot])) == WALKABLE)
            elif is_barrier:  # it blocks the cell of its own initial position
                taken_count += int(can_walk_near(floor, ramp, REACH_M))
    return taken_count > 0
