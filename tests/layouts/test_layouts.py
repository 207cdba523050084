import subprocess
import sys

import numpy as np
import pytest

from hideseek.config.game import Game
from hideseek.config.jobs import BankJob
from hideseek.core.errors import InputError
from hideseek.layouts.banks import Bank
from hideseek.layouts.records import Layouts
from hideseek.layouts.samplers import ProceduralLayoutSampler, StoredLayoutSampler
from hideseek.layouts.validation import detect_overlaps, detect_unreachable_rooms


def generate_bank(name, split="train", size=2000, seed=0, **overrides):
    return Bank.generate(BankJob(arena=Game(name=name, **overrides).arena, split=split, size=size, seed=seed))


def make_wall(low_x, high_x, low_y, high_y):
    return ((low_x + high_x) / 2, (low_y + high_y) / 2, (high_x - low_x) / 2, (high_y - low_y) / 2, 0.5, True)


def is_in_room(starts):
    return (starts["x"] > 3.15) & (starts["y"] < 3.05)


def compute_door_widths(layouts):
    """Return the gap in each of the quadrant room's two walls, whose full lengths are 2.9 and 2.7."""
    inner_walls = layouts.walls[:, 4:]
    lengths = 2 * np.maximum(inner_walls["half_x"], inner_walls["half_y"]) * inner_walls["present"]
    return (np.array([2.9, 2.7]) - lengths.reshape(-1, 2, 2).sum(axis=2)).round(6)


def assert_layouts_equal(actual, expected):
    for field in ("walls", "starts", "markers"):
        assert getattr(actual, field).dtype == getattr(expected, field).dtype
        assert np.array_equal(getattr(actual, field), getattr(expected, field))


@pytest.mark.parametrize("doors", [1, 2])
def test_quadrant_room_has_configured_door_count(doors):
    widths = compute_door_widths(ProceduralLayoutSampler(Game(doors=doors).arena, 0).take(0, 200))
    assert set((widths > 0).sum(axis=1)) == {doors} and (widths > 0).any(axis=0).all()
    with pytest.raises(ValueError, match="only for the quadrant"):
        Game(name="full", doors=doors)


def test_quadrant_layout_distribution():
    layouts = generate_bank("quadrant").layouts
    starts = layouts.starts
    assert starts["present"].all() and layouts.walls["present"][:, :4].all()
    assert is_in_room(starts[:, 4:6]).all() and not is_in_room(starts[:, 2:4]).any()
    assert 0.15 < is_in_room(starts[:, :2]).mean() < 0.3 and 0.05 < is_in_room(starts[:, 6]).mean() < 0.3
    outer_walls = layouts.walls[0, :4]
    assert outer_walls["x"][0] + outer_walls["half_x"][0] == pytest.approx(0.15)
    assert outer_walls["y"][3] - outer_walls["half_y"][3] == pytest.approx(5.85)

    widths = compute_door_widths(layouts)
    assert set(widths.ravel()) == {0.0, 0.6, 0.7}
    assert set((widths > 0).sum(axis=1)) == {1, 2}
    assert (widths > 0).sum(axis=1).mean() == pytest.approx(1.49, abs=0.04)
    assert (widths[widths > 0] == 0.6).mean() == pytest.approx(13 / 61, abs=0.1)


def test_full_layout_distribution():
    layouts = generate_bank("full").layouts
    hiders, seekers, boxes, ramps = np.split(layouts.starts, [3, 6, 15], axis=1)
    for team in (hiders, seekers):
        assert np.bincount(team["present"].sum(axis=1)) / 2000 == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.04)
    assert set(boxes["present"].sum(axis=1)) == set(range(3, 10)) and ramps["present"].all()
    sizes = set(zip(boxes["half_x"][boxes["present"]], boxes["half_y"][boxes["present"]], strict=True))
    assert sizes == {(0.25, 0.25), (0.825, 0.075), (0.075, 0.825)}
    assert (np.maximum(boxes["half_x"], boxes["half_y"]) > 0.8).sum(axis=1).min() == 3
    assert layouts.walls["present"][:, 0].mean() == pytest.approx(0.5, abs=0.04)
    inner_wall_counts = layouts.walls["present"][:, 4:].reshape(-1, 3, 2).any(axis=2).sum(axis=1)
    assert np.bincount(inner_wall_counts) / 2000 == pytest.approx([0.25] * 4, abs=0.04)


