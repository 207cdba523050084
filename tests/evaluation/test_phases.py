"""Onsets, change points and names, on generated series whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from hideseek.evaluation.medians import median_phases
from hideseek.evaluation.phases import LEAST_SHIFTS, change_points, find_segments, onset, phase_table
from hideseek.evaluation.ratings import hider_wins, rate
from hideseek.evaluation.strategies import STRATEGIES


def run_of(*stages, seed=0):
    """A behaviours table from (evaluations, levels) stages, with the sampling noise of 512 episodes."""
    rng = np.random.default_rng(seed)
    base = dict.fromkeys(LEAST_SHIFTS, 0.0) | {"chasing": 0.1, "box_move_m": 0.3}
    table = pd.DataFrame([base | levels for count, levels in stages for _ in range(count)])
    for name in table:
        table[name] = rng.binomial(512, table[name]) / 512 if name in STRATEGIES else rng.normal(table[name], 0.03)
    return table.assign(env_steps=np.arange(len(table)) * 1000, minutes=np.arange(len(table)) / 2)


def timeline(table):
    return list(find_segments(table)[["phase", "first_steps"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("rates", "first"),
    [
        ([0.1, 0.35, 0.35, 0.35], 1),
        ([0.1, 0.34, 0.34, 0.34], None),
        ([0.1, 0.9, 0.9, 0.2, 0.4, 0.4, 0.4, 0.0], 4),
        ([0.1, 0.1, 0.9, 0.9], None),
        ([0.9, 1.0, 1.0, 1.0], None),
    ],
)
def test_the_onset_rule(rates, first):
    assert onset(np.array(rates)) == first


def test_the_papers_order():
    shelter = {"shelter": 0.8, "preparation_box_move_m": 1.5}
    stages = [(4, {}), (6, {"chasing": 0.6}), (9, shelter), (7, shelter | {"ramp_use": 0.5})]
    table = run_of(*stages, (8, shelter | {"ramp_defence": 0.6}))
    expected = [("none", 0), ("chasing", 4000), ("shelter", 10_000), ("ramp_use", 19_000), ("ramp_defence", 26_000)]
    assert timeline(table) == expected

    phases = phase_table(table, find_segments(table)).set_index("phase")
    assert phases["onset_steps"].dropna().to_dict() == dict(expected[1:])
    assert (phases.loc["shelter", "onset_minutes"], phases.loc["box_surfing", "budget_steps"]) == (5, 33_000)


def test_phases_may_recur_and_come_in_any_order():
    ramp, shelter = {"ramp_use": 0.6}, {"shelter": 0.6}
    table = run_of((3, {}), (6, ramp), (6, shelter), (6, ramp), (6, ramp | shelter), (6, ramp), (6, {}))
    assert [name for name, _ in timeline(table)] == ["none", *["ramp_use", "shelter"] * 2, "ramp_use", "none"]


def test_a_shift_that_matches_no_strategy_is_unnamed():
    table = run_of((5, {}), (8, {"shelter": 0.7}), (8, {"shelter": 0.7, "ramp_move_m": 2.0}))
    assert timeline(table) == [("none", 0), ("shelter", 5000), ("unnamed", 13_000)]
    assert phase_table(table, find_segments(table)).set_index("phase").loc["unnamed", "onset_steps"] == 13_000
    assert find_segments(table)["ramp_move_m"].iloc[-1] == pytest.approx(2, abs=0.05)


def test_a_dip_in_chasing_does_not_explain_a_shift_in_object_use():
    table = run_of((1, {}), (8, {"chasing": 0.8}), (8, {"chasing": 0.66, "box_move_m": 2.5}))
    assert timeline(table) == [("none", 0), ("chasing", 1000), ("unnamed", 9000)]


@pytest.mark.parametrize(("then", "name"), [({"shelter": 0.9, "ramp_move_m": 2.0}, "shelter"), ({}, "none")])
def test_an_unnamed_phase_ends(then, name):
    table = run_of((6, {}), (8, {"shelter": 0.4}), (8, {"shelter": 0.4, "ramp_move_m": 2.0}), (8, then))
    assert timeline(table)[2:] == [("unnamed", 14_000), (name, 22_000)]


def test_a_short_run_that_is_all_trend_agrees_with_its_onsets():
    shelter, chasing = [0, 0, 0, 0, 0.05, 0.2, 0.5, 0.6, 0.7], [0.1, 0.1, 0.6, 0.6, 0.45, 0.2, 0.05, 0.05, 0.05]
    table = run_of(
        *[(1, {"shelter": s, "chasing": c, "box_move_m": 2 * s}) for s, c in zip(shelter, chasing, strict=True)]
    )
    assert timeline(table) == [("none", 0), ("chasing", 2000), ("shelter", 6000)]


def test_an_unnamed_phase_starts_where_its_shift_shows():
    table = run_of(*[(1, {"box_move_m": metres}) for metres in (0.3, 0.4, 1.1, 1.2, 1.3)])
    assert timeline(table) == [("none", 0), ("unnamed", 2000)]


def test_a_strategy_too_brief_for_an_onset_still_has_its_segment():
    table = run_of((2, {}), (2, {"chasing": 0.5}), (3, {}))
    assert timeline(table) == [("none", 0), ("chasing", 2000), ("none", 4000)]
    assert phase_table(table, find_segments(table))["onset_steps"].isna().all()


def test_a_strategy_that_grows_slowly_is_one_phase():
    table = run_of(*[(1, {"shelter": share, "box_move_m": 2 * share}) for share in np.linspace(0, 0.9, 40)])
    assert [name for name, _ in timeline(table)] == ["none", "shelter"]


def test_change_points_are_found_where_they_were_put():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        series = rng.normal(size=(60, 8))
        series[17:, 1] += 6
        series[41:, 4:6] -= 4
        assert change_points(series, np.zeros(8)) == pytest.approx([17, 41], abs=1)


@pytest.mark.parametrize("length", [8, 20, 100])
@pytest.mark.parametrize("memory", [0.0, 0.3])
def test_at_most_one_stationary_series_in_twenty_has_a_change_point(length, memory):
    """With no floor on the noise, which in real runs removes many more."""
    rng = np.random.default_rng(0)
    series = rng.normal(size=(400, length, 14))
    for at in range(1, length):
        series[:, at] += memory * series[:, at - 1]
    assert np.mean([bool(change_points(each, np.zeros(14))) for each in series]) <= 0.05


def test_a_median_counts_the_seeds_that_never_got_there():
    def median(*onsets):
        rows = {"run": "a", "phase": "shelter", "seed": range(3), "onset_steps": onsets, "onset_minutes": onsets}
        return median_phases(pd.DataFrame(rows | {"peak_rate": 0.5, "budget_steps": 99})).iloc[0]

    assert (median(10, None, 30)["onset_steps"], median(10, None, 30)["reached"]) == (30, 2)
    assert np.isnan(median(10, None, None)["onset_steps"])


def test_ratings_recover_known_skills():
    hiders, seekers = {0: 0, 1: 200, 2: 150}, {0: 100, 1: 100, 2: 500}
    matches = [
        {"hiders_steps": h, "seekers_steps": s, "episodes": 10**5}
        | {"hider_win_rate": 1 / (1 + 10 ** ((seekers[s] - hiders[h]) / 400))}
        for h in hiders
        for s in seekers
    ]
    assert rate(pd.DataFrame(matches))["rating"].tolist() == pytest.approx([0, 200, 150, 0, 0, 400], abs=0.5)


def test_hiders_win_by_being_seen_less_than_half_the_time():
    episodes = pd.DataFrame({"seen_share": [0, 0.4, 0.5, 1, np.nan], "hiders_return": [4, 1, 0, -4, np.nan]})
    assert hider_wins(episodes) == {"episodes": 4, "hider_win_rate": 0.625, "hiders_return": 0.25}
