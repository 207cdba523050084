"""Plays a run's trained and untrained teams against each other on a held-out bank."""

from itertools import product
from pathlib import Path

import pandas as pd

from hideseek.authoring.own_game import game_maker
from hideseek.config.jobs import EvaluateJob, JobContext
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.evaluation.evaluator import Evaluator
from hideseek.evaluation.gains import VERSIONS, gains
from hideseek.layouts.banks import Bank
from hideseek.results.policy_files import POLICY_FILES, load_policy
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.tracking.tables import write_table
from hideseek.tracking.wandb_run import tracked


def evaluate_run(context: JobContext, job: EvaluateJob, bank_path: Path, run_directory: Path) -> None:
    """Write matches.csv and gains.csv into `run_directory`."""
    bank = Bank.load(bank_path)
    evaluator = Evaluator(job.game, bank.layouts, job.seed, make_game=game_maker(job.game, Path(context.sources)))
    teams = {
        version: load_policy(run_directory / file, build_game_spec).teams for version, file in POLICY_FILES.items()
    }

    def play_match(pair: tuple[str, ...]) -> pd.DataFrame:
        episodes = evaluator.evaluate_statistics(teams[pair[0]], teams[pair[1]])
        return pd.DataFrame({"hiders": pair[0], "seekers": pair[1], "world": episodes.index}).join(episodes)

    with create_thread_pool(context.threads) as workers:
        matches = pd.concat(workers.map(play_match, product(VERSIONS, repeat=2)), ignore_index=True)
    table = gains(matches)
    write_table(run_directory / "matches.csv", matches)
    write_table(run_directory / "gains.csv", table)

    config = job.model_dump(mode="json") | {"bank": bank.settings.model_dump(mode="json")}
    with tracked(context, "evaluate", config, [bank_path, run_directory / POLICY_FILES["trained"]]) as tracker:
        tracker.log_table("gains", table)
        tracker.log_summary({f"gain/{row.team}_against_{row.opponent}": row.gain for row in table.itertuples()})
