"""Phases over seeds."""

import numpy as np
import pandas as pd


def median_phases(phases: pd.DataFrame) -> pd.DataFrame:
    """A row per run and phase. A seed that never got there counts as later than any that did."""
    onsets = {name: phases[name].astype(float).fillna(np.inf) for name in ("onset_steps", "onset_minutes")}
    medians = (
        phases.assign(reached=phases["onset_steps"].notna(), **onsets)
        .groupby(["run", "phase"], sort=False)
        .agg(
            seeds=("seed", "size"),
            reached=("reached", "sum"),
            onset_steps=("onset_steps", "median"),
            onset_minutes=("onset_minutes", "median"),
            peak_rate=("peak_rate", "median"),
            budget_steps=("budget_steps", "min"),
        )
    )
    return medians.replace(np.inf, np.nan).reset_index()
