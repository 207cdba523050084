"""Each team's return before and after training, against the same opponents."""

import seaborn as sns

from hideseek.evaluation.gains import OPPONENT, VERSIONS
from hideseek.report.figures import Drawing, run_script
from hideseek.tracking.tables import Tables

CAPTION = (
    "Mean return on held-out worlds, before and after training. Each point is one seed; "
    "the table above has the intervals."
)


def draw(tables: Tables) -> Drawing:
    gains = tables["gains"].rename(columns={f"{each}_return": each for each in VERSIONS})
    gains["match"] = gains["team"] + " against " + gains["opponent"] + " " + gains["team"].map(OPPONENT)
    table = gains.melt(["run", "seed", "match"], list(VERSIONS), "team", "return")
    height = 1.4 + 0.3 * table["run"].nunique()
    grid = sns.catplot(
        table,
        x="return",
        y="run",
        hue="team",
        palette={"untrained": "0.6", "trained": "C0"},
        col="match",
        col_wrap=2,
        jitter=False,
        size=9,
        alpha=0.8,
        height=height,
        aspect=4.3 / height,
    )
    grid.set_titles("{col_name}").set_ylabels("").tight_layout()
    return Drawing(grid.figure, table, CAPTION)


if __name__ == "__main__":
    run_script(draw)
