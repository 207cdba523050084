"""Intrinsic motivation against self-play: movement, and the detector's behaviours."""

import pandas as pd

from hideseek.report.figures import Drawing, binned, curves, run_script
from hideseek.tracking.tables import Tables

MOVEMENT = {"box_move_m": "box movement (m)", "agent_move_m": "agent movement (m)", "boxes_locked": "boxes locked"}
BEHAVIOURS = {name: f"share of games with {name.replace('_', ' ')}" for name in ("chasing", "shelter", "ramp_use")}
CAPTION = (
    "Above, at the end of an episode: explorers in their training worlds, and self-play in held-out games. Movement "
    "is the largest straight-line displacement among the boxes or agents, so more agents give more of it. Below: "
    "each policy on both sides of the game, in held-out worlds."
)


def draw(tables: Tables) -> Drawing:
    games, explorers = tables["behaviours"], tables["runs"].dropna(subset="intrinsic")["run"]
    training = tables["training"].rename(columns=lambda name: name.removeprefix("episode/"))
    at_home = pd.concat([games[~games["run"].isin(explorers)], training[training["run"].isin(explorers)]])
    parts = [binned(at_home.reset_index(), MOVEMENT), binned(games, BEHAVIOURS)]
    drawing = curves(pd.concat(parts, ignore_index=True), CAPTION, columns=3)
    for axes in drawing.figure.axes[-len(BEHAVIOURS) :]:
        axes.set_ylim(-0.03, 1)
    return drawing


if __name__ == "__main__":
    run_script(draw)
