"""Scores a task's trained and untrained policies on held-out episodes, and finds its change points."""

from pathlib import Path

import pandas as pd

from hideseek.authoring.loading import load_task
from hideseek.authoring.task_env import TaskEnv
from hideseek.config.jobs import JobContext, ScoreJob
from hideseek.core.rng import derive_seed, make_rng
from hideseek.envs.wrappers.host_adapter import HostEnvAdapter
from hideseek.evaluation.matches import play_episodes
from hideseek.evaluation.scores import compare, find_changes
from hideseek.results.policy_files import POLICY_FILES, load_teams
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.tracking.tables import read_table, write_table
from hideseek.tracking.wandb_run import tracked


def score_run(context: JobContext, job: ScoreJob, run_directory: Path) -> None:
    """Write scores.csv and changes.csv into `run_directory`."""
    task = load_task(job.task, Path(context.sources))

    def play_lesson(lesson: int, version: str) -> pd.DataFrame:
        env = TaskEnv(task, job.episodes, derive_seed(job.split, job.seed, lesson), 1, job.discount, lesson)
        teams = load_teams(run_directory / POLICY_FILES[version], env.spec)
        policies = {team: teams.get_policy(team) for team in env.spec.teams}
        return play_episodes(HostEnvAdapter(env), policies, make_rng("scoring", job.seed, lesson))

    lesson_scores = []
    with create_thread_pool(context.threads) as workers:
        for index, lesson in enumerate(task.lessons):
            lesson_scores.append(compare(*workers.map(play_lesson, (index, index), ("untrained", "trained"))))
            lesson_scores[-1].insert(0, "lesson", lesson.name)
    tables = {
        "scores": pd.concat(lesson_scores, ignore_index=True),
        "changes": find_changes(read_table(run_directory / "metrics.csv")),
    }
    for name, table in tables.items():
        write_table(run_directory / f"{name}.csv", table)

    with tracked(
        context, "evaluate", job.model_dump(mode="json"), [run_directory / POLICY_FILES["trained"]]
    ) as tracker:
        for name, table in tables.items():
            tracker.log_table(name, table)
        tracker.log_summary({f"score/{row.statistic}": row.trained for row in lesson_scores[-1].itertuples()})
