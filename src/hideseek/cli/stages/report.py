"""Writes the page that sums up a study."""

from pathlib import Path

from hideseek.cli.stages.tables import covered_runs
from hideseek.config.jobs import JobContext
from hideseek.core.serialization import load_json, write_text
from hideseek.report.page import render_report
from hideseek.tracking.tables import Tables
from hideseek.tracking.wandb_run import tracked


def write_report(context: JobContext, bank: str, parts: list[Path]) -> None:
    folder = Path(context.folder)
    figures, sheets, replay_files = (
        [path for path in parts if path.is_relative_to(folder / kind)] for kind in ("figures", "worlds", "runs")
    )
    replays = [
        replay | {"run": f"{path.parents[1].name}, {path.parent.name.replace('-', ' ')}"}
        for path in replay_files
        for replay in load_json(path, "replays")["replays"]
    ]
    page = render_report(context.study, bank, Tables(folder / "tables"), figures, sheets, replays)
    write_text(folder / "report.html", page)
    with tracked(context, "report", covered_runs(context), parts) as tracker:
        tracker.log_page("report", page)
