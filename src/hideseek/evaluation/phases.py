"""From behaviour over training to phases: onsets by a fixed rule, and segments between change points."""

import numpy as np
import pandas as pd
import ruptures

from hideseek.core.arrays import Array
from hideseek.evaluation.strategies import STRATEGIES, UNNAMED

ONSET_EXCESS = 0.25  # over the untrained policy's share of episodes
ONSET_EVALUATIONS = 3
NO_STRATEGY = "none"

OBJECT_STATISTICS = ("box_move_m", "ramp_move_m", "boxes_locked", "ramps_locked")
# The paper's statistics, and the least shift in each that is worth reporting.
OBJECT_SHIFTS = {f"{prefix}{name}": 0.5 for prefix in ("preparation_", "") for name in OBJECT_STATISTICS}
RATE_SHIFT = 0.1
TOOL_USE = [name for name in STRATEGIES if name != "chasing"]
LEAST_SHIFTS = dict.fromkeys(STRATEGIES, RATE_SHIFT) | OBJECT_SHIFTS
SHORTEST_SEGMENT = 2
FALSE_ALARM_RATE = 0.01
# Neighbouring checkpoints are alike, and a short series gives a poor estimate of its noise. Both raise the bar.
CORRELATION_ALLOWANCE = 2.0
SHORT_SERIES = 10
MEDIAN_TO_DEVIATION = 1.4826


def switches(rates: Array, lasting: int) -> list[int]:
    """The evaluations from which a behaviour is common, then not, and so on. rates[0] is the untrained policy's."""
    common = rates >= rates[0] + ONSET_EXCESS - 1e-12
    found: list[int] = []
    for first in range(len(rates) - lasting + 1):
        if (common[first : first + lasting] == (len(found) % 2 == 0)).all():
            found.append(first)
    return found


def onset(rates: Array) -> int | None:
    return next(iter(switches(rates, ONSET_EVALUATIONS)), None)


def change_points(series: Array, least_noise: Array) -> list[int]:
    """Where the mean of series (evaluations, statistics) shifts: the first evaluation of each later segment."""
    varies = np.ptp(series, axis=0) > 0
    if len(series) < 2 * SHORTEST_SEGMENT or not varies.any():
        return []
    values = series[:, varies]
    noise = np.maximum(_noise(values), least_noise[varies])
    # A bound on the upper tail of chi-squared, which is what a split gains on pure noise.
    statistics, surprise = values.shape[1], np.log(len(values) / FALSE_ALARM_RATE)
    penalty = statistics + 2 * np.sqrt(statistics * surprise) + 2 * surprise
    penalty *= CORRELATION_ALLOWANCE * (1 + SHORT_SERIES / len(values))
    search = ruptures.KernelCPD("linear", min_size=SHORTEST_SEGMENT).fit(values / noise)
    return [int(at) for at in search.predict(pen=penalty)[:-1]]


def _noise(values: Array) -> Array:
    """The deviation about the local level, from differences two apart, of which a shift spoils only a few."""
    differences = abs(values[2:] - values[:-2])
    return MEDIAN_TO_DEVIATION * np.median(differences, axis=0) / np.sqrt(2)


def find_segments(behaviours: pd.DataFrame) -> pd.DataFrame:
    """Cut a run, a row per evaluation, at its change points, and name each piece from what it shows."""
    series = behaviours[list(LEAST_SHIFTS)]
    # In a short run the trend passes for noise and hides change points, so strategies' comings and goings cut too.
    ruled = {at for name in STRATEGIES for at in switches(series[name].to_numpy(), SHORTEST_SEGMENT)}
    shifts = change_points(series.to_numpy(), np.array(list(LEAST_SHIFTS.values())) / 3)
    cuts = sorted({1, *ruled, *(at for at in shifts if ruled.isdisjoint((at - 1, at + 1)))} - {len(series)})

    starts, names = [0], [NO_STRATEGY]
    untrained = before = series.iloc[0]
    for first, end in zip(cuts, [*cuts[1:], len(series)], strict=False):
        means = series.iloc[first:end].mean()
        name = _name(means, before, untrained, names[-1])
        if name != names[-1]:
            # An unnamed phase starts where its shift first shows, which a cut made for another reason may precede.
            shows = (at for at in range(first, end) if _shifted(series.iloc[at], before) & set(OBJECT_SHIFTS))
            starts.append(next(shows, first) if name == UNNAMED else first)
            names.append(name)
        before = means

    rows = []
    for name, first, end in zip(names, starts, [*starts[1:], len(series)], strict=True):
        means, steps = series.iloc[first:end].mean(), behaviours["env_steps"]
        span = {"phase": name, "first_steps": steps.iloc[first], "last_steps": steps.iloc[end - 1]}
        rows.append(span | {"strategies": " ".join(_shown(means, untrained))} | means.to_dict())
    return pd.DataFrame(rows)


def _shown(means: pd.Series, untrained: pd.Series) -> list[str]:
    """The strategies that are common, the most common first."""
    excess = (means - untrained)[list(STRATEGIES)]
    return list(excess[excess >= ONSET_EXCESS].sort_values(ascending=False, kind="stable").index)


def _name(means: pd.Series, before: pd.Series, untrained: pd.Series, previous: str) -> str:
    shown, shown_before = _shown(means, untrained), _shown(before, untrained)
    if arrived := [name for name in shown if name not in shown_before]:
        return arrived[0]
    shifted = _shifted(means, before)
    risen = [name for name in STRATEGIES if name in shifted and means[name] > before[name]]
    if not (shown or risen or _shifted(means, untrained) & set(OBJECT_SHIFTS)):
        return NO_STRATEGY
    if shifted & set(OBJECT_SHIFTS) and not shifted & set(TOOL_USE):
        return UNNAMED
    if previous == UNNAMED:
        return next((name for name in shown if name in risen), UNNAMED)
    if previous in shown or previous == NO_STRATEGY or (risen and not shown):  # as before, or on the way to more
        return previous
    return shown[0] if shown else UNNAMED


def _shifted(means: pd.Series, before: pd.Series) -> set[str]:
    return {name for name, least in LEAST_SHIFTS.items() if abs(means[name] - before[name]) >= least}


def phase_table(behaviours: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """A row per phase, with its onset empty where it was not reached."""
    firsts = {name: onset(behaviours[name].to_numpy()) for name in STRATEGIES}
    unnamed = np.flatnonzero(behaviours["env_steps"].isin(segments.loc[segments["phase"] == UNNAMED, "first_steps"]))
    firsts[UNNAMED] = int(unnamed[0]) if len(unnamed) else None
    rows = [
        {
            "phase": name,
            "onset_steps": None if first is None else behaviours["env_steps"].iloc[first],
            "onset_minutes": None if first is None else behaviours["minutes"].iloc[first],
            "peak_rate": behaviours[name].max() if name in STRATEGIES else None,
            "budget_steps": behaviours["env_steps"].iloc[-1],
        }
        for name, first in firsts.items()
    ]
    return pd.DataFrame(rows).astype({"onset_steps": "Int64", "onset_minutes": float})
