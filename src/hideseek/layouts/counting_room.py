"""The layout of the counting test: an agent faces a window, behind which a column of boxes slides left or right."""

import numpy as np

from hideseek.layouts.dimensions import FLOOR_M
from hideseek.layouts.records import Layouts

MIDDLE_M = FLOOR_M / 2
COUNTING_WALLS = ((0.15, 4.0, MIDDLE_M - 0.35, 4.0), (MIDDLE_M + 0.35, 4.0, 5.85, 4.0))
AGENT_Y_RANGE_M = (5.5, 5.65)
NEAREST_BOX_Y_M = 3.55
BOX_SPACING_M = 0.6
JITTER_M = 0.1
OUT_OF_SIGHT_M = 2.0  # the x distance from MIDDLE_M at which the walls occlude even the furthest box


def arrange_counting_bodies(layouts: Layouts, rng: np.random.Generator) -> None:
    """Overwrite the positions in `layouts` with one column of bodies. Marker i is the destination of box i."""
    starts, markers = layouts.starts, layouts.markers
    starts["x"] = MIDDLE_M + rng.uniform(-JITTER_M, JITTER_M, starts.shape)
    starts["y"][:, 0] = rng.uniform(*AGENT_Y_RANGE_M, len(starts))
    starts["y"][:, 1:] = NEAREST_BOX_Y_M - BOX_SPACING_M * np.arange(markers.shape[1])
    markers[:] = starts[:, 1:]
    markers["x"] = MIDDLE_M + rng.choice([-OUT_OF_SIGHT_M, OUT_OF_SIGHT_M], markers.shape)
