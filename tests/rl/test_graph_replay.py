"""The CUDA executor's logic without a GPU: its graphs are emulated by recording operators and replaying them.

As in a real graph, a replay runs no Python, uses the tensors of the capture, and cannot read a value on the host.
"""

from contextlib import nullcontext
from typing import ClassVar

import pytest
import torch
from rl.builders import assert_equal_states, make_game_runner, make_toy_runner
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hideseek.rl.cuda_graphs import CudaExecutor

HOST_READS = ("_local_scalar_dense", "nonzero", "masked_select", "unique_consecutive")


class EmulatedGraph(TorchDispatchMode):
    replay_counts: ClassVar[list[int]] = []

    def capture_begin(self, *_, **__):
        self.calls, self.has_run = [], True  # unlike a real capture this one runs, so it stands for the first replay
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        assert operator.__name__.split(".")[0] not in HOST_READS
        result = operator(*arguments, **options or {})
        if not operator.is_view:
            self.calls.append((operator, arguments, options or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operator, arguments, options, captured in [] if self.has_run else self.calls:
            for target, value in zip(tree_leaves(captured), tree_leaves(operator(*arguments, **options)), strict=True):
                if isinstance(target, torch.Tensor) and target.data_ptr() != value.data_ptr():
                    target.data.copy_(value)
        self.replay_counts.append(0 if self.has_run else len(self.calls))
        self.has_run = False


class EmulatedStream:
    def __init__(self, *_):
        pass

    def wait_stream(self, _):
        pass


class EagerExecutor(CudaExecutor):
    def run_static(self, function, *arguments):
        function(*arguments)


@pytest.fixture(autouse=True)
def emulate_graphs(monkeypatch, workers):
    stream = EmulatedStream()
    replacements = {
        "CUDAGraph": EmulatedGraph,
        "Stream": EmulatedStream,
        "current_stream": lambda _: stream,
        "stream": nullcontext,
        "set_device": id,
        "graph_pool_handle": tuple,
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(torch.cuda, name, replacement)
    for module in ("actor", "collector", "intrinsic.wrapper"):
        monkeypatch.setattr(f"hideseek.rl.{module}.should_process", lambda _: True)
    monkeypatch.setattr(CudaExecutor, "micro_batch_rows", 64)
    monkeypatch.setattr(EmulatedGraph, "replay_counts", [])


SELF_PLAY = {"restart_share": 0.5, "leader_rate": 0.25, "trained_share": 0.5, "passes": 2, "rollout_steps": 8}


@pytest.mark.parametrize(
    "make_runner",
    [
        lambda executor: make_game_runner(executor, stagger=True, precision="bfloat16", **SELF_PLAY),
        lambda executor: make_game_runner(executor, model={"memory": "lstm", "shared_weights": True}, optimiser="adam"),
        make_toy_runner,
    ],
    ids=["self_play", "shared_lstm", "host_task"],
)
def test_replayed_graphs_train_exactly_as_eager_calls(make_runner):
    graphed, eager = make_runner(CudaExecutor("cpu")), make_runner(EagerExecutor("cpu"))
    assert [graphed.run_iteration() for _ in range(7)] == [eager.run_iteration() for _ in range(7)]
    assert sum(map(bool, EmulatedGraph.replay_counts)) > 100
    if make_runner is not make_toy_runner:  # the toy keeps no state
        assert_equal_states(graphed.get_state(), eager.get_state())
        checkpoint = eager.get_state()
        expected = eager.run_iteration()
        graphed.run_iteration()
        graphed.set_state(checkpoint)  # after the graphs were captured
        assert graphed.run_iteration() == expected


def test_padded_micro_batches_give_the_gradient_of_the_whole_minibatch(executor):
    settings = {"minibatches": 1, "precision": "float32"}
    padded, plain = (make_game_runner(chosen, **settings).run_iteration() for chosen in (CudaExecutor("cpu"), executor))
    assert padded == pytest.approx(plain, rel=1e-4, abs=1e-6)
