"""How a task's trained policy does against its untrained self, and where its training curves shift."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

from hideseek.evaluation.gains import CONFIDENCE, mean_interval
from hideseek.evaluation.phases import change_points

EPISODE = "episode/"
MOST_BINS = 40
LEAST_NOISE_SHARE = 0.02  # of a curve's whole range


def compare(untrained: pd.DataFrame, trained: pd.DataFrame) -> pd.DataFrame:
    """A row per statistic, from tables with a row for each of the same starts."""
    rows = []
    for name in trained:
        both = pd.DataFrame({"untrained": untrained[name], "trained": trained[name]}).dropna()
        low, high = mean_interval(both["trained"].to_numpy())
        # A bootstrap would claim certainty after no failures.
        if name.startswith(("success", "accuracy")) and len(both):
            low, high = stats.binomtest(int(both["trained"].sum()), len(both)).proportion_ci(CONFIDENCE, "wilson")
        gain_low, gain_high = mean_interval((both["trained"] - both["untrained"]).to_numpy())
        intervals = {"trained_low": low, "trained_high": high, "gain_low": gain_low, "gain_high": gain_high}
        rows.append({"statistic": name, "episodes": len(both), **both.mean()} | intervals)
    return pd.DataFrame(rows)


def learning_curve(metrics: pd.DataFrame, column: str, window_steps: int) -> pd.DataFrame:
    """The mean over the episodes that ended in each window, in which every world plays one of full length.

    Successes can end early while failures end together, so single updates, and the first window, would mislead.
    """
    ends = metrics["env_steps"] // window_steps * window_steps
    counted = metrics.reindex(columns=[column, "episodes"])[ends > 0].dropna()
    totals = counted.assign(score=counted[column] * counted["episodes"]).groupby(ends).sum()
    return (totals["score"] / totals["episodes"]).rename("score").reset_index()


def find_changes(metrics: pd.DataFrame) -> pd.DataFrame:
    """Cut training at the change points of its episode statistics. A row per segment and statistic."""
    curves = metrics.filter(like=EPISODE).dropna().rename(columns=lambda name: name.removeprefix(EPISODE))
    steps = metrics["env_steps"][curves.index]
    bins = np.ceil(steps / steps.max() * MOST_BINS)
    binned, ends = curves.groupby(bins).mean(), [0, *steps.groupby(bins).max()]
    series = binned.to_numpy()
    cuts = [0, *change_points(series, LEAST_NOISE_SHARE * np.ptp(series, axis=0)), len(series)] if series.size else []
    rows = [
        (ends[first], ends[end], name, mean)
        for first, end in pairwise(cuts)
        for name, mean in binned.iloc[first:end].mean().items()
    ]
    return pd.DataFrame(rows, columns=["first_steps", "last_steps", "statistic", "mean"])
