"""Checkpoints against each other: the win matrix, and the ratings that follow from it."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from hideseek.report.colours import COLOURS
from hideseek.report.figures import STEPS, Drawing, mean_and_seeds, run_script
from hideseek.tracking.tables import Tables

CAPTION = (
    "Left: the percentage of episodes that hiders win, by being seen for less than half of the time, averaged over "
    "seeds. A row that does not fade to the right, or a column that does not darken upwards, shows stalling or "
    "cycling. Right: Bradley-Terry ratings on the Elo scale from each team's untrained self. Thin lines are "
    "seeds, thick lines their mean, and bands its 95% bootstrap interval."
)


def draw(tables: Tables) -> Drawing:
    matches, ratings = tables["cross_play"], tables["ratings"]
    runs = matches["run"].unique()
    figure = plt.figure(figsize=(10, 3.9 * len(runs)), layout="tight")
    figure.set_visible(False)  # or each heatmap would draw the whole figure
    for run, (left, right) in zip(runs, figure.subplots(len(runs), 2, squeeze=False), strict=True):
        wins = matches[matches["run"] == run].pivot_table("hider_win_rate", "hiders_steps", "seekers_steps")
        wins = wins.iloc[::-1].rename(index=_millions, columns=_millions) * 100
        sns.heatmap(wins, vmin=0, vmax=100, cmap="Blues", annot=True, fmt=".0f", cbar=False, ax=left)
        left.set(
            title=f"{run}: hiders' wins (%)", xlabel="seekers, by steps trained", ylabel="hiders, by steps trained"
        )
        left.tick_params(rotation=0)
        own = ratings[ratings["run"] == run].assign(**{STEPS: lambda rows: rows["env_steps"] / 1e6})
        mean_and_seeds(own, "o", x=STEPS, y="rating", hue="team", palette=COLOURS, ax=right)
        right.set(title=f"{run}: ratings, {own['seed'].nunique()} seed(s)")
    figure.set_visible(True)
    return Drawing(figure, pd.concat([matches, ratings], ignore_index=True).convert_dtypes(), CAPTION)


def _millions(steps: int) -> str:
    return f"{steps / 1e6:.3g}M"


if __name__ == "__main__":
    run_script(draw)
