"""Generates, checks and draws one bank."""

from pathlib import Path

from hideseek.authoring.own_game import room_planner
from hideseek.config.jobs import BankJob, JobContext
from hideseek.layouts.banks import Bank
from hideseek.report.contact_sheet import draw_contact_sheet
from hideseek.tracking.wandb_run import tracked


def make_bank(context: JobContext, job: BankJob, path: Path, sheet: Path) -> None:
    bank = Bank.generate(job, room_planner(job.arena, Path(context.sources)))
    bank.save(path)
    draw_contact_sheet(bank, sheet)
    with tracked(context, "worlds", job.model_dump(mode="json")) as tracker:
        tracker.log_summary({"worlds": len(bank.layouts)})
        tracker.log_artifact(path)
        tracker.log_image("contact_sheet", sheet)
