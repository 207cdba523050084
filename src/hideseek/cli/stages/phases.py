"""Replays a run's saved policies, finds its phases, and gathers the evidence for them."""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hideseek.authoring.own_game import game_maker, room_planner
from hideseek.config.jobs import JobContext, PhasesJob
from hideseek.core.errors import InputError
from hideseek.core.serialization import load_json, save_json
from hideseek.envs.hide_and_seek.env import Exploration, build_game_spec
from hideseek.evaluation.evaluator import ANY_EPISODE, Evaluation, Evaluator
from hideseek.evaluation.evidence import Evidence, evaluate_counterfactual
from hideseek.evaluation.phases import find_segments, phase_table
from hideseek.evaluation.ratings import hider_wins, rate
from hideseek.evaluation.strategies import EXPLOITS, STRATEGIES, UNNAMED
from hideseek.layouts.banks import Bank
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.report.page import render_player
from hideseek.report.replay import EXPLORING, LAST_POLICY, build_replay
from hideseek.results.checkpoints import get_step_path
from hideseek.results.policy_files import POLICY_FILES, get_policy_directory, load_policy
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.rl.models.networks import TeamPolicies
from hideseek.tracking.tables import read_table, write_table
from hideseek.tracking.wandb_run import tracked


def find_phases(context: JobContext, job: PhasesJob, bank_path: Path, run_directory: Path) -> None:
    """Write the tables of behaviours, phases, evidence and cross-play, and replays.json, into `run_directory`."""
    bank, run_record = Bank.load(bank_path), load_json(run_directory / "run.json", "results")
    evaluator = Evaluator(
        job.game, bank.layouts[: job.episodes], job.seed, make_game=game_maker(job.game, Path(context.sources))
    )
    policy_directory = get_policy_directory(run_directory)
    if missing := [
        path for steps in run_record["policies"] if not (path := get_step_path(policy_directory, steps)).exists()
    ]:
        raise InputError(f"{missing[0]} is missing. Restore it, or delete {run_directory} to train this run again")
    policy_steps = run_record["policies"]

    def load_checkpoint(steps: int) -> tuple[Evaluator, TeamPolicies]:
        """The evaluator uses the policy's own game, which differs for policies inherited from a continued run."""
        policy = load_policy(get_step_path(policy_directory, steps), build_game_spec)
        return replace(evaluator, game=policy.game), policy.teams

    def evaluate_policy(steps: int) -> Evaluation:
        policy_evaluator, teams = load_checkpoint(steps)
        return policy_evaluator.evaluate_behaviours(teams, teams)

    with create_thread_pool(context.threads) as workers:
        evaluations = dict(zip(policy_steps, workers.map(evaluate_policy, policy_steps), strict=True))
        behaviours = _build_behaviour_table(evaluations, read_table(run_directory / "metrics.csv"))
        segments = find_segments(behaviours)
        phases = phase_table(behaviours, segments)
        reached = {*phases.dropna(subset="onset_steps")["phase"], *segments["phase"]}
        peaks = {
            name: int(behaviours["env_steps"][behaviours[name].idxmax()]) for name in STRATEGIES if name in reached
        }
        pending_evidence = workers.map(
            lambda name: evaluate_counterfactual(name, *load_checkpoint(peaks[name]), peaks[name]), peaks
        )
        cross_play_steps = sorted(
            {policy_steps[round(index)] for index in np.linspace(0, len(policy_steps) - 1, job.cross_play_checkpoints)}
        )
        cross_play_evaluator = replace(evaluator, layouts=bank.layouts[: job.cross_play_episodes])
        cross_play = _evaluate_cross_play(
            cross_play_evaluator, {steps: load_checkpoint(steps)[1] for steps in cross_play_steps}, workers
        )
        evidence = list(pending_evidence)

    tables = {
        "behaviours": behaviours,
        "segments": segments,
        "phases": phases,
        "evidence": pd.DataFrame([row for row, _ in evidence], columns=Evidence._fields),
        "cross_play": cross_play,
        "ratings": rate(cross_play),
    }
    for name, table in tables.items():
        write_table(run_directory / f"{name}.csv", table)
    replays = _select_replays(evaluations, peaks, behaviours, segments)
    replays += [
        build_replay(exact.examples[ANY_EPISODE][0], f"{row.phase} under exact physics", row.env_steps)
        for row, exact in evidence
        if not row.holds_under_exact
    ]
    if run_record["settings"].get("intrinsic"):
        replays.append(
            _build_exploration_replay(
                get_step_path(policy_directory, policy_steps[-1]), job.seed, bank.settings.split, Path(context.sources)
            )
        )
    save_json(run_directory / "replays.json", "replays", {"replays": replays})

    config = job.model_dump(mode="json") | {"bank": bank.settings.model_dump(mode="json")}
    with tracked(context, "phases", config, [bank_path, run_directory / POLICY_FILES["trained"]]) as tracker:
        for row in behaviours.to_dict("records"):
            tracker.log_row({"env_steps": row.pop("env_steps")} | {f"behaviour/{key}": row[key] for key in row})
        for name, table in tables.items():
            tracker.log_table(name, table)
        tracker.log_page("replays", render_player(context.label, replays))


def _build_behaviour_table(evaluations: dict[int, Evaluation], metrics: pd.DataFrame) -> pd.DataFrame:
    seconds = {0: 0.0} | dict(zip(metrics["env_steps"], metrics["time/seconds"], strict=True))
    return pd.DataFrame(
        {"env_steps": steps, "minutes": seconds[steps] / 60, "episodes": len(evaluation.table.dropna())}
        | evaluation.table.mean().to_dict()
        for steps, evaluation in evaluations.items()
    )


def _evaluate_cross_play(evaluator: Evaluator, policies: dict[int, TeamPolicies], workers: Executor) -> pd.DataFrame:
    def play_match(pair: tuple[int, ...]) -> dict[str, float]:
        episodes = evaluator.evaluate_statistics(policies[pair[0]], policies[pair[1]])
        return {"hiders_steps": pair[0], "seekers_steps": pair[1]} | hider_wins(episodes)

    return pd.DataFrame(workers.map(play_match, product(policies, repeat=2)))


def _select_replays(
    evaluations: dict[int, Evaluation], peaks: dict[str, int], behaviours: pd.DataFrame, segments: pd.DataFrame
) -> list[dict[str, Any]]:
    """Return the first episode of each kind, from the policy at which a phase or an exploit is most common."""
    selections = [("untrained", 0, ANY_EPISODE), *((name, steps, name) for name, steps in peaks.items())]
    selections += [(UNNAMED, steps, ANY_EPISODE) for steps in segments.loc[segments["phase"] == UNNAMED, "last_steps"]]
    selections.append((LAST_POLICY, max(evaluations), ANY_EPISODE))
    selections += [(f"exploit: {name}", behaviours["env_steps"][behaviours[name].idxmax()], name) for name in EXPLOITS]
    return [
        build_replay(episode, title, int(steps))
        for title, steps, kind in selections
        for episode in evaluations[steps].examples[kind]
    ]


def _build_exploration_replay(path: Path, seed: int, split: str, sources: Path) -> dict[str, Any]:
    """Return the replay of an intrinsically rewarded policy in the game that it trained in."""
    game = load_policy(path, build_game_spec).explored
    assert game
    policy = load_policy(path, lambda _: build_game_spec(game))
    layouts = ProceduralLayoutSampler(game.arena, 0, split, room_planner(game, sources)).take(0, 1)
    episodes = Evaluator(game, layouts, seed, make_game=Exploration).record_episodes(policy.teams)
    return build_replay(episodes, EXPLORING, policy.env_steps)
