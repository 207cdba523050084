"""The phase timeline: how often each strategy shows, over the segments between change points."""

import seaborn as sns

from hideseek.evaluation.strategies import STRATEGIES
from hideseek.report.colours import PHASE_COLOURS
from hideseek.report.figures import STEPS, Drawing, run_script
from hideseek.tracking.tables import Tables

SHARE = "share of episodes"
CAPTION = (
    "Lines are the share of held-out episodes that show each strategy. The strip above them is cut at change "
    "points and named from the behaviour in each piece. Triangles mark onsets."
)


def draw(tables: Tables) -> Drawing:
    behaviours, segments, phases = (tables[name] for name in ("behaviours", "segments", "phases"))
    for each in (behaviours, segments, phases):
        each["panel"] = each["run"] + ", seed " + each["seed"].astype(str)
    behaviours[STEPS] = behaviours["env_steps"] / 1e6
    table = behaviours.melt(["run", "seed", "panel", STEPS], list(STRATEGIES), "strategy", SHARE)
    table["strategy"] = table["strategy"].str.replace("_", " ")
    columns = 1 if table["panel"].nunique() <= 4 else 2
    grid = sns.relplot(
        table,
        kind="line",
        x=STEPS,
        y=SHARE,
        hue="strategy",
        palette={name.replace("_", " "): colour for name, colour in PHASE_COLOURS.items()},
        col="panel",
        col_wrap=columns,
        facet_kws={"sharex": False},  # runs differ in length
        height=2.7,
        aspect=3.2 / columns,
    )
    for panel, axes in grid.axes_dict.items():
        own = segments[segments["panel"] == panel]
        edges = [*own["first_steps"] / 1e6, own["last_steps"].max() / 1e6]
        for name, start, end in zip(own["phase"], edges, edges[1:], strict=False):
            axes.fill_between([start, end], 1.04, 1.16, color=PHASE_COLOURS[name], alpha=0.35, linewidth=0)
            if name != "none" and (end - start) > 0.0085 * columns * len(name) * axes.get_xlim()[1]:
                axes.text((start + end) / 2, 1.095, name.replace("_", " "), ha="center", va="center", size=8)
        reached = phases[(phases["panel"] == panel) & phases["phase"].isin(STRATEGIES)].dropna(subset="onset_steps")
        for row in reached.itertuples():
            axes.plot(row.onset_steps / 1e6, 1.0, "v", color=PHASE_COLOURS[row.phase])
    grid.set(ylim=(-0.03, 1.17), yticks=[0, 0.25, 0.5, 0.75, 1]).set_titles("{col_name}").tight_layout()
    return Drawing(grid.figure, table.drop(columns="panel"), CAPTION)


if __name__ == "__main__":
    run_script(draw)
