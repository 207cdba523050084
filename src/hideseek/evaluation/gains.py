"""What each team gained by training: its return against its untrained self's, on the same worlds."""

import numpy as np
import pandas as pd
from scipy import stats

VERSIONS = ("untrained", "trained")
OPPONENT = {"hiders": "seekers", "seekers": "hiders"}
CONFIDENCE = 0.95
RESAMPLES = 2000


def gains(matches: pd.DataFrame) -> pd.DataFrame:
    """A row per team and opponent, from rows with the columns world, hiders, seekers and both teams' returns."""
    rows = []
    for team, other in OPPONENT.items():
        for opponent in VERSIONS:
            against = matches[matches[other] == opponent]
            returns = against.pivot(index="world", columns=team, values=f"{team}_return").dropna()
            paired = (returns["trained"] - returns["untrained"]).to_numpy()
            low, high = mean_interval(paired)
            rows.append(
                {"team": team, "opponent": opponent, "worlds": len(paired)}
                | {f"{version}_return": returns[version].mean() for version in VERSIONS}
                | {"gain": paired.mean(), "gain_low": low, "gain_high": high}
            )
    return pd.DataFrame(rows)


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    interval = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=RESAMPLES,
        batch=100,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(interval.low), float(interval.high)
