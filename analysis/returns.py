"""Both teams' returns during self-play, with the onsets of phases."""

from hideseek.evaluation.medians import median_phases
from hideseek.evaluation.strategies import STRATEGIES
from hideseek.report.figures import Drawing, binned, curves, palette, run_script
from hideseek.tracking.tables import Tables

PANELS = {
    "episode/hiders_return": "hiders' return",
    "episode/seekers_return": "seekers' return",
    "episode/bites": "bites of food",
}
CAPTION = (
    "Mean return per episode in training worlds where the current teams meet. One team's progress is the "
    "other's loss, so a flat curve does not mean that learning has stopped. Dashed lines are median onsets."
)


def draw(tables: Tables) -> Drawing:
    drawing = curves(binned(tables["training"], PANELS), CAPTION, columns=1)
    onsets, colours = median_phases(tables["phases"]).dropna(subset="onset_steps"), palette(drawing.table)
    for row in onsets[onsets["phase"].isin(STRATEGIES) & onsets["run"].isin(colours)].itertuples():
        at, colour = row.onset_steps / 1e6, colours[row.run]
        for axes in drawing.figure.axes:
            axes.axvline(at, color=colour, linestyle="--", linewidth=0.9)
            name, along_x = row.phase.replace("_", " "), axes.get_xaxis_transform()
            axes.text(at, 0.03, name, color=colour, size=8, transform=along_x, rotation=90, ha="right", va="bottom")
    return drawing


if __name__ == "__main__":
    run_script(draw)
