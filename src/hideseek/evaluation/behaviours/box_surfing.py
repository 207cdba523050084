"""Box surfing: a seeker rides on top of a box that it holds."""

import warp as wp

from hideseek.evaluation.behaviours.queries import (
    Recording,
    compute_footprint_distance,
    compute_planar_distance,
    get_floor_position,
)
from hideseek.layouts.dimensions import INNER_WALL_HEIGHT_M
from hideseek.layouts.records import BOX, NO_INDEX

MIN_RIDE_M = 0.5
MAX_OVERHANG_M = 0.1  # an agent whose centre overhangs a box by this much still rests on it


@wp.func
def shows_box_surfing(recording: Recording, seeker_slot: int) -> bool:
    """Whether boxes moved at least MIN_RIDE_M in total while the seeker held them from on top."""
    ride_m = float(0.0)
    for frame in range(recording.preparation_steps + 1, recording.bodies.shape[0]):
        seeker = recording.bodies[frame, seeker_slot]
        if seeker.holding != NO_INDEX and seeker.z > INNER_WALL_HEIGHT_M:
            box = recording.bodies[frame, seeker.holding]
            if box.kind == BOX and compute_footprint_distance(box, get_floor_position(seeker)) < MAX_OVERHANG_M:
                ride_m += compute_planar_distance(box, recording.bodies[frame - 1, seeker.holding])
    return ride_m >= MIN_RIDE_M
