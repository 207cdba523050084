import pandas as pd

from hideseek.report.onsets import COSTS, costs


def test_a_seed_that_never_got_there_is_kept_at_its_budget():
    phases = pd.DataFrame(
        {
            "run": "a",
            "seed": [0, 1, 0, 1],
            "phase": ["shelter", "shelter", "ramp_use", "ramp_use"],
            "onset_steps": [8000, None, None, None],
            "onset_minutes": [0.5, None, None, None],
            "budget_steps": 24000,
        }
    )
    runs = pd.DataFrame({"run": "a", "seed": [0, 1], "seconds": [90, 120], "game.episode_steps": 80})
    assert costs(phases, runs)[["phase", "reached", *COSTS]].to_numpy().tolist() == [
        ["shelter", True, 0.1, 0.5],
        ["shelter", False, 0.3, 2.0],
    ]
