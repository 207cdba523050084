"""The commands that the workflow's rules call. Settings arrive as JSON. Each job writes its files, then W&B."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hideseek.config.jobs import JobContext

app = typer.Typer(help="One job of the workflow.")

OptionalFile = Annotated[Path | None, typer.Argument()]


@app.callback()
def _before_imports() -> None:
    """Collecting garbage would take a third of the time to import, and find none."""
    gc.disable()


def _start(given: str) -> "JobContext":
    from hideseek.cli.orphans import end_with
    from hideseek.config.jobs import JobContext

    gc.freeze()
    gc.enable()
    context = JobContext.model_validate_json(given)
    if context.snakemake_pid:
        end_with(context.snakemake_pid)
    return context


@app.command()
def worlds(context: str, settings: str, bank: Path, sheet: Path) -> None:
    from hideseek.cli.stages.worlds import make_bank
    from hideseek.config.jobs import BankJob

    make_bank(_start(context), BankJob.model_validate_json(settings), bank, sheet)


@app.command()
def train(context: str, settings: str, policy: Path, bank: OptionalFile = None, earlier: OptionalFile = None) -> None:
    from hideseek.cli.stages.train import train_run
    from hideseek.config.jobs import TrainJob, TrainTaskJob

    job = TrainJob.model_validate_json(settings) if bank else TrainTaskJob.model_validate_json(settings)
    train_run(_start(context), job, bank, policy.parent, earlier and earlier.parent)


@app.command()
def score(context: str, settings: str, policy: Path) -> None:
    from hideseek.cli.stages.score import score_run
    from hideseek.config.jobs import ScoreJob

    score_run(_start(context), ScoreJob.model_validate_json(settings), policy.parent)


@app.command()
def evaluate(context: str, settings: str, bank: Path, policy: Path) -> None:
    from hideseek.cli.stages.evaluate import evaluate_run
    from hideseek.config.jobs import EvaluateJob

    job = EvaluateJob.model_validate_json(settings)
    evaluate_run(_start(context), job, bank, policy.parent)


@app.command()
def phases(context: str, settings: str, bank: Path, record: Path) -> None:
    from hideseek.cli.stages.phases import find_phases
    from hideseek.config.jobs import PhasesJob

    find_phases(_start(context), PhasesJob.model_validate_json(settings), bank, record.parent)


@app.command()
def transfer(context: str, settings: str, scores: Path, policy: OptionalFile = None) -> None:
    from hideseek.cli.stages.transfer import transfer_arm
    from hideseek.config.jobs import TransferJob

    job = TransferJob.model_validate_json(settings)
    transfer_arm(_start(context), job, policy, scores.parent)


@app.command()
def transfer_phases(context: str, settings: str, scores: Path, evidence: Path, arm: Path) -> None:
    from hideseek.cli.stages.transfer import transfer_phases
    from hideseek.config.jobs import TransferJob

    job = TransferJob.model_validate_json(settings)
    transfer_phases(_start(context), job, evidence.parent, arm.parent, scores.parent)


@app.command()
def tables(context: str, files: list[Path]) -> None:
    from hideseek.cli.stages.tables import gather_tables

    gather_tables(_start(context), files)


@app.command()
def figures(context: str, shown: str, scripts: list[Path]) -> None:
    from hideseek.cli.stages.figures import draw_figures

    draw_figures(_start(context), json.loads(shown), scripts)


@app.command()
def report(context: str, bank: str, parts: list[Path]) -> None:
    from hideseek.cli.stages.report import write_report

    write_report(_start(context), bank, parts)


@app.command()
def sync(context: str) -> None:
    from hideseek.tracking.sync import sync_study

    sync_study(_start(context))


@app.command()
def dashboard(context: str) -> None:
    from hideseek.tracking.dashboard import publish_dashboard

    publish_dashboard(_start(context))
