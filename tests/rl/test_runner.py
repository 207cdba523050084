import numpy as np
import pytest
import torch
from rl.builders import SHORT_EPISODES, assert_equal_states, make_game_runner, make_toy_runner, train_until

from hideseek.config.game import Game
from hideseek.core.serialization import load_arrays, save_arrays
from hideseek.core.specs import ContinuousActions
from hideseek.rl.cpu_parallel import CpuExecutor, create_thread_pool
from hideseek.rl.executor import PADDING, compute_flat_gradient
from hideseek.rl.models.networks import export_weights
from hideseek.rl.optim.optimizer import TrainingDivergedError


@pytest.mark.parametrize("preset", ["lean", "paper"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_runner_learns_a_task_that_needs_masks_and_memory(executor, preset, precision):
    runner = make_toy_runner(executor, preset, {"precision": precision})
    initial_return = train_until(runner, target_return=0.95, max_iterations=40)
    assert initial_return < 0.65


def test_runner_learns_continuous_actions(executor):
    runner = make_toy_runner(executor, actions=ContinuousActions((-2.0,), (2.0,)))
    initial_return = train_until(runner, target_return=0.6, max_iterations=100)
    assert initial_return < 0.1


def test_truncation_is_bootstrapped(executor):
    """An endless reward of 1 has the value 1 / (1 - 0.8) = 5, though episodes are truncated after 4 steps."""
    runner = make_toy_runner(executor, ppo={"discount": 0.8}, ending="truncated")
    for _ in range(40):
        runner.run_iteration()
    normalizer = runner.ppo.return_normalizer
    assert runner.ppo.storage.returns.mean() * normalizer.std + normalizer.mean == pytest.approx(5, abs=0.15)


def test_unstable_episodes_are_counted_and_masked_from_both_losses(executor):
    runner = make_toy_runner(executor, ending="unstable")
    assert runner.run_iteration()["unstable_episodes"] == 2
    for mask in (runner.ppo.storage.policy_loss_mask, runner.ppo.storage.value_loss_mask):
        assert not mask[:, 0].any() and mask[:, 1:].all()


@pytest.mark.parametrize("preset", ["lean", "paper"])
@pytest.mark.parametrize(("name", "stagger"), [("quadrant", False), ("quadrant", True), ("full", False)])
def test_update_reproduces_the_log_probabilities_of_the_rollout(executor, name, stagger, preset):
    """With one step per update no weight has changed yet, so stored hidden states must give the same probabilities."""
    settings = {"minibatches": 1, "precision": "float32", "adam_rate": 0.05, "restart_share": 0.8, "chunk_steps": 6}
    game = Game(name=name, **SHORT_EPISODES)
    runner = make_game_runner(executor, game=game, model={"preset": preset}, stagger=stagger, **settings)
    for _ in range(5):
        row = runner.run_iteration()
        assert row["hiders/approximate_kl"] < 1e-7 and row["seekers/approximate_kl"] < 1e-7
    assert row["hiders/entropy"] < 0.97 * (3 * np.log(11 if preset == "paper" else 3) + 2 * np.log(2))


def test_past_opponents_and_waiting_seekers_are_masked_from_the_policy_loss(executor):
    runner = make_game_runner(executor)
    runner.run_iteration()
    mask = runner.collectors[0].storage.policy_loss_mask
    assert mask[-1, :, 0].tolist() == [False] * 2 + [True] * 6
    assert mask[-1, :, 2].tolist() == [True] * 6 + [False] * 2
    assert mask[:, 3, 2].tolist() == [False] * 6 + [True] * 6


def test_past_opponents_act_with_their_own_weights(executor):
    runner = make_game_runner(executor)
    runner.pool.members[0]["seekers.head.logits.bias"][0] = 50  # always the first level of x
    runner.run_iteration()
    raw_actions = runner.collectors[0].storage.raw_actions[6:, :, 2:, 0]
    assert (raw_actions[:, 6:] == 0).all() and (raw_actions[:, :6] != 0).any()


def test_trained_share_selects_the_chunks_with_the_largest_advantages(executor):
    def select_chunks(trained_share):
        settings = {"worlds": 2, "shards": 1, "rollout_steps": 4, "chunk_steps": 2, "trained_share": trained_share}
        ppo = make_game_runner(executor, game=Game(hiders=1, seekers=1), **settings).ppo
        ppo.storage.advantages[..., 0] = 50  # the other team's
        ppo.storage.advantages[..., 1] = torch.tensor([[1, 0], [1, -3], [9, 2], [0, 0]])
        mask = ppo.storage.policy_loss_mask.fill_(True)
        mask[2, 0, 1] = mask[3, 1, 1] = False
        batch = ppo._select_chunks(slice(1, 2))
        return batch.indices.tolist(), batch.sample_count

    assert select_chunks(0.5) == ([3, 7], 3)
    assert select_chunks(1) == ([1, 3, 5, 7], 6)


@pytest.mark.parametrize("preset", ["lean", "paper"])
def test_padding_adds_nothing_to_losses_diagnostics_or_gradients(executor, preset):
    runner = make_game_runner(executor, model={"preset": preset}, precision="float32", past_opponent_share=0)
    runner.run_iteration()
    indices, padding = torch.arange(0, 190, 9), torch.full([5], PADDING)
    for objective in runner.ppo._objectives.values():
        padded, expected = torch.cat([indices, padding]), compute_flat_gradient(objective, indices)
        assert expected[0].any() and not any(map(torch.any, compute_flat_gradient(objective, padding)))
        torch.testing.assert_close(compute_flat_gradient(objective, padded), expected, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(objective.compute_loss(padded)[0], objective.compute_loss(indices)[0])


def test_results_depend_on_the_seed_and_not_on_the_thread_count(executor):
    with create_thread_pool(3) as three_workers:
        runners = [make_game_runner(executor), make_game_runner(CpuExecutor(three_workers))]
        runners.append(make_game_runner(executor, seed=1))
        rows = [[runner.run_iteration() for _ in range(4)] for runner in runners]
    assert rows[0] == rows[1] != rows[2]
    assert_equal_states(runners[0].get_state(), runners[1].get_state())


def save_and_load(runner, path):
    save_arrays(path, "checkpoint", runner.get_state(), {})
    return load_arrays(path, "checkpoint")[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"restart_share": 0.5, "leader_rate": 0.2, "trained_share": 0.5, "passes": 2},
        {"game": Game(name="full", **SHORT_EPISODES), "model": {"preset": "paper"}, "optimiser": "adam"},
    ],
    ids=["lean", "paper"],
)
def test_checkpoint_resumes_exactly(executor, tmp_path, settings):
    original, resumed = (make_game_runner(executor, **settings) for _ in range(2))
    for _ in range(3):
        original.run_iteration()
    resumed.set_state(save_and_load(original, tmp_path / "state"))
    assert [resumed.run_iteration() for _ in range(4)] == [original.run_iteration() for _ in range(4)]
    assert_equal_states(resumed.get_state(), original.get_state())


def test_non_finite_loss_raises_training_diverged(executor):
    runner = make_game_runner(executor)
    with torch.no_grad():
        runner.ppo.critic.trunk.bias[0] = float("nan")
    with pytest.raises(TrainingDivergedError):
        runner.run_iteration()


def test_restarts_load_visited_states_and_are_excluded_from_statistics(executor):
    runner = make_game_runner(executor, restart_share=0.9, past_opponent_share=0)
    collector, reported_count, done_count = runner.collectors[0], 0, 0
    for _ in range(12):
        runner.run_iteration()
        reported_count += collector.get_statistics().get("episodes", 0)
        done_count += collector.storage.dones.sum()
    state = collector.get_state()
    assert state["restarted"].any() and reported_count < done_count / 2
    visited = state["restarts/env/trails/start_x"][:, 0]
    assert np.isin(state["env/trails/start_x"][state["restarted"], 0], visited).all()


def test_leader_rate_scales_only_the_leading_team_and_only_after_catch_up_steps(executor):
    def measure_weight_changes(**ppo):
        """Return the norm of one matrix's change in the leading team, and in the other."""
        settings = {"rollout_steps": 20, "minibatches": 1, "past_opponent_share": 0, "weight_decay": 0}
        runner = make_game_runner(executor, **settings, **ppo)
        initial, row = export_weights(runner.ppo.master_policies), runner.run_iteration()
        updated = export_weights(runner.ppo.master_policies)
        teams = sorted(runner.spec.teams, key=lambda team: -row[f"episode/{team}_return"])
        names = [f"{team}.encoder.out.weight" for team in teams]
        return [np.linalg.norm(updated[name] - initial[name]) for name in names]

    leader, follower = measure_weight_changes()
    assert measure_weight_changes(leader_rate=0.25) == pytest.approx([leader / 4, follower], rel=1e-3)
    assert measure_weight_changes(leader_rate=0.25, catch_up_after_steps=1) == [leader, follower]


def test_set_learned_state_keeps_the_unstable_episode_count(executor):
    source, continued = make_game_runner(executor), make_game_runner(executor)
    source.collectors[0].unstable_episodes, source.collectors[1].unstable_episodes = 2, 3
    continued.set_learned_state(source.get_state())
    assert continued.run_iteration()["unstable_episodes"] == 5


def test_staggered_episodes_end_evenly_and_partial_ones_are_excluded_from_statistics(executor):
    runner = make_game_runner(executor, worlds=80, shards=1, rollout_steps=20, past_opponent_share=0, stagger=True)
    for expected_episodes in (0, 80):
        row, dones = runner.run_iteration(), runner.ppo.storage.dones
        assert (dones.sum(0) == 1).all() and (dones.sum(1) - 80 / 20).abs().max() <= 1
        assert row["episodes"] == expected_episodes and ("episode/hiders_return" in row) == bool(expected_episodes)


@pytest.mark.parametrize(("iterations", "is_within_window"), [(2, True), (5, False), (7, True)])
def test_staggered_restarts_resume_exactly_at_any_point_of_a_window(executor, tmp_path, iterations, is_within_window):
    """A scoring window covers an episode, which is 5 of these rollouts."""
    original, resumed = (make_game_runner(executor, rollout_steps=4, restart_share=0.8, stagger=True) for _ in range(2))
    for _ in range(iterations):
        original.run_iteration()
    state = save_and_load(original, tmp_path / "state")
    assert ("shards/0/restart_window/dones" in state) == is_within_window
    resumed.set_state(state)
    assert [resumed.run_iteration() for _ in range(6)] == [original.run_iteration() for _ in range(6)]
    assert_equal_states(resumed.get_state(), original.get_state())
    assert all(len(collector.restarts.buffer) for collector in resumed.collectors.values())


def test_episodes_are_staggered_again_after_all_worlds_fail_at_once(executor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file here
    runner = make_game_runner(executor, shards=1, stagger=True, rollout_steps=4)
    env = runner.collectors[0].env
    env.sim_env.state.bodies["vx"][:, 0] = 1e12
    assert runner.run_iteration()["unstable_episodes"] == env.worlds
    assert len(set(env.get_state()["episodes/step"])) > env.worlds / 2
