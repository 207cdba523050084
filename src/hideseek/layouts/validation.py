"""Geometric checks of layouts, independent of the placement grid."""

import numpy as np
from scipy import ndimage

from hideseek.core.arrays import Array
from hideseek.layouts.dimensions import AGENT_RADIUS_M, CELL_M, FLOOR_M, OUTER_WALLS
from hideseek.layouts.records import Layouts

OVERLAP_TOLERANCE_M = 1e-9
PROBE_SPACING_M = 0.05


def detect_overlaps(layouts: Layouts) -> Array:
    """Return a mask of the layouts in which a body's bounding box intersects that of another body or a wall."""
    overlap_mask = np.zeros(len(layouts), bool)
    for slot in range(layouts.starts.shape[1]):
        body = layouts.starts[:, slot, None]
        for obstacles in (layouts.starts[:, :slot], layouts.walls):
            intersects = body["present"] & obstacles["present"]
            for axis in "xy":
                min_distance = body[f"half_{axis}"] + obstacles[f"half_{axis}"] - OVERLAP_TOLERANCE_M
                intersects &= abs(body[axis] - obstacles[axis]) < min_distance
            overlap_mask |= intersects.any(axis=1)
    return overlap_mask


def detect_unreachable_rooms(layouts: Layouts) -> Array:
    """Return a mask of the layouts whose inner walls disconnect the floor for an agent. Objects are ignored."""
    margin = CELL_M + AGENT_RADIUS_M
    probes = np.arange(margin + PROBE_SPACING_M / 2, FLOOR_M - margin, PROBE_SPACING_M)
    walls = layouts.walls[:, OUTER_WALLS:]
    # The probe indices (left, right, bottom, top) of each wall, dilated by the agent's radius.
    edges = [
        np.searchsorted(probes, walls[axis] + sign * (walls[f"half_{axis}"] + AGENT_RADIUS_M)) * walls["present"]
        for axis in "xy"
        for sign in (-1, 1)
    ]
    unique_plans, plan_indices = np.unique(np.stack(edges, axis=-1), axis=0, return_inverse=True)
    disconnected_mask = np.empty(len(unique_plans), bool)
    for index, plan in enumerate(unique_plans):
        free_mask = np.ones((len(probes), len(probes)), bool)
        for left, right, bottom, top in plan:
            free_mask[left:right, bottom:top] = False
        disconnected_mask[index] = ndimage.label(free_mask)[1] != 1
    return disconnected_mask[plan_indices.ravel()]
