"""The tensor protocol over a built-in task, on either device and without copies."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
import warp as wp
from torch import Tensor

from hideseek.core.arrays import Array, Arrays
from hideseek.envs.sim_env import SimEnv


@cache
def _convert_stream(stream: torch.cuda.Stream) -> wp.Stream:
    return wp.stream_from_torch(stream)


class TorchEnv:
    """Implements `core.vector_env.RestorableEnv`."""

    finished = False
    truncates = False

    def __init__(self, sim_env: SimEnv) -> None:
        self.sim_env, self.spec, self.worlds = sim_env, sim_env.spec, sim_env.worlds
        self.device = torch.device(wp.device_to_torch(sim_env.device))
        self.buffers = sim_env.buffers.convert(wp.to_torch)
        self._rows, self._mask = wp.to_torch(sim_env.state.rows), wp.to_torch(sim_env.simulator.mask)
        wp.synchronize_device(sim_env.device)  # the arrays were initialised on Warp's own stream

    def use_current_stream(self) -> AbstractContextManager[Any]:
        """Return a context in which `sim_env` queues its work on torch's current stream."""
        if self.device.type != "cuda":
            return nullcontext()
        return wp.ScopedStream(_convert_stream(torch.cuda.current_stream(self.device)), sync_enter=False)

    def reset(self) -> None:
        """Start an episode in every world."""
        with self.use_current_stream():
            self.sim_env.reset()

    def step(self) -> None:
        """Apply `buffers.actions`, which must be valid, and write all other buffers."""
        with self.use_current_stream():
            self.sim_env.step()

    def stagger_episodes(self) -> None:
        """After a reset, advance the worlds' clocks by evenly spread offsets."""
        with self.use_current_stream():
            self.sim_env.stagger_episodes()

    def get_state(self, worlds: Array | None = None) -> Arrays:
        """Return the state of `worlds`, or by default all that is needed to continue the batch exactly."""
        with self.use_current_stream():
            return self.sim_env.get_state(worlds)

    def set_state(self, state: Arrays, worlds: Array | None = None) -> None:
        """Load a state from `get_state` into `worlds`, by default all."""
        with self.use_current_stream():
            self.sim_env.set_state(state, worlds)

    def get_rows(self) -> Tensor:
        """Return a view of every world's state, (worlds, row size) uint8."""
        return self._rows

    def load_rows(self, rows: Tensor, mask: Tensor) -> None:
        """Copy `rows` into the worlds where `mask` is true, and update their observations."""
        torch.where(mask[:, None], rows, self._rows, out=self._rows)
        self._mask.copy_(mask)
        with self.use_current_stream():
            self.sim_env.refresh_masked()

    def encode_rows(self, rows: Tensor) -> Arrays:
        """Convert rows to an array per field."""
        state = self.sim_env.state
        return state.encode_records(np.ascontiguousarray(rows.numpy(force=True)).view(state.row_dtype)[:, 0])

    def decode_rows(self, state: Arrays) -> Tensor:
        """The inverse of `encode_rows`."""
        records = self.sim_env.state.decode_records(state, len(state["bodies/x"]))
        return torch.from_numpy(records[:, None].view(np.uint8)).to(self.device)
