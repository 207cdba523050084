"""The sizes of walls and boxes in MuJoCo's per-world arrays, for both engines."""

from typing import Any

import warp as wp

from hideseek.layouts.dimensions import OBJECT_HALF_M, OUTER_WALLS
from hideseek.layouts.records import BOX
from hideseek.sim.backends.joints import ModelIndex
from hideseek.sim.state import SimArrays

FIRST_WALL_GEOM = 1  # after the floor
ABSENT_OFFSET_M = 1000.0  # absent walls are moved this far away, where the broadphase drops them


@wp.func
def _write_size(half_size: wp.vec3, size: wp.array[Any], bounding_box: wp.array[Any]) -> float:
    """Write one geom's size and return its bounding radius. If half_size[1] is 0, the geom is a cylinder."""
    is_cylinder = half_size[1] == 0.0
    extent = wp.vec3(half_size[0], wp.where(is_cylinder, half_size[0], half_size[1]), half_size[2])
    for axis in range(3):
        size[axis] = size.dtype(extent[axis])
        bounding_box[3 + axis] = size.dtype(extent[axis])
    if is_cylinder:
        size[1] = size[2]  # MuJoCo takes a radius and a half height
    return wp.length(extent)


@wp.func
def write_shapes(
    sim: SimArrays,
    index: ModelIndex,
    world: int,
    geom_position: wp.array3d[Any],
    geom_size: wp.array3d[Any],
    geom_aabb: wp.array3d[Any],
    geom_rbound: wp.array2d[Any],
) -> None:
    """Size one world's boxes, and size and position its walls. The fast model's outer walls are fixed planes."""
    cube = wp.vec3(OBJECT_HALF_M)
    for slot in range(wp.where(index.is_fast, OUTER_WALLS, 0), sim.walls.shape[1]):
        wall = sim.walls[world, slot]
        geom = FIRST_WALL_GEOM + slot
        centre = wp.where(wall.present, wp.vec3(wall.x, wall.y, wall.height / 2.0), wp.vec3(-ABSENT_OFFSET_M))
        for axis in range(3):
            geom_position[world, geom, axis] = geom_size.dtype(centre[axis])
        half_size = wp.where(wall.present, wp.vec3(wall.half_x, wall.half_y, wall.height / 2.0), cube)
        geom_rbound[world, geom] = geom_size.dtype(
            _write_size(half_size, geom_size[world, geom], geom_aabb[world, geom])
        )
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        if body.kind == BOX:
            geom = index.first_geom[slot]
            half_size = wp.where(body.present, wp.vec3(body.half_x, body.half_y, OBJECT_HALF_M), cube)
            radius = _write_size(half_size, geom_size[world, geom], geom_aabb[world, geom])
            geom_rbound[world, geom] = geom_size.dtype(radius)
