import pytest
import torch
from scenes import EAST, Scene, act, body

from hideseek.config.game import Game
from hideseek.config.learning import ModelConfig
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.evaluator import Evaluator
from hideseek.evaluation.evidence import COUNTERFACTUALS
from hideseek.evaluation.phases import ONSET_EXCESS
from hideseek.evaluation.strategies import EXPLOITS, STRATEGIES
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.rl.models.networks import TeamPolicies


def build_untrained(name, worlds):
    torch.manual_seed(0)
    game = Game(name=name)
    return Evaluator(game, ProceduralLayoutSampler(game.arena, 0).take(0, worlds), seed=0), TeamPolicies(
        build_game_spec(game), ModelConfig()
    )


@pytest.mark.parametrize(("name", "worlds"), [("quadrant", 300), ("full", 48)])
def test_an_untrained_policy_uses_no_tools_and_breaks_nothing(name, worlds):
    evaluator, teams = build_untrained(name, worlds)
    table = evaluator.evaluate_behaviours(teams, teams).table
    assert len(table) == worlds
    assert table[[strategy for strategy in STRATEGIES if strategy != "chasing"]].mean().max() < ONSET_EXCESS / 5
    assert not table[list(EXPLOITS)].to_numpy().any()


def test_an_evaluation_repeats_exactly_and_removing_ramps_removes_only_them():
    evaluator, teams = build_untrained("quadrant", 32)
    baseline = evaluator.evaluate_statistics(teams, teams)
    assert baseline.equals(evaluator.evaluate_statistics(teams, teams))
    without = COUNTERFACTUALS["ramp_use"].apply(evaluator).evaluate_statistics(teams, teams)
    assert baseline["ramp_move_m"].max() > 0 == without["ramp_move_m"].max()
    assert without["box_move_m"].max() > 0 and evaluator.layouts.starts["present"].all()


def alter_actions(phase, scene, agent_actions):
    env, actions = TorchEnv(scene.env.sim_env), torch.tensor([agent_actions], dtype=torch.int32)
    COUNTERFACTUALS[phase].apply(Evaluator(env.sim_env.game, None, 0)).alter(env, actions)
    return actions.numpy()


@pytest.mark.parametrize(
    ("phase", "hider", "seeker"),
    [
        ("chasing", act(5, 5, 5, 1, 1), act(0, 0, 5, 1, 1)),
        ("shelter", act(5, 5, 5, 0, 0), act(5, 5, 5, 1, 1)),
        ("box_surfing", act(5, 5, 5, 1, 1), act(5, 5, 5, 0, 1)),
        ("surf_defence", act(5, 5, 5, 1, 0), act(5, 5, 5, 1, 1)),
    ],
)
def test_a_counterfactual_takes_away_only_its_tool(phase, hider, seeker):
    assert alter_actions(phase, Scene(), [act(5, 5, 5, 1, 1)] * 2).tolist() == [[hider, seeker]]


def test_without_ramp_defence_hiders_still_use_boxes():
    scene = Scene(hiders=[body(0, 0, EAST), body(0, 3, EAST)], boxes=[body(0.45, 3)], ramps=[body(0.45, 0)])
    scene.env.step(alter_actions("ramp_defence", scene, [act(grab=1, lock=1)] * 3))
    assert scene.bodies["holding"][:2].tolist() == [-1, 3]
    assert scene.bodies["locked_by"][3:].tolist() == [1, -1]
