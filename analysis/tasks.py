"""Each task's episode statistics during training, with their change points."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hideseek.evaluation.scores import EPISODE
from hideseek.report.figures import STEPS, Drawing, binned, run_script
from hideseek.tracking.tables import Tables

CAPTION = (
    "Means over the training episodes that ended, a line per seed. Dotted lines are change points. Short episodes "
    "end first, so the start of a curve leans towards them; the table of scores has no such bias."
)


def draw(tables: Tables) -> Drawing:
    training, changes = tables["training"], tables["changes"]
    runs = tables["scores"]["run"].unique()
    names = {name: name.removeprefix(EPISODE) for name in training if name.startswith(EPISODE)}
    table = binned(training[training["run"].isin(runs)], names)
    table["panel"] = table["metric"].str.replace(r"^(success)/.*|^\w+_(return)$", r"\1\2", regex=True)
    titles = {"return": "return", "steps": "episode length", "success": "success rate", "lesson": "lesson"}
    titles = {panel: title for panel, title in titles.items() if panel in set(table["panel"])} or {"return": "return"}
    figure = Figure(figsize=(max(8, 2.8 * len(titles)), 2.7 * len(runs)), layout="constrained")
    for run, row in zip(runs, figure.subplots(len(runs), len(titles), squeeze=False), strict=True):
        cuts = changes.loc[(changes["run"] == run) & (changes["first_steps"] > 0), "first_steps"].unique()
        for (panel, title), axes in zip(titles.items(), row, strict=True):
            own = table[(table["run"] == run) & (table["panel"] == panel)]
            if own.empty:
                axes.set_axis_off()
                continue
            _draw_panel(own, axes)
            axes.set(title=f"{run}: {title}", ylabel="")
            for steps in cuts:
                axes.axvline(steps / 1e6, color="0.4", linestyle=":", linewidth=0.8)
    return Drawing(figure, table.drop(columns="panel"), CAPTION)


def _draw_panel(own: pd.DataFrame, axes: Axes) -> None:
    lines = own.assign(line=own["metric"].replace({"success": "all"}).str.removeprefix("success/"))
    several = lines["line"].nunique() > 1
    marker = "o" if own[STEPS].nunique() < 3 else None
    sns.lineplot(
        lines, x=STEPS, y="value", hue="line", units="seed", estimator=None, legend=several, marker=marker, ax=axes
    )
    if several:
        sns.move_legend(axes, "best", title=None, fontsize=8)


if __name__ == "__main__":
    run_script(draw)
