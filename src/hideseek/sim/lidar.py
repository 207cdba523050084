"""Level rays at an agent's height, fixed in the world frame. At one height every shape is a rectangle or a disc."""

from typing import Any

import numpy as np
import warp as wp

from hideseek.layouts.dimensions import AGENT_RADIUS_M, LIDAR_MISS_M, LIDAR_RAYS, OBJECT_HALF_M
from hideseek.layouts.records import AGENT, RAMP
from hideseek.sim.geometry import PARALLEL_SLOPE, rotate_to_body
from hideseek.sim.state import SimArrays

# The loops over lanes use vector instructions only with fast_math, which each module that calls them must set.
wp.set_module_options({"enable_backward": False, "fast_math": True})

LANES = 32  # the rays, padded to fill whole vector registers
Lanes: Any = wp.types.vector(LANES, float)
_ANGLES = 2 * np.pi * np.arange(LANES) / LIDAR_RAYS
RAY_X, RAY_Y = Lanes(*np.cos(_ANGLES)), Lanes(*np.sin(_ANGLES))
NO_HIT_M = 1e9


@wp.func
def _cast_at_rectangle(
    distances: Lanes, origin: wp.vec2, half_x: float, half_y: float, cos: float, sin: float
) -> Lanes:
    """Shorten rays that start at `origin`, given in the frame of a rectangle that is rotated by (cos, sin)."""
    ray_x = RAY_X
    ray_y = RAY_Y
    result = Lanes()
    for lane in range(LANES):
        slope_x = cos * ray_x[lane] + sin * ray_y[lane]
        slope_y = cos * ray_y[lane] - sin * ray_x[lane]
        inverse_x = 1.0 / wp.where(wp.abs(slope_x) > PARALLEL_SLOPE, slope_x, PARALLEL_SLOPE)
        inverse_y = 1.0 / wp.where(wp.abs(slope_y) > PARALLEL_SLOPE, slope_y, PARALLEL_SLOPE)
        middle_x = -origin[0] * inverse_x
        middle_y = -origin[1] * inverse_y
        enter = wp.max(middle_x - half_x * wp.abs(inverse_x), middle_y - half_y * wp.abs(inverse_y))
        leave = wp.min(middle_x + half_x * wp.abs(inverse_x), middle_y + half_y * wp.abs(inverse_y))
        hit = wp.where(wp.max(enter, 0.0) <= leave, wp.where(enter >= 0.0, enter, leave), NO_HIT_M)
        result[lane] = wp.min(distances[lane], hit)
    return result


@wp.func
def _cast_at_disc(distances: Lanes, x: float, y: float, squared_radius: float) -> Lanes:
    """Shorten rays that start at the origin by a disc centred on (x, y)."""
    ray_x = RAY_X
    ray_y = RAY_Y
    result = Lanes()
    for lane in range(LANES):
        along = x * ray_x[lane] + y * ray_y[lane]
        across = x * ray_y[lane] - y * ray_x[lane]
        squared_half_chord = squared_radius - across * across
        half_chord = wp.sqrt(wp.max(squared_half_chord, 0.0))
        hit = wp.where(along >= half_chord, along - half_chord, along + half_chord)
        result[lane] = wp.min(distances[lane], wp.where(wp.min(squared_half_chord, hit) > 0.0, hit, NO_HIT_M))
    return result


@wp.func
def scan_lidar(sim: SimArrays, world: int, slot: int) -> Lanes:
    """Return the lidar distances in metres of the agent in `slot`. The first LIDAR_RAYS lanes are the rays."""
    agent = sim.bodies[world, slot]
    distances = Lanes(NO_HIT_M)
    for index in range(sim.walls.shape[1]):
        wall = sim.walls[world, index]
        if wall.present and agent.z <= wall.height:
            if wall.half_y == 0.0:
                distances = _cast_at_disc(distances, wall.x - agent.x, wall.y - agent.y, wall.half_x * wall.half_x)
            else:
                origin = wp.vec2(agent.x - wall.x, agent.y - wall.y)
                distances = _cast_at_rectangle(distances, origin, wall.half_x, wall.half_y, 1.0, 0.0)
    for index in range(sim.bodies.shape[1]):
        body = sim.bodies[world, index]
        above = agent.z - body.z
        if index != slot and body.present:
            if body.kind == AGENT:
                squared_radius = AGENT_RADIUS_M * AGENT_RADIUS_M - above * above
                distances = _cast_at_disc(distances, body.x - agent.x, body.y - agent.y, squared_radius)
            elif wp.abs(above) <= OBJECT_HALF_M:
                inset = wp.where(body.kind == RAMP, (above + OBJECT_HALF_M) / 2.0, 0.0)  # a wedge narrows with height
                origin = rotate_to_body(body, agent.x - body.x, agent.y - body.y) + wp.vec2(0.0, inset)
                distances = _cast_at_rectangle(distances, origin, body.half_x, body.half_y - inset, body.cos, body.sin)
    for lane in range(LANES):
        distances[lane] = wp.where(distances[lane] < NO_HIT_M, distances[lane], LIDAR_MISS_M)
    return distances


@wp.kernel
def measure_lidar(sim: SimArrays, distances: wp.array3d[float]) -> None:
    """Write `distances` (worlds, agents, LIDAR_RAYS) in metres. Launch over (worlds, agents)."""
    world, agent = wp.tid()
    lanes = scan_lidar(sim, world, agent)
    for ray in range(LIDAR_RAYS):
        distances[world, agent, ray] = lanes[ray]
