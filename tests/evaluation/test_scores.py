import numpy as np
import pandas as pd
import pytest

from hideseek.evaluation.scores import compare, find_changes, learning_curve


def test_a_perfect_success_rate_still_has_an_interval():
    row = compare(pd.DataFrame({"success": [0.0] * 100}), pd.DataFrame({"success": [1.0] * 100})).iloc[0]
    assert (row["untrained"], row["trained"], row["trained_low"]) == pytest.approx(
        (0, 1, 100 / (100 + 1.96**2)), abs=1e-4
    )


def curve(values):
    return pd.DataFrame({"env_steps": 1000 * np.arange(1, len(values) + 1), "episode/agent_return": values})


def test_a_shift_in_a_curve_is_found_and_noise_is_not():
    noise = np.random.default_rng(0).normal(size=(40, 80))
    changes = find_changes(curve(noise[0] + 10 * (np.arange(80) >= 30)))
    assert changes[["first_steps", "last_steps"]].to_numpy().tolist() == [[0, 30_000], [30_000, 80_000]]
    assert changes["mean"].tolist() == pytest.approx([0, 10], abs=0.5)
    assert sum(len(find_changes(curve(each))) > 1 for each in noise) <= 2


def test_a_run_in_which_no_episode_ended_has_no_segments():
    assert find_changes(curve([np.nan])).empty and find_changes(pd.DataFrame({"env_steps": [1]})).empty


def test_a_few_early_successes_do_not_outweigh_the_failures():
    metrics = pd.DataFrame({"env_steps": [6, 12, 18, 24], "episodes": [1, 9, 1, 0], "r": [3, -1, 3, None]})
    assert learning_curve(metrics, "r", 10).to_dict("list") == {"env_steps": [10], "score": [-0.6]}