def test_validation_detects_injected_defects():
    layouts = generate_bank("quadrant", size=5).layouts
    starts = layouts.starts
    starts["x"][1, 0], starts["y"][1, 0] = starts["x"][1, 4] + 0.39, starts["y"][1, 4]
    starts["x"][2, 6] = 0.39
    assert detect_overlaps(layouts).tolist() == [False, True, True, False, False]

    for index, door_width in ((3, 0.25), (4, 0.4)):  # an agent's diameter is 0.3
        layouts.walls[index, 4:6] = [make_wall(3.05, 3.15, 0.15, 1), make_wall(3.05, 3.15, 1 + door_width, 3.05)]
        layouts.walls[index, 6:] = make_wall(3.15, 5.85, 3.05, 3.15)
    assert detect_unreachable_rooms(layouts).tolist() == [False, False, False, True, False]


def test_banks_are_deterministic_disjoint_and_prefixes_of_larger_banks():
    train_layouts = generate_bank("quadrant", size=600).layouts
    assert_layouts_equal(generate_bank("quadrant", size=300).layouts, train_layouts[:300])
    for split, seed in (("validation", 0), ("test", 0), ("train", 1)):
        other_layouts = generate_bank("quadrant", split, 600, seed).layouts
        assert not np.isin(other_layouts.starts["x"], train_layouts.starts["x"]).any()


@pytest.mark.parametrize("food", [0, 5])
def test_bank_file_round_trip(tmp_path, food):
    bank = generate_bank("full", size=40, food=food)
    bank.save(tmp_path / "bank.safetensors")
    loaded = Bank.load(tmp_path / "bank.safetensors")
    assert loaded.settings == bank.settings
    assert_layouts_equal(loaded.layouts, bank.layouts)
    assert ("marks/x" in bank.layouts.to_arrays()) == bool(food)


@pytest.mark.parametrize(("first", "count"), [(250, 300), (256, 1), (255, 1), (256, 0)])
def test_procedural_sequence_is_independent_of_batching(first, count):
    sampler = ProceduralLayoutSampler(Game(food=2).arena, 3)
    expected = sampler.take(0, 700)[first : first + count]
    assert_layouts_equal(sampler.take(first, count), expected)
    assert sampler.period is None


@pytest.mark.parametrize("food", [0, 2])
def test_stored_sampler_repeats_one_permutation(food):
    layouts = ProceduralLayoutSampler(Game(food=food).arena, 3).take(0, 10)
    indices = np.arange(7, 32) % 10
    assert_layouts_equal(StoredLayoutSampler(layouts).take(7, 25), layouts[indices])
    sampler = StoredLayoutSampler(layouts, np.random.default_rng(0))
    assert sampler.period == 10
    assert_layouts_equal(sampler.take(7, 25), layouts[np.random.default_rng(0).permutation(10)[indices]])


def test_take_returns_a_copy():
    procedural = ProceduralLayoutSampler(Game().arena, 0)
    for sampler in (procedural, StoredLayoutSampler(procedural.take(0, 4))):
        sampler.take(0, 1).starts["present"] = False
        assert sampler.take(0, 1).starts["present"].all()


def test_concatenate_accepts_strided_batches():
    layouts = ProceduralLayoutSampler(Game().arena, 0).take(0, 4)
    assert_layouts_equal(Layouts.concatenate([layouts[::2], layouts[1::2]]), layouts[[0, 2, 1, 3]])


def test_constructor_raises_if_bodies_do_not_fit():
    with pytest.raises(InputError, match="16 boxes"):
        ProceduralLayoutSampler(Game(boxes=16).arena, 0)


def test_loading_a_bank_imports_neither_numba_nor_scipy(tmp_path):
    path = tmp_path / "bank.safetensors"
    generate_bank("quadrant", size=4).save(path)
    script = """
import pathlib, sys
from hideseek.layouts import banks, counting_room, dimensions, records, samplers
samplers.StoredLayoutSampler(banks.Bank.load(pathlib.Path(sys.argv[1])).layouts).take(0, 8)
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
