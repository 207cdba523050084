"""A study's self-play runs beside the project's own reference run."""

import pandas as pd

from hideseek.config.files import REFERENCE_RUN, reference_folder
from hideseek.report.figures import REFERENCE, Drawing, binned, curves, run_script
from hideseek.tracking.tables import Tables

PANELS = {
    "hiders_return": "hiders' return",
    "preparation_box_move_m": "box movement in preparation (m)",
    "shelter": "share of episodes with shelter",
    "ramp_use": "share of episodes with ramp use",
}
CAPTION = (
    "Saved policies against themselves on held-out worlds. The grey reference is not part of this study: it is the "
    "run of config/emergence.yaml whose results ship with hideseek."
)


def draw(tables: Tables) -> Drawing:
    reference = Tables(reference_folder(), [REFERENCE_RUN])["behaviours"].assign(run=REFERENCE)
    return curves(binned(pd.concat([reference, tables["behaviours"]], ignore_index=True), PANELS), CAPTION)


if __name__ == "__main__":
    run_script(draw)
