"""Learning curves of the transfer tests, by what the policy was pretrained on."""

import pandas as pd

from hideseek.config.transfer import HEADLINE_STATISTICS
from hideseek.report.figures import Drawing, binned, curves, nothing_to_show, run_script, title_of_test
from hideseek.tracking.tables import Tables

CAPTION = (
    "Each arm is named after the run that pretrained it. Returns are of training episodes. Counting is the held-out "
    "accuracy of a classifier on the frozen policy's memory; there, scratch is a frozen random policy. "
    "The dotted line is the untrained policy, or chance."
)


def draw(tables: Tables) -> Drawing:
    table = tables["transfer_curves"]
    if table.empty:
        return nothing_to_show("No episode has ended yet.")
    tests = table[table["phase"].isna()].groupby("test", sort=False)
    parts = [binned(rows, {"score": title_of_test(test)}) for test, rows in tests]
    drawing = curves(pd.concat(parts, ignore_index=True), CAPTION, columns=3)
    scores = tables["transfer_scores"]
    untrained = scores[scores["statistic"].isin(HEADLINE_STATISTICS)].groupby("test")["untrained"].mean()
    levels = untrained.rename(title_of_test)
    for axes in drawing.figure.axes:
        axes.axhline(levels[axes.get_title()], color="0.4", linestyle=":", linewidth=1)
    return drawing


if __name__ == "__main__":
    run_script(draw)
