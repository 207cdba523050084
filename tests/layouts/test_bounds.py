"""Placement bounds. Each assertion on an extent checks both that no body exceeds it and that some body reaches it."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from hideseek.config.game import Game
from hideseek.config.jobs import BankJob
from hideseek.config.transfer import build_test_config
from hideseek.core.errors import InputError
from hideseek.layouts.banks import Bank
from hideseek.layouts.dimensions import CELL_M
from hideseek.layouts.samplers import ProceduralLayoutSampler

RELEASED_BANK_PATH = Path(__file__).parents[1] / "formats" / "1" / "bank.safetensors"
FLOOR_EXTENT = (1, 28, 1, 28)


def sample_layouts(config):
    return ProceduralLayoutSampler(config.arena, 0).take(0, 4096)


def compute_first_cells(starts, axis):
    return np.floor((starts[axis] - starts[f"half_{axis}"]) / CELL_M).astype(int)


def compute_end_cells(starts, axis):
    return np.ceil((starts[axis] + starts[f"half_{axis}"]) / CELL_M).astype(int)


def compute_extent(starts):
    """Return the cells (left, right, bottom, top) that the present bodies cover. `right` and `top` are exclusive."""
    starts = starts[starts["present"]]
    return tuple(
        cell
        for axis in "xy"
        for cell in (compute_first_cells(starts, axis).min(), compute_end_cells(starts, axis).max())
    )


def compute_cell_offsets(starts, axis):
    """Return the set of offsets of the other slots' first cells from that of slot 0."""
    cells = compute_first_cells(starts, axis)
    return set((cells[:, 1:] - cells[:, :1])[starts["present"][:, 1:]])


def test_quadrant_body_bounds():
    hiders, seekers, boxes, ramps = np.split(sample_layouts(Game()).starts, [2, 4, 6], axis=1)
    assert compute_extent(hiders) == compute_extent(ramps) == FLOOR_EXTENT
    assert compute_extent(boxes) == (16, 28, 1, 13)  # column 15 is the wall, and a cube is wider than its door
    is_left, is_low = seekers["x"] < 3, seekers["y"] < 3
    assert compute_extent(seekers[is_left & is_low]) == (1, 13, 1, 13)
    assert compute_extent(seekers[is_left & ~is_low]) == (1, 13, 15, 28)
    assert compute_extent(seekers[~is_left]) == (15, 28, 15, 28)


def test_full_body_bounds():
    layouts = sample_layouts(Game(name="full"))
    hiders, seekers, boxes, ramps = np.split(layouts.starts, [3, 6, 15], axis=1)
    assert compute_extent(ramps) == FLOOR_EXTENT
    for half_x in (0.075, 0.25, 0.825):
        assert compute_extent(boxes[boxes["half_x"] == half_x]) == FLOOR_EXTENT
    has_outer_walls = layouts.walls["present"][:, 0]
    for team in (hiders, seekers):
        assert compute_extent(team[:, 0]) == FLOOR_EXTENT
        assert compute_cell_offsets(team, "x") == compute_cell_offsets(team, "y") == set(range(-3, 3))
        assert compute_extent(team[has_outer_walls, 1:]) == (1, 29, 1, 29)
        assert compute_extent(team[~has_outer_walls, 1:]) == (1, 30, 1, 30)


@pytest.mark.parametrize(("name", "expected"), [("quadrant", (15, 28, 1, 13)), ("full", (11, 17, 11, 17))])
def test_food_bounds(name, expected):
    pellets = sample_layouts(Game(name=name, food=5)).markers
    assert compute_extent(pellets[:, 0]) == expected
    assert compute_cell_offsets(pellets, "x") == compute_cell_offsets(pellets, "y") == set(range(-2, 2))


def test_site_bounds():
    layouts = sample_layouts(build_test_config("blueprint", "fast"))
    assert compute_extent(layouts.markers) == (2, 26, 2, 26)
    assert compute_extent(layouts.starts) == FLOOR_EXTENT


def test_pillar_bounds():
    pillars = sample_layouts(build_test_config("shelter_construction", "fast")).walls[:, 4]
    pillars["half_y"] = pillars["half_x"]
    assert compute_extent(pillars) == (3, 25, 3, 25)


def test_closed_room_ramp_bounds():
    layouts = sample_layouts(build_test_config("sequential_lock", "fast"))
    assert compute_extent(layouts.starts[:, -3:]) == FLOOR_EXTENT
    layouts = layouts[layouts.walls["half_x"][:, 4] > 1]  # the wall that spans the floor is along x
    ramps, wall_cells = layouts.starts[:, -3:], compute_first_cells(layouts.walls[:, 4:5], "y")
    is_below = ramps["y"] < layouts.walls["y"][:, 4:5]
    assert (compute_end_cells(ramps, "y") - wall_cells)[is_below].max() == -2
    assert (compute_first_cells(ramps, "y") - wall_cells)[~is_below].min() == 1


def test_version_1_reproduces_released_bank():
    released = Bank.load(RELEASED_BANK_PATH)
    assert released.settings.layouts_version == 1
    layouts = Bank.generate(released.settings).layouts
    assert np.array_equal(layouts.walls, released.layouts.walls)
    assert np.array_equal(layouts.starts, released.layouts.starts)


@pytest.mark.parametrize(("name", "expected"), [("quadrant", "cabf5816f5ddddda"), ("full", "5359701d405ef093")])
def test_version_1_matches_released_digest(name, expected):
    job = BankJob(arena=Game(name=name, food=5).arena, split="train", size=600, seed=0, layouts_version=1)
    arrays = Bank.generate(job).layouts.to_arrays()
    assert hashlib.sha256(b"".join(arrays[key].tobytes() for key in sorted(arrays))).hexdigest()[:16] == expected


def test_reseeding_keeps_version():
    actual = ProceduralLayoutSampler(Game().arena, 0, version=1).with_seed(1).take(0, 8)
    assert np.array_equal(actual.starts, ProceduralLayoutSampler(Game().arena, 1, version=1).take(0, 8).starts)


def test_unknown_version_raises():
    with pytest.raises(InputError, match=r"layouts_version must be one of \[1, 2\], got 3"):
        ProceduralLayoutSampler(Game().arena, 0, version=3)
