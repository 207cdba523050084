"""The placement bounds of each layouts version, in grid cells.

Version 2 has the bounds of OpenAI's environments. Version 1 is kept so that the bank of an existing checkpoint can be
regenerated bit for bit.
"""

import math
from typing import NamedTuple

from hideseek.core.errors import InputError
from hideseek.layouts.dimensions import AGENT_RADIUS_M

# The cells that a body may cover, as (left, right, bottom, top). `right` and `top` are exclusive.
Area = tuple[int, int, int, int]


class PlacementBounds(NamedTuple):
    """Where each kind of body may start. Every pair of cell indices is a half-open interval."""

    floor: Area  # every body that has no other area
    quadrant_room: Area  # the quadrant game's boxes and first pellet
    seeker_quarters: tuple[Area, Area, Area]  # the quadrant game's seekers
    first_pellet: Area  # in the full game
    sites: Area
    pillar: tuple[int, int]  # on both axes
    closed_room_gap: int  # cells excluded before an inner wall at a closed room's right or top
    teammate_anchor_m: float  # subtracted from the first teammate's centre to find the anchor cell
    teammate_offsets: tuple[int, int]  # from the anchor cell, on both axes
    teammate_limits: tuple[int, int]  # to which the offset interval is clipped
    teammate_distance_m: float  # the maximum distance from the first teammate


_BOUNDS_BY_VERSION = {
    1: PlacementBounds(
        floor=(1, 29, 1, 29),
        quadrant_room=(16, 29, 1, 15),
        seeker_quarters=((1, 15, 1, 15), (1, 15, 15, 29), (15, 29, 15, 29)),
        first_pellet=(11, 19, 11, 19),
        sites=(2, 28, 2, 28),
        pillar=(5, 25),
        closed_room_gap=0,
        teammate_anchor_m=0.0,
        teammate_offsets=(-4, 5),
        teammate_limits=(1, 29),
        teammate_distance_m=0.5,
    ),
    2: PlacementBounds(
        floor=(1, 28, 1, 28),
        quadrant_room=(15, 28, 1, 13),
        seeker_quarters=((1, 13, 1, 13), (1, 13, 15, 28), (15, 28, 15, 28)),
        first_pellet=(11, 17, 11, 17),
        sites=(2, 26, 2, 26),
        pillar=(3, 25),
        closed_room_gap=2,
        teammate_anchor_m=AGENT_RADIUS_M,
        teammate_offsets=(-3, 4),
        teammate_limits=(1, 30),
        teammate_distance_m=math.inf,
    ),
}


def get_bounds(version: int) -> PlacementBounds:
    """Return the bounds of layouts version `version`. Raise an InputError if it is unknown."""
    if version not in _BOUNDS_BY_VERSION:
        raise InputError(f"layouts_version must be one of {list(_BOUNDS_BY_VERSION)}, got {version!r}")
    return _BOUNDS_BY_VERSION[version]
