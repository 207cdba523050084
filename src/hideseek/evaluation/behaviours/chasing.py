"""Chasing: a seeker's own movement brings it closer to the hiders that it sees."""

import warp as wp

from hideseek.evaluation.behaviours.queries import Recording, compute_planar_distance
from hideseek.layouts.records import HIDERS

MIN_APPROACH_M = 2.0


@wp.func
def shows_chasing(recording: Recording, seeker_slot: int) -> bool:
    """Whether the seeker's net movement towards the nearest visible hider is at least MIN_APPROACH_M."""
    total_approach_m = float(0.0)
    for frame in range(recording.preparation_steps, recording.bodies.shape[0] - 1):
        nearest_m = float(wp.inf)
        approach_m = float(0.0)
        for slot in range(recording.visible.shape[1]):
            hider = recording.bodies[frame, slot]
            if hider.team == HIDERS and recording.visible[frame, seeker_slot, slot]:
                distance_m = compute_planar_distance(hider, recording.bodies[frame, seeker_slot])
                if distance_m < nearest_m:
                    nearest_m = distance_m
                    approach_m = distance_m - compute_planar_distance(hider, recording.bodies[frame + 1, seeker_slot])
        total_approach_m += approach_m
    return total_approach_m >= MIN_APPROACH_M
