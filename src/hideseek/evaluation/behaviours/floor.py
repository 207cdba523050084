"""An occupancy grid of where seekers can walk. Only walls and barriers block them: they can push the rest aside."""
# A Warp struct takes its fields as arguments, which mypy cannot see.
# mypy: disable-error-code="call-arg"

import warp as wp

from hideseek.evaluation.behaviours.queries import (
    Obstacles,
    compute_footprint_distance,
    convert_to_body,
    get_floor_position,
)
from hideseek.layouts.dimensions import AGENT_RADIUS_M, FLOOR_M
from hideseek.layouts.records import SEEKERS
from hideseek.sim.runtime import build_struct
from hideseek.sim.state import Body

SPACING_M = 0.05
# Less than an agent's radius, so that the grid never closes a gap that an agent fits through.
CLEARANCE_M = AGENT_RADIUS_M - SPACING_M / 2
# Some cell centres lie exactly CLEARANCE_M from a generated wall. This offset, rather than rounding error, decides
# them: they are blocked on the wall's lower side and free on its upper side.
TIE_BREAK_M = 1e-5
MARGIN_M = 1.5  # around the outermost barrier's centre, which leaves a path past the longest box
MAX_COORDINATE_M = 20.0  # the grid does not extend to barriers beyond this
MAX_CELLS = (round(2 * (MAX_COORDINATE_M + MARGIN_M) / SPACING_M) + 1) ** 2

UNREACHABLE, BLOCKED, WALKABLE = range(3)


@wp.struct
class FloorStorage:
    """The memory of one `FloorMap`."""

    cells: wp.array[wp.uint8]
    stack: wp.array[wp.vec3i]  # the flood fill's pending spans


@wp.struct
class FloorMap:
    """Cell (i, j) has its lower corner at origin + (i, j) * SPACING_M, and its state at i * shape[1] + j."""

    cells: wp.array[wp.uint8]
    origin: wp.vec2
    shape: wp.vec2i


def allocate_floor_storage(device: wp.Device) -> FloorStorage:
    """Return uninitialised memory for the largest map."""
    cells, stack = (wp.empty(MAX_CELLS, dtype=dtype, device=device) for dtype in (wp.uint8, wp.vec3i))
    return build_struct(FloorStorage, cells=cells, stack=stack)


@wp.func
def _locate_cell(floor: FloorMap, point: wp.vec2) -> wp.vec2i:
    """A point outside the map is clamped to its edge."""
    position = (point - floor.origin) / SPACING_M
    return wp.vec2i(
        wp.clamp(int(position[0]), 0, floor.shape[0] - 1), wp.clamp(int(position[1]), 0, floor.shape[1] - 1)
    )


@wp.func
def _get_cell_centre(floor: FloorMap, i: int, j: int) -> wp.vec2:
    return floor.origin + wp.vec2(float(i) + 0.5, float(j) + 0.5) * SPACING_M


@wp.func
def _get_cell(floor: FloorMap, i: int, j: int) -> int:
    return int(floor.cells[i * floor.shape[1] + j])


@wp.func
def _set_cells(floor: FloorMap, i: int, j: int, count: int, state: int) -> None:
    """Set `count` consecutive cells from (i, j)."""
    index = i * floor.shape[1] + j
    end = index + count
    while index < end:  # unlike a `for` loop, this is vectorised
        floor.cells[index] = wp.uint8(state)
        index += 1


@wp.func
def get_floor_state(floor: FloorMap, point: wp.vec2) -> int:
    """Return UNREACHABLE, BLOCKED or WALKABLE."""
    cell = _locate_cell(floor, point)
    return _get_cell(floor, cell[0], cell[1])


@wp.func
def can_walk_near(floor: FloorMap, body: Body, distance_m: float) -> bool:
    """Whether a walkable cell lies within `distance_m` of the body's footprint."""
    centre = get_floor_position(body)
    extent = wp.vec2(body.half_x + body.half_y + distance_m)
    low = _locate_cell(floor, centre - extent)
    high = _locate_cell(floor, centre + extent)
    for i in range(low[0], high[0] + 1):
        for j in range(low[1], high[1] + 1):
            is_walkable = _get_cell(floor, i, j) == WALKABLE
            if is_walkable and compute_footprint_distance(body, _get_cell_centre(floor, i, j)) <= distance_m:
                return True
    return get_floor_state(floor, centre) == WALKABLE


