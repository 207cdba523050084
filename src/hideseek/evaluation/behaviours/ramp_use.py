"""Ramp use: a seeker climbs a ramp, and thereby sees a hider."""
# A Warp struct takes its fields as arguments, which mypy cannot see.
# mypy: disable-error-code="call-arg"

import warp as wp

from hideseek.evaluation.behaviours.queries import (
    GROUNDED_M,
    Obstacles,
    Recording,
    cast_at_obstacles,
    compute_footprint_distance,
    convert_to_body,
    get_floor_position,
    is_secured,
)
from hideseek.layouts.dimensions import AGENT_RADIUS_M, INNER_WALL_HEIGHT_M, OUTER_WALLS
from hideseek.layouts.records import BOX, HIDERS, RAMP
from hideseek.sim.geometry import get_position, make_ray
from hideseek.sim.state import Body

MIN_CLIMB_HEIGHT_M = 2 * AGENT_RADIUS_M
PATH_SAMPLES = 8  # an agent crosses a wall within one step, so its path is sampled between frames


@wp.func
def _is_on_ramp(bodies: wp.array[Body], agent: Body) -> bool:
    for slot in range(bodies.shape[0]):
        ramp = bodies[slot]
        is_ramp = ramp.kind == RAMP and ramp.present
        if is_ramp and compute_footprint_distance(ramp, get_floor_position(agent)) < AGENT_RADIUS_M:
            return True
    return False


@wp.func
def _is_occluded_at_floor_level(obstacles: Obstacles, seeker: Body, hider: Body) -> bool:
    origin = wp.vec3(seeker.x, seeker.y, AGENT_RADIUS_M)
    return cast_at_obstacles(make_ray(origin, get_position(hider) - origin), obstacles) < 1.0


@wp.func
def _crosses_wall_or_secured_box(obstacles: Obstacles, start: wp.vec2, end: wp.vec2) -> bool:
    for sample in range(1, PATH_SAMPLES + 1):
        point = wp.lerp(start, end, float(sample) / float(PATH_SAMPLES))
        for slot in range(OUTER_WALLS, obstacles.walls.shape[0]):
            wall = obstacles.walls[slot]
            if wall.present and compute_footprint_distance(convert_to_body(wall), point) == 0.0:
                return True
        for slot in range(obstacles.bodies.shape[0]):
            box = obstacles.bodies[slot]
            if box.kind == BOX and compute_footprint_distance(box, point) == 0.0 and is_secured(obstacles.bodies, slot):
                return True
    return False


@wp.func
def shows_ramp_use(recording: Recording, seeker_slot: int, barriers: wp.array[bool]) -> bool:
    """Whether the seeker sees a hider only because it climbed a ramp. Overwrites `barriers` (body slots,)."""
    # Ramps are no barriers here: a view that only the ramp would block was not gained by climbing it.
    for slot in range(barriers.shape[0]):
        barriers[slot] = recording.bodies[0, slot].present and recording.bodies[0, slot].kind == BOX
    is_raised_by_ramp = bool(False)
    has_crossed = bool(False)
    for frame in range(recording.preparation_steps + 1, recording.bodies.shape[0]):
        obstacles = Obstacles(recording.walls, recording.bodies[frame], barriers)
        seeker = recording.bodies[frame, seeker_slot]
        previous = recording.bodies[frame - 1, seeker_slot]
        if is_raised_by_ramp and not has_crossed and wp.max(previous.z, seeker.z) > INNER_WALL_HEIGHT_M:
            start = get_floor_position(previous)
            has_crossed = _crosses_wall_or_secured_box(obstacles, start, get_floor_position(seeker))
        is_raised_by_ramp = seeker.z > GROUNDED_M and (is_raised_by_ramp or _is_on_ramp(obstacles.bodies, seeker))
        has_climbed = is_raised_by_ramp and seeker.z > MIN_CLIMB_HEIGHT_M
        for slot in range(recording.visible.shape[1]):
            hider = obstacles.bodies[slot]
            is_seen = hider.team == HIDERS and recording.visible[frame, seeker_slot, slot]
            if is_seen and (has_crossed or (has_climbed and _is_occluded_at_floor_level(obstacles, seeker, hider))):
                return True
    return False
