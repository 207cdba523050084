"""What the scripts in analysis/ share: one style, curves over seeds, and how a figure is saved."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hideseek.config.transfer import SCRATCH
from hideseek.core.serialization import write_atomically, write_text
from hideseek.tracking.tables import Tables, write_table

MOST_POINTS = 60
REFERENCE = "hideseek's reference"  # no run can have this name
STEPS = "environment steps (millions)"


class Drawing(NamedTuple):
    figure: Figure
    table: pd.DataFrame  # exactly what is plotted
    caption: str


Draw = Callable[[Tables], Drawing]


def palette(table: pd.DataFrame) -> dict[str, Any]:
    """Transfer's untrained arm and the reference are grey, so that the runs keep their colours."""
    grey = [run for run in (SCRATCH, REFERENCE) if (table["run"] == run).any()]
    runs = [run for run in table["run"].unique() if run not in grey]
    colours = dict(zip(runs, sns.color_palette("colorblind" if len(runs) <= 10 else "husl", len(runs)), strict=True))
    return colours | dict.fromkeys(grey, "0.45")


def mean_and_seeds(table: pd.DataFrame, marker: str | None, **shared: Any) -> None:
    """A thick line with its bootstrap interval, and a thin one for each seed."""
    sns.lineplot(table, errorbar=("ci", 95), n_boot=200, seed=0, marker=marker, **shared)
    sns.lineplot(table, units="seed", estimator=None, linewidth=0.6, alpha=0.5, **shared | {"legend": False})


def curves(table: pd.DataFrame, caption: str, columns: int = 2) -> Drawing:
    """A panel for each metric of a table from `binned`."""
    if table.empty:
        return nothing_to_show("No episode has ended yet.")
    panels, colours = table.groupby("metric", sort=False), palette(table)
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    shared = {"x": STEPS, "y": "value", "hue": "run", "hue_order": list(colours), "palette": colours, "legend": False}
    marker = "o" if table.groupby("run")[STEPS].nunique().min() < 3 else None
    # Not a FacetGrid, which lays itself out four times.
    figure = Figure(figsize=(9.4 + 0.08 * max(map(len, colours)), 2.7 * rows), layout="constrained")
    for place, (metric, own) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        mean_and_seeds(own, marker, ax=axes, **shared)
        axes.set(title=metric, xlabel=STEPS if place > len(panels) - columns else "", ylabel="")
        axes.locator_params(axis="x", nbins=5)
    sns.despine(figure)
    keys = [Line2D([], [], color=colour, marker=marker) for colour in colours.values()]
    figure.legend(keys, colours, title="run", loc="outside right center", frameon=False)
    return Drawing(figure, table, f"{caption} {_about_seeds(table)}")


def title_of_test(test: str) -> str:
    return f"{test.replace('_', ' ')}: {'accuracy' if test == 'counting' else 'return'}"


def nothing_to_show(reason: str) -> Drawing:
    figure = Figure(figsize=(8, 1))
    figure.text(0.5, 0.5, reason, ha="center", va="center")
    return Drawing(figure, pd.DataFrame(columns=["run", "seed"]), reason)


def binned(training: pd.DataFrame, panels: dict[str, str]) -> pd.DataFrame:
    """The columns that `panels` gives titles to, in long form, averaged so that a curve has at most MOST_POINTS."""
    long = training.reindex(columns=["run", "seed", "env_steps", *panels]).rename(columns=panels)
    longest = long.groupby("run")["env_steps"].transform("max")
    long["bin"] = np.ceil(long["env_steps"] / longest * MOST_POINTS)
    long = long.groupby(["run", "seed", "bin"], sort=False).mean().reset_index()
    long[STEPS] = long.groupby(["run", "bin"])["env_steps"].transform("mean") / 1e6  # the same for every seed
    return long.melt(["run", "seed", STEPS], list(panels.values()), "metric").dropna()


def _about_seeds(table: pd.DataFrame) -> str:
    seeds = table.groupby(["run", "metric"])["seed"].nunique()
    if seeds.max() == 1:
        return "One seed per run, so there is no interval."
    count = f"{seeds.min()} to {seeds.max()}" if seeds.min() < seeds.max() else seeds.max()
    return f"Thin lines are seeds ({count} per run), thick lines their mean, and bands its 95% bootstrap interval."


def save(draw: Draw, tables: Tables, stem: Path) -> None:
    """Write the figure as PNG and PDF, with its table and caption beside it."""
    off = dict.fromkeys(("text.parse_math", "figure.autolayout", "figure.constrained_layout.use"), False)
    sns.set_theme(context="notebook", style="whitegrid", palette="colorblind", font_scale=0.9, rc=off)
    drawing = draw(tables)
    write_table(stem.with_suffix(".csv"), drawing.table)
    write_text(stem.with_suffix(".txt"), drawing.caption)
    if layout := drawing.figure.get_layout_engine():  # once, not for each file
        layout.execute(drawing.figure)
        drawing.figure.set_layout_engine(None)
    with write_atomically(stem.with_suffix(".png")) as png, write_atomically(stem.with_suffix(".pdf")) as pdf:
        drawing.figure.savefig(png, dpi=130)
        drawing.figure.savefig(pdf, metadata={"CreationDate": None})


def run_script(draw: Draw) -> None:
    if len(sys.argv) < 3:
        sys.exit(f"usage: python {sys.argv[0]} TABLES_FOLDER FIGURES_FOLDER [RUN ...]")
    save(draw, Tables(Path(sys.argv[1]), sys.argv[3:] or None), Path(sys.argv[2]) / Path(sys.argv[0]).stem)
