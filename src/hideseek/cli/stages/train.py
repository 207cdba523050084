"""Trains one run and seed, carrying on from its last checkpoint."""

import logging
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hideseek.authoring.loading import load_task
from hideseek.cli.progress import Progress
from hideseek.cli.stages.history import History, describe_finished
from hideseek.cli.stages.runners import announce_engine, explain_memory_errors, make_game_runner, make_task_runner
from hideseek.config.jobs import JobContext, TrainJob, TrainTaskJob
from hideseek.core.errors import InputError
from hideseek.layouts.banks import Bank
from hideseek.results.policy_files import POLICY_FILES
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.rl.optim.optimizer import TrainingDivergedError
from hideseek.rl.runner import Runner
from hideseek.tracking.provenance import HOST_ENGINE
from hideseek.tracking.wandb_run import Tracker, tracked

CHECKPOINT_EVERY_S = 30.0
QUICK_CHECKPOINT_S = 1.0  # one that takes longer, as a very long run's does, puts off the next in proportion
LOCK_WAIT_S = 2.0  # for the job of a killed Snakemake to end

log = logging.getLogger(__name__)


def open_history(
    folder: Path, job: TrainJob, bank: Bank, runner: Runner, engine_name: str, continued: Path | None
) -> History:
    """Return the history of a game's run. If it has no checkpoint yet, it starts from the run in `continued`."""
    job = job.model_copy(update={"continues": continued and describe_finished(continued)})
    history = History(folder, job, bank.settings, runner, engine_name)
    if continued and not history.rows:
        history.start_from(continued)
    return history


def train_run(
    context: JobContext,
    job: TrainJob | TrainTaskJob,
    bank_path: Path | None,
    folder: Path,
    continued: Path | None = None,
) -> None:
    with lock_run_directory(folder), create_thread_pool(context.threads) as workers, explain_memory_errors(job):
        steps, sources = job.steps, Path(context.sources)
        engine = announce_engine(context.label, context.device, context.threads, isinstance(job, TrainTaskJob))
        if isinstance(job, TrainJob):
            assert bank_path
            bank = Bank.load(bank_path)
            runner = make_game_runner(job, bank.layouts, workers, engine, sources)
            history = open_history(folder, job, bank, runner, engine.name, continued)
        else:
            task = load_task(job.task, sources)
            runner = make_task_runner(job, task, workers, engine)
            steps = min(steps, task.total_steps or steps)
            history = History(folder, job, None, runner, HOST_ENGINE)
        inputs = [path for path in (bank_path, continued and continued / POLICY_FILES["trained"]) if path]
        with tracked(context, "train", history.settings, inputs) as tracker:
            train(runner, history, tracker, Progress(context.label, job.ppo.in_whole_updates(steps)))
            tracker.log_artifact(history.publish())


def lock_run_directory(folder: Path) -> AbstractContextManager[Any]:
    try:
        return FileLock(folder / ".lock").acquire(timeout=LOCK_WAIT_S)
    except Timeout:
        raise InputError(f"another process is training in {folder}; wait for it or stop it") from None


def train(runner: Runner, history: History, tracker: Tracker, progress: Progress) -> None:
    if history.rows:
        log.info("%s: carrying on from step %s", progress.label, f"{runner.env_steps:,}")
    try:
        _iterate(runner, history, tracker, progress)
    except TrainingDivergedError as error:
        raise InputError(f"{error}. The last good checkpoint is kept; try lower learning rates") from None
    if runner.finished:
        log.info("%s: stopped at the task's own limit on steps, in all or without progress", progress.label)


def _iterate(runner: Runner, history: History, tracker: Tracker, progress: Progress) -> None:
    for row in history.rows:  # each attempt's W&B run holds the whole curve, each step once
        tracker.log_row(row)
    last = time.monotonic()
    due = last + CHECKPOINT_EVERY_S
    while runner.env_steps < progress.total_steps and not runner.finished:
        before = runner.env_steps
        row = runner.run_iteration()
        now = time.monotonic()
        row["time/seconds"] = now - last + (history.rows[-1]["time/seconds"] if history.rows else 0.0)
        row["time/steps_per_second"] = (runner.env_steps - before) / (now - last)
        last = now
        history.add(row)
        if runner.finished:
            progress.total_steps = runner.env_steps
        if now > due or runner.env_steps >= progress.total_steps:
            history.checkpoint()
            due = now + CHECKPOINT_EVERY_S * max(1.0, (time.monotonic() - now) / QUICK_CHECKPOINT_S)
        tracker.log_row(row)
        progress.show(row)
