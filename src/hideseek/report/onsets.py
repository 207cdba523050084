"""The figure of what each run spent to reach each phase."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hideseek.evaluation.phases import TOOL_USE
from hideseek.report.figures import Drawing
from hideseek.tracking.tables import Tables

COSTS = ("episodes (thousands)", "minutes")
NEVER = {"color": "white", "marker": ">", "edgecolor": "C3", "linewidth": 1.2}
ABOUT = (
    "A dot is a seed's onset. An open triangle is a seed that never got there, drawn where its training ended. "
    "Where several seeds all got there, a bar spans the 95% bootstrap interval of their median. "
    "Minutes compare only between runs on one machine, with as many threads."
)


def onsets(tables: Tables, labels: pd.Series, axis: str, caption: str) -> Drawing:
    """`labels` names the runs, by run, in the order in which to show them."""
    table = costs(tables["phases"], tables["runs"])
    table[axis] = table["run"].map(labels)
    phases = table["phase"].unique()
    figure = Figure(figsize=(9, (1.1 + 0.35 * labels.nunique()) * len(phases)), layout="constrained")
    for phase, row in zip(phases, figure.subplots(len(phases), len(COSTS), squeeze=False, sharey=True), strict=True):
        for cost, axes in zip(COSTS, row, strict=True):
            _draw_panel(table[table["phase"] == phase], cost, axis, list(labels.unique()), axes)
            axes.set(title=f"to {phase.replace('_', ' ')}", xlim=(0, 1.08 * table[cost].max()))
    seeds = ", ".join(map(str, sorted(set(table.groupby("run")["seed"].nunique()))))
    return Drawing(figure, table, f"{caption} {ABOUT} Seeds per run: {seeds}.")


def costs(phases: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """For shelter, and for each other use of tools that any seed reached."""
    table = phases.merge(runs, on=["run", "seed"]).assign(reached=lambda rows: rows["onset_steps"].notna())
    shown = {"shelter", *table.loc[table["reached"], "phase"]} & set(TOOL_USE)
    table[COSTS[0]] = table["onset_steps"].fillna(table["budget_steps"]) / table["game.episode_steps"] / 1000
    table[COSTS[1]] = table["onset_minutes"].fillna(table["seconds"] / 60)
    return table.loc[table["phase"].isin(shown), ["run", "seed", "phase", "reached", *COSTS]]


def _draw_panel(own: pd.DataFrame, cost: str, axis: str, order: list[str], axes: Axes) -> None:
    shared = {"x": cost, "y": axis, "order": order, "orient": "y", "ax": axes}
    whole = own[own.groupby("run")["reached"].transform(lambda seeds: seeds.all() and len(seeds) > 1)]
    if len(whole):
        sns.pointplot(whole, estimator="median", seed=0, color="0.6", linestyle="none", marker="|", **shared)
    for reached, rows in own.groupby("reached"):
        sns.stripplot(rows, jitter=False, size=8, zorder=3, **({"color": "C0"} if reached else NEVER), **shared)
