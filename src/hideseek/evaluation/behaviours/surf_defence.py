"""Surf defence, in one frame of ramp defence: hiders have also secured the boxes that seekers could ride."""

import warp as wp

from hideseek.evaluation.behaviours.floor import FloorMap, can_walk_near
from hideseek.evaluation.behaviours.queries import Obstacles
from hideseek.evaluation.behaviours.shelter import HypotheticalStorage, would_hiders_be_hidden
from hideseek.layouts.dimensions import AGENT_RADIUS_M, REACH_M
from hideseek.layouts.records import BOX, RAMP


@wp.func
def are_boxes_denied(floor: FloorMap, obstacles: Obstacles, hypothetical: HypotheticalStorage) -> bool:
    """Whether every box that seekers can reach is secured, including one that the shelter does not need."""
    slot_count = obstacles.bodies.shape[0]
    has_ramp = bool(False)  # surfing starts by climbing one
    for slot in range(slot_count):
        body = obstacles.bodies[slot]
        is_free_box = body.kind == BOX and body.present and not obstacles.barriers[slot]
        if is_free_box and can_walk_near(floor, body, AGENT_RADIUS_M):
            return False
        if body.kind == RAMP and body.present and can_walk_near(floor, body, REACH_M):
            has_ramp = True
    for slot in range(slot_count):
        box = obstacles.bodies[slot]
        if has_ramp and box.kind == BOX and obstacles.barriers[slot] and can_walk_near(floor, box, REACH_M):
            for other in range(slot_count):
                hypothetical.barriers[other] = obstacles.barriers[other] and other != slot
            if would_hiders_be_hidden(obstacles, hypothetical):
                return True
    return False
