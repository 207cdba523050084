import numpy as np
import pandas as pd
import pytest

from hideseek.evaluation.gains import gains, mean_interval


def test_gains_are_paired_by_world_and_skip_unstable_episodes():
    luck = np.array([-30.0, 0.0, 30.0, 5.0])
    bonus = {"untrained": 0, "trained": 1}
    matches = pd.concat(
        pd.DataFrame(
            {"hiders": h, "seekers": s, "world": range(4), "hiders_return": luck + 5 * bonus[h] - 2 * bonus[s]}
        )
        for h in bonus
        for s in bonus
    ).reset_index(drop=True)
    matches.loc[3, "hiders_return"] = np.nan
    matches["seekers_return"] = -matches["hiders_return"]
    table = gains(matches)
    assert table["worlds"].tolist() == [3, 4, 3, 4]
    for column in ("gain", "gain_low", "gain_high"):
        assert table[column].tolist() == [5, 5, 2, 2]
    assert table["untrained_return"].tolist() == [0, -0.75, 0, -6.25]


def test_the_interval_matches_the_normal_approximation():
    values = np.random.default_rng(0).normal(3, 2, 1600)
    half_width = 1.96 * values.std() / 40
    assert mean_interval(values) == pytest.approx((values.mean() - half_width, values.mean() + half_width), abs=0.01)
