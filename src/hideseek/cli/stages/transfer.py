"""One arm of one transfer test: start from some weights or none, learn the test, and score it on held-out worlds."""

import copy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import torch

from hideseek.cli.progress import Progress
from hideseek.cli.stages.history import PUBLISHED, History
from hideseek.cli.stages.runners import announce_engine, explain_memory_errors, make_transfer_env, make_transfer_runner
from hideseek.cli.stages.train import lock_run_directory, train
from hideseek.config.files import TRANSFER_TABLES
from hideseek.config.jobs import JobContext, TransferJob
from hideseek.core.arrays import Arrays
from hideseek.core.rng import make_rng
from hideseek.core.serialization import compute_checksum
from hideseek.envs.registry import make_transfer_test
from hideseek.envs.transfer.base import AGENT_TEAM
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.matches import play_episodes
from hideseek.evaluation.probe import CHANCE, collect_hidden_states, fit_probe
from hideseek.evaluation.scores import compare, learning_curve
from hideseek.results.checkpoints import get_step_path
from hideseek.results.policy_files import get_policy_directory, read_final_steps
from hideseek.results.pretrained import load_matching_weights, load_team_weights
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.rl.models.networks import Policy
from hideseek.sim.backends import Engine
from hideseek.tracking.tables import read_table, write_table
from hideseek.tracking.wandb_run import Tracker, tracked

Results = tuple[pd.DataFrame, pd.DataFrame]  # the learning curve, and the scores


def transfer_arm(context: JobContext, job: TransferJob, source: Path | None, folder: Path) -> None:
    _write(folder, [_transfer(context, job, source, folder)])


def transfer_phases(context: JobContext, job: TransferJob, run_folder: Path, arm_folder: Path, folder: Path) -> None:
    """From the policy at which each of a run's detected phases is most common."""
    policies, last = get_policy_directory(run_folder), read_final_steps(run_folder)
    for name in PUBLISHED:  # a phase may have moved or gone; its history stays
        for stale in folder.glob(f"*/{name}"):
            stale.unlink()
    results = []
    for row in read_table(run_folder / "evidence.csv").itertuples():
        own = context.model_copy(update={key: f"{getattr(context, key)} from {row.phase}" for key in ("label", "arm")})
        source = get_step_path(policies, row.env_steps)
        curve, scores = _transfer(own, job, source, folder / row.phase, arm_folder if row.env_steps == last else None)
        origin = {"phase": row.phase, "pretrained_steps": row.env_steps}
        results.append((curve.assign(**origin), scores.assign(**origin)))
    _write(folder, results or [(pd.DataFrame(columns=["phase"]),) * 2])


def _write(folder: Path, results: list[Results]) -> None:
    for name, parts in zip(TRANSFER_TABLES, zip(*results, strict=True), strict=True):
        write_table(folder / f"{name}.csv", pd.concat(parts, ignore_index=True))


def _transfer(
    context: JobContext, job: TransferJob, source: Path | None, folder: Path, twin: Path | None = None
) -> Results:
    """`twin` is the folder of an arm that has already learned the test from this policy."""
    weights = load_team_weights(source, job.team) if source else {}
    job = job.model_copy(update={"training": job.training.model_copy(update={"source": compute_checksum(weights, {})})})
    config = job.training.model_dump(mode="json") | job.model_dump(mode="json", exclude={"training"})
    with (
        lock_run_directory(folder),
        create_thread_pool(context.threads) as workers,
        explain_memory_errors(job.training),
        tracked(context, "transfer", config, [source] if source else []) as tracker,
    ):
        if twin:
            curve, scores = (read_table(twin / f"{name}.csv") for name in TRANSFER_TABLES)
        elif job.training.test == "counting":
            curve, scores = _probe(job, weights, tracker, context.threads)
        else:
            curve, scores = _fine_tune(context, job, weights, folder, tracker, workers)
        tracker.log_table("transfer_scores", scores)
        tracker.log_summary({f"score/{row.statistic}": row.trained for row in scores.itertuples()})
    return curve, scores


def _make_held_out_env(job: TransferJob) -> TorchEnv:
    """The same worlds for every arm and seed, on the CPU engine."""
    training = job.training
    return TorchEnv(
        make_transfer_test(
            training.test, job.episodes, 0, job.split, training.physics, layouts_version=training.layouts_version
        )
    )


def _fine_tune(
    context: JobContext, job: TransferJob, weights: Arrays, folder: Path, tracker: Tracker, workers: ThreadPoolExecutor
) -> Results:
    training, ppo = job.training, job.training.ppo
    # Dozens of these small jobs run side by side, so only `device: cuda` puts them on a GPU.
    engine = announce_engine(context.label, "cuda", 1) if context.device == "cuda" else Engine(threads=context.threads)
    runner = make_transfer_runner(training, workers, engine)
    policy = runner.ppo.master_policies.get_policy(AGENT_TEAM)
    untrained = copy.deepcopy(policy)
    load_matching_weights(weights, policy)
    runner.ppo.optimizers[AGENT_TEAM].refresh_network()
    history = History(folder, training, None, runner, engine.name)
    train(runner, history, tracker, Progress(context.label, ppo.in_whole_updates(training.steps)))
    tracker.log_artifact(history.publish())

    def episodes(player: Policy) -> pd.DataFrame:
        return play_episodes(_make_held_out_env(job), {AGENT_TEAM: player}, make_rng("scoring", training.seed))

    curve = learning_curve(
        pd.DataFrame(history.rows), f"episode/{AGENT_TEAM}_return", ppo.worlds * runner.spec.episode_steps
    )
    return curve, compare(*workers.map(episodes, (untrained, policy)))


def _probe(job: TransferJob, weights: Arrays, tracker: Tracker, threads: int) -> Results:
    training, rng = job.training, make_rng("scoring", job.training.seed)
    env = TorchEnv(make_transfer_env(training, 0, training.ppo.worlds, Engine(threads=threads)))
    torch.manual_seed(training.seed)
    policy = Policy(env.spec, training.policy)
    load_matching_weights(weights, policy)
    steps_per_batch = env.worlds * env.spec.episode_steps
    batches = (collect_hidden_states(env, policy, rng) for _ in range(0, training.steps, steps_per_batch))
    rows = []
    for count, right in enumerate(
        fit_probe(batches, collect_hidden_states(_make_held_out_env(job), policy, rng), training.seed), 1
    ):
        rows.append({"env_steps": count * steps_per_batch, "score": right.mean()})
        tracker.log_row({"env_steps": count * steps_per_batch, "probe/accuracy": right.mean()})
    trained = pd.DataFrame({"accuracy": right.astype(float)})
    return pd.DataFrame(rows), compare(trained.assign(accuracy=CHANCE), trained)
