"""The public tensor interface, which `hideseek.make(..., device=...)` returns."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError
from hideseek.core.host_env import Observation
from hideseek.envs.actions import SIZES, require_action_shape, validate_actions
from hideseek.envs.sim_env import SimEnv
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.sim.state import SimState


@dataclass(frozen=True)
class TensorStep:
    """The result of one step of every world. Every shape is fixed."""

    observation: Observation  # for a world that ended, the first of its next episode
    reward: Tensor  # (worlds, agents)
    terminated: Tensor  # (worlds,): no reward follows
    truncated: Tensor  # (worlds,): ended early, so a learner bootstraps
    unstable: Tensor  # (worlds,): truncated because the simulation failed; the episode is invalid
    done: Tensor  # (worlds,): terminated or truncated
    final_observation: Observation  # where `done`, the last one from before the reset
    statistics: dict[str, Tensor]  # name -> (worlds,); where `done`, of the episode that ended


class TensorEnv:
    """Tensors in and out, on `device`. The caller owns every tensor that is returned."""

    def __init__(self, sim_env: SimEnv) -> None:
        self.sim_env, self._env = sim_env, TorchEnv(sim_env)
        self.spec, self.worlds, self.device = sim_env.spec, sim_env.worlds, self._env.device
        self._sizes = torch.tensor(SIZES, device=self.device)

    @property
    def state(self) -> SimState:
        """The bodies and walls in SI units, as NumPy records. On CUDA each access copies them to the host."""
        self._wait_for_device()
        return self.sim_env.state

    @property
    def unstable_episodes(self) -> int:
        """How many episodes have ended because the simulation failed."""
        self._wait_for_device()
        return self.sim_env.unstable_episodes

    def reset(self) -> Observation:
        """Start an episode in every world."""
        self._env.reset()
        return self._copy_observation()

    def step(self, actions: Tensor) -> TensorStep:
        """Apply integer actions (worlds, agents, 5), and reset the worlds that end."""
        self._env.buffers.actions.copy_(self._validate_actions(actions))
        self._env.step()
        result = self._env.buffers.convert(torch.clone)
        return TensorStep(
            observation=Observation.from_packed(self.spec, result.observation),
            reward=result.reward,
            terminated=result.terminated,
            truncated=result.unstable.clone(),
            unstable=result.unstable,
            done=result.done,
            final_observation=Observation.from_packed(self.spec, result.final_observation),
            statistics=result.statistics,
        )

    def get_state(self, worlds: Array | None = None) -> Arrays:
        """Return the state of `worlds`, or by default of the batch, as NumPy arrays that any device can load."""
        return self._env.get_state(worlds)

    def set_state(self, state: Arrays, worlds: Array | None = None) -> Observation:
        """Load a state from `get_state` into `worlds`, by default all, and observe the whole batch."""
        self._env.set_state(state, worlds)
        return self._copy_observation()

    def reseed(self, seed: int) -> None:
        """Take later episodes from the start of this seed's layouts."""
        with self._env.use_current_stream():
            self.sim_env.reseed(seed)

    def close(self) -> None:
        """End the running episodes. A reset starts again."""
        self.sim_env.started = False

    def _validate_actions(self, raw_actions: Tensor) -> Tensor:
        actions = torch.as_tensor(raw_actions, device=self.device)
        require_action_shape(tuple(actions.shape), self.worlds, self.spec.agents)
        if actions.is_floating_point() or actions.is_complex() or actions.dtype == torch.bool:
            raise InputError(f"actions must be integers, not {actions.dtype}")
        if ((actions < 0) | (actions >= self._sizes)).any():
            validate_actions(actions.cpu(), self.worlds, self.spec.agents)  # raises, and names the value
        return actions

    def _copy_observation(self) -> Observation:
        return Observation.from_packed(self.spec, self._env.buffers.observation.convert(torch.clone))

    def _wait_for_device(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
