"""Evaluation through every kind of environment, and on every engine."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hideseek.cli.watch import SHIPPED
from hideseek.envs.hide_and_seek.env import HideAndSeek, build_game_spec
from hideseek.envs.wrappers.host_adapter import HostEnvAdapter
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.envs.wrappers.recorder import EpisodeRecorder
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.evaluator import Evaluator
from hideseek.evaluation.evidence import COUNTERFACTUALS, evaluate_counterfactual
from hideseek.evaluation.matches import play_episodes
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.results.policy_files import load_policy
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.sim.backends import Engine

CUDA = pytest.param("cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"))


@pytest.fixture(scope="module")
def policy():
    return load_policy(SHIPPED["ramp_defence"], build_game_spec)


@pytest.fixture(scope="module")
def evaluator(policy):
    return Evaluator(policy.game, ProceduralLayoutSampler(policy.game.arena, 0).take(0, 8), seed=0)


def test_every_wrapper_gives_the_same_float64_statistics(policy):
    def play_through(wrap):
        env = wrap(HideAndSeek(policy.game, ProceduralLayoutSampler(policy.game.arena, 0), worlds=4))
        policies = {team: policy.teams.get_policy(team) for team in env.spec.teams}
        return play_episodes(env, policies, np.random.default_rng(0))

    expected = play_through(TorchEnv)
    assert len(expected.dropna()) == 4 and (expected.dtypes == np.float64).all()
    assert play_through(EpisodeRecorder).equals(expected)
    assert play_through(lambda env: HostEnvAdapter(NumpyEnv(env))).equals(expected)


def test_concurrent_evaluations_give_equal_results(policy, evaluator):
    with create_thread_pool(2) as workers:
        first, second = workers.map(evaluator.evaluate_behaviours, [policy.teams] * 2, [policy.teams] * 2)
    assert first.table.equals(second.table)


@pytest.mark.parametrize("device", [pytest.param("cpu", marks=pytest.mark.slow), CUDA])
def test_behaviours_and_counterfactuals_run_on_mujoco_warp(policy, evaluator, device):
    evaluator = replace(evaluator, engine=Engine("mujoco_warp", device))
    baseline = evaluator.evaluate_behaviours(policy.teams, policy.teams).table
    altered = COUNTERFACTUALS["ramp_defence"].apply(evaluator).evaluate_statistics(policy.teams, policy.teams)
    assert baseline["shelter"].any() and baseline["ramp_defence"].any()
    assert altered["ramps_locked"].mean() < baseline["ramps_locked"].mean()


def test_hiders_lose_return_without_their_shelter(policy, evaluator):
    evidence, exact = evaluate_counterfactual("shelter", evaluator, policy.teams, env_steps=7)
    assert (evidence.team, evidence.worlds, evidence.env_steps) == ("hiders", 8, 7)
    assert evidence.loss > 0 and exact.examples["shelter"][0].game.physics == "exact"
