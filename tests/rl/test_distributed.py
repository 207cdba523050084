"""Ranks as threads, which communicate over the loopback interface as processes would."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from rl.builders import assert_equal_states, make_game_runner

from hideseek.rl.cpu_parallel import CpuExecutor, create_thread_pool
from hideseek.rl.distributed import ProcessGroup
from hideseek.rl.lockstep import PrimaryRunner, run_worker
from hideseek.rl.optim.optimizer import MixedPrecisionOptimizer
from hideseek.rl.ppo import CRITIC
from hideseek.rl.runner import Runner


@pytest.fixture(autouse=True)
def use_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))


def run_ranks(world_size, drive_primary, checkpoint, executor_class=CpuExecutor, **settings):
    """Call `drive_primary` with rank 0's runner while the others follow. Returns its result, and all the runners.

    They start from `checkpoint`, because threads share the global generator that initialises weights.
    """
    store = torch.distributed.HashStore()

    def build_runner(rank):
        group, runner_class = ProcessGroup(store, rank, world_size), Runner if rank else PrimaryRunner
        return make_game_runner(executor_class(workers), group=group, runner_class=runner_class, **settings)

    with create_thread_pool(2) as workers, ThreadPoolExecutor(world_size) as threads:
        primary, *followers = threads.map(build_runner, range(world_size))
        futures = [threads.submit(run_worker, runner) for runner in followers]
        try:
            primary.set_state(checkpoint)
            result = drive_primary(primary)
        finally:
            primary.stop_workers()
        for future in futures:
            future.result()
    return result, [primary, *followers]


@pytest.mark.parametrize(
    ("world_size", "settings"),
    [
        (2, {"restart_share": 0.5, "leader_rate": 0.2, "trained_share": 0.5, "passes": 2, "stagger": True}),
        (4, {"model": {"shared_weights": True}}),
        (2, {"intrinsic": "count_box_positions"}),
    ],
)
def test_ranks_keep_identical_weights_and_exchange_checkpoints_with_one_process(executor, world_size, settings):
    settings = settings | {"shards": 4, "minibatches": 3}
    single = make_game_runner(executor, **settings)
    for _ in range(3):
        single.run_iteration()
    checkpoint = single.get_state()

    def train(primary):
        return primary.get_state(), [primary.run_iteration() for _ in range(3)], primary.get_state()

    (loaded_state, rows, final_state), runners = run_ranks(world_size, train, checkpoint, **settings)
    assert_equal_states(loaded_state, checkpoint)
    for runner in runners:
        assert sum(collector.env.worlds for collector in runner.collectors.values()) == 16 // world_size
        for name, optimizer in runner.ppo.optimizers.items():
            assert_equal_states(optimizer.get_state(), runners[0].ppo.optimizers[name].get_state())

    # The first rollout precedes any update by the ranks, so it is the same as that of one process.
    expected = {key: value for key, value in single.run_iteration().items() if key.startswith(("episode", "env_steps"))}
    assert expected["episodes"] and {key: rows[0][key] for key in expected} == pytest.approx(expected)
    single.set_state(final_state)
    assert_equal_states(single.get_state(), final_state)
    assert single.run_iteration()["env_steps"] == 7 * 16 * 12


class RecordingExecutor(CpuExecutor):
    """Records each gradient buffer's contents before the reduction, and as the optimizer receives them."""

    def __init__(self, workers):
        super().__init__(workers)
        self.local_gradients, self.applied_gradients = {}, {}

    def compute_gradient(self, objective, indices):
        super().compute_gradient(objective, indices)
        self.local_gradients[objective.gradient] = objective.gradient.clone()

    def run_static(self, function, *arguments):
        if isinstance(optimizer := function.__self__, MixedPrecisionOptimizer):
            self.applied_gradients[optimizer.gradient] = optimizer.gradient.clone()
        function(*arguments)


def test_applied_gradient_is_the_sum_over_ranks_per_sample(executor):
    checkpoint = make_game_runner(executor, minibatches=1).get_state()
    _, runners = run_ranks(2, PrimaryRunner.run_iteration, checkpoint, RecordingExecutor, minibatches=1)
    for name in runners[0].ppo.optimizers:
        local, applied, sample_count = [], [], 0
        for runner in runners:
            storage, gradient = runner.ppo.storage, runner.ppo.optimizers[name].gradient
            local.append(runner._executor.local_gradients[gradient])
            applied.append(runner._executor.applied_gradients[gradient])
            mask = storage.value_loss_mask if name == CRITIC else storage.policy_loss_mask[..., runner.spec.teams[name]]
            sample_count += mask.sum()
        assert not torch.allclose(*local) and torch.equal(*applied)
        torch.testing.assert_close(applied[0], sum(local) / sample_count)