@wp.func
def _create_empty_map(obstacles: Obstacles, cells: wp.array[wp.uint8]) -> FloorMap:
    low = wp.vec2(0.0)
    high = wp.vec2(FLOOR_M)
    if not obstacles.walls[0].present:  # no outer walls
        for slot in range(obstacles.bodies.shape[0]):
            centre = get_floor_position(obstacles.bodies[slot])
            if obstacles.barriers[slot] and wp.max(wp.abs(centre)) < MAX_COORDINATE_M:
                low = wp.min(low, centre)
                high = wp.max(high, centre)
        low -= wp.vec2(MARGIN_M)
        high += wp.vec2(MARGIN_M)
    size = (high - low) / SPACING_M
    floor = FloorMap(cells, low, wp.vec2i(int(wp.rint(size[0])), int(wp.rint(size[1]))))
    _set_cells(floor, 0, 0, floor.shape[0] * floor.shape[1], UNREACHABLE)
    return floor


@wp.func
def _block_footprint(floor: FloorMap, body: Body) -> None:
    cos = wp.abs(body.cos)
    sin = wp.abs(body.sin)
    extent = wp.vec2(cos * body.half_x + sin * body.half_y, sin * body.half_x + cos * body.half_y)
    low = _locate_cell(floor, get_floor_position(body) - extent - wp.vec2(CLEARANCE_M))
    high = _locate_cell(floor, get_floor_position(body) + extent + wp.vec2(CLEARANCE_M))
    for i in range(low[0], high[0] + 1):
        for j in range(low[1], high[1] + 1):
            if compute_footprint_distance(body, _get_cell_centre(floor, i, j) + wp.vec2(TIE_BREAK_M)) < CLEARANCE_M:
                _set_cells(floor, i, j, 1, BLOCKED)


@wp.func
def _fill_span(floor: FloorMap, i: int, j: int) -> wp.vec3i:
    """Mark the run of unreachable cells around (i, j) as walkable. Returns (i, its first j, its last j)."""
    first = int(j)
    last = int(j)
    while first > 0 and _get_cell(floor, i, first - 1) == UNREACHABLE:
        first -= 1
    while last < floor.shape[1] - 1 and _get_cell(floor, i, last + 1) == UNREACHABLE:
        last += 1
    _set_cells(floor, i, first, last + 1 - first, WALKABLE)
    return wp.vec3i(i, first, last)


@wp.func
def _flood_fill(floor: FloorMap, start: wp.vec2i, stack: wp.array[wp.vec3i]) -> None:
    """Scanline fill from `start` and its four neighbours: a seeker's own cell may be within a barrier's clearance."""
    stack[0] = wp.vec3i(start[0], start[1], start[1])
    stack_size = int(1)
    for start_j in range(wp.max(start[1] - 1, 0), wp.min(start[1] + 2, floor.shape[1])):
        if _get_cell(floor, start[0], start_j) == UNREACHABLE:
            stack[stack_size] = _fill_span(floor, start[0], start_j)
            stack_size += 1
    while stack_size > 0:
        stack_size -= 1
        span = stack[stack_size]
        for i in range(span[0] - 1, span[0] + 2, 2):
            if i >= 0 and i < floor.shape[0]:
                j = span[1]
                while j <= span[2]:
                    if _get_cell(floor, i, j) == UNREACHABLE:
                        stack[stack_size] = _fill_span(floor, i, j)
                        j = stack[stack_size][2]
                        stack_size += 1
                    j += 1


@wp.func
def map_floor(obstacles: Obstacles, storage: FloorStorage) -> FloorMap:
    """Return the map of `obstacles`. It is valid until `storage` is used again."""
    floor = _create_empty_map(obstacles, storage.cells)
    for slot in range(obstacles.walls.shape[0]):
        if obstacles.walls[slot].present:
            _block_footprint(floor, convert_to_body(obstacles.walls[slot]))
    for slot in range(obstacles.bodies.shape[0]):
        if obstacles.barriers[slot]:
            _block_footprint(floor, obstacles.bodies[slot])
    for slot in range(obstacles.bodies.shape[0]):
        body = obstacles.bodies[slot]
        if body.present and body.team == SEEKERS:
            _flood_fill(floor, _locate_cell(floor, get_floor_position(body)), storage.stack)
    return floor
