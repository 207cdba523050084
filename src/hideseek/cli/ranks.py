"""One run on several ranks. It leaves checkpoints, from which the workflow's own training job publishes."""

from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, TypeVar

import numpy as np

from hideseek.cli.progress import Progress
from hideseek.cli.rank_launcher import join_process_group
from hideseek.cli.studies import checked_plan
from hideseek.config.jobs import TrainJob
from hideseek.config.plan import Plan
from hideseek.core.errors import InputError

Choice = TypeVar("Choice")


class RankedRun(NamedTuple):
    """The run and seed that the ranks train."""

    plan: Plan
    wildcards: dict[str, str]
    job: TrainJob
    continued_directory: Path | None


def select_run(study: str, settings: list[str], run: str | None, seed: int | None) -> RankedRun:
    """Return the run that the options name, or raise an InputError if ranks cannot train it."""
    plan = checked_plan(study, settings)
    if not plan.games:
        raise InputError("ranks are for games; a task's worlds step as one batch, so use `hideseek run`")
    run = _choose_option("--run", run, list(plan.games))
    wildcards = {"run": run, "seed": str(_choose_option("--seed", seed, list(plan.games[run].seeds)))}
    job = TrainJob.model_validate_json(plan.train_job(SimpleNamespace(**wildcards)))
    record = next((Path(path) for path in plan.continued(SimpleNamespace(**wildcards))), None)
    if record and not record.exists():
        raise InputError(f"{run} continues {job.continues}, which `hideseek run` has not finished yet")
    return RankedRun(plan, wildcards, job, record and record.parent)


def require_divisible_shards(run: RankedRun, rank_count: int) -> None:
    """Raise an InputError unless every rank gets the same number of shards."""
    if run.job.ppo.shards % rank_count:
        raise InputError(
            f"the number of ranks ({rank_count}) must divide ppo.shards ({run.job.ppo.shards}); "
            f"add --set ppo.shards={rank_count}, here and to `hideseek run`"
        )


def train_rank(run: RankedRun) -> None:
    """Train as one rank of the group that this process was started in."""
    from hideseek.authoring.own_game import room_planner
    from hideseek.cli.stages.runners import announce_engine, explain_memory_errors, make_game_runner
    from hideseek.cli.stages.train import lock_run_directory, open_history, train
    from hideseek.config.device import choose_device
    from hideseek.layouts.banks import Bank
    from hideseek.rl.cpu_parallel import create_thread_pool
    from hideseek.rl.lockstep import PrimaryRunner, run_worker
    from hideseek.tracking.wandb_run import tracked

    plan, wildcards, job, continued_directory = run
    group = join_process_group(choose_device(plan.study.device).device)
    require_divisible_shards(run, group.world_size)
    settings = np.frombuffer(job.canonical_json().encode(), np.uint8)
    if any(not np.array_equal(other["settings"], settings) for other in group.all_gather({"settings": settings})):
        raise InputError(
            f"the ranks resolved different settings; give every node the same study and the same {plan.folder}"
        )
    threads = plan.study.threads or job.ppo.shards // group.world_size
    context = plan.context("ranks {run} seed {seed}", wildcards, threads)
    engine = announce_engine(f"{context.label}, rank {group.rank}", context.device, threads)

    # Each rank makes the same bank, and only rank 0 writes to the results directory.
    bank = Bank.generate(plan.bank(job.played.arena, "train"), room_planner(job.played, plan.sources))
    run_directory = Path(plan.run_folder.format(**wildcards))
    with create_thread_pool(threads) as workers, explain_memory_errors(job):
        runner = make_game_runner(job, bank.layouts, workers, engine, plan.sources, group)
        if not isinstance(runner, PrimaryRunner):
            run_worker(runner)
            return
        plan.save_gpu_settings_choice()
        with lock_run_directory(run_directory):
            history = open_history(run_directory, job, bank, runner, engine.name, continued_directory)
            with tracked(context, "train", history.settings) as tracker:
                train(runner, history, tracker, Progress(context.label, job.ppo.in_whole_updates(job.steps)))
                runner.stop_workers()
    print(f"Trained. `hideseek run` with the same study and settings now writes the results in {run_directory}.")


def _choose_option(option: str, value: Choice | None, choices: list[Choice]) -> Choice:
    if value is None and len(choices) == 1:
        return choices[0]
    if value is None or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(map(str, choices))}")
    return value
