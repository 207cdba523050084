"""Draws a study's figures from its tables."""

import runpy
from pathlib import Path

from hideseek.cli.stages.tables import covered_runs
from hideseek.config.jobs import JobContext
from hideseek.report.figures import save
from hideseek.tracking.tables import Tables
from hideseek.tracking.wandb_run import tracked


def draw_figures(context: JobContext, shown: dict[str, list[str]], scripts: list[Path]) -> None:
    folder = Path(context.folder)
    for script in scripts:
        tables = Tables(folder / "tables", shown[script.stem])
        save(runpy.run_path(str(script))["draw"], tables, folder / "figures" / script.stem)
    with tracked(context, "figures", covered_runs(context), sorted(folder.glob("tables/*.csv"))) as tracker:
        for script in scripts:
            tracker.log_image(script.stem, folder / "figures" / f"{script.stem}.png")
