"""Final scores of the transfer tests, by the phase from which the policy was taken."""

import seaborn as sns

from hideseek.config.transfer import HEADLINE_STATISTICS, SCRATCH
from hideseek.report.figures import Drawing, nothing_to_show, palette, run_script, title_of_test
from hideseek.tracking.tables import Tables

START = "starts from"
CAPTION = (
    "Held-out scores after fine-tuning, from the policy at which each detected phase is most common. Phases are in "
    "the order in which they came. Dots are seeds, and bars the 95% bootstrap interval of their mean."
)


def draw(tables: Tables) -> Drawing:
    scores = tables["transfer_scores"]
    if scores["phase"].isna().all():
        return nothing_to_show("No phase was detected, so there is none to transfer from.")
    wanted = scores["statistic"].isin(HEADLINE_STATISTICS) & (scores["phase"].notna() | (scores["run"] == SCRATCH))
    table = scores[wanted].assign(panel=scores["test"].map(title_of_test)).fillna({"pretrained_steps": 0})
    table[START] = table["phase"].fillna(SCRATCH).str.replace("_", " ")
    order = list(table.groupby(START)["pretrained_steps"].median().sort_values().index)
    shared = {"x": "trained", "y": START, "hue": "run", "order": order, "palette": palette(table)}
    height = 1.3 + 0.35 * len(order)
    columns = min(3, table["panel"].nunique())
    grid = sns.catplot(
        table, col="panel", col_wrap=columns, sharex=False, jitter=False, height=height, aspect=3 / height, **shared
    )
    for panel, axes in grid.axes_dict.items():
        own = table[table["panel"] == panel]
        sns.pointplot(own, linestyle="none", marker="|", alpha=0.5, seed=0, legend=False, ax=axes, **shared)
    grid.set_titles("{col_name}").set_xlabels("").tight_layout()
    seeds = table.groupby(START)["seed"].nunique()[order]
    caption = f"{CAPTION} Seeds: {', '.join(f'{name} {count}' for name, count in seeds.items())}."
    return Drawing(grid.figure, table[["run", "seed", "test", START, "statistic", "trained"]], caption)


if __name__ == "__main__":
    run_script(draw)
