"""The tensor protocol over a NumPy environment, such as a user's task. It steps on the host, whatever the device."""

import numpy as np
import torch
from torch import Tensor

from hideseek.core.arrays import Array, Arrays
from hideseek.core.host_env import HostEnv, Observation
from hideseek.core.specs import DiscreteActions
from hideseek.core.vector_env import PackedObservation, StepBuffers


class HostEnvAdapter:
    """Implements `core.vector_env.VectorEnv`. A statistic appears in `buffers` once an episode has reported it."""

    truncates = True

    def __init__(self, host_env: HostEnv, device: str = "cpu") -> None:
        self.host_env, self.spec, self.worlds = host_env, host_env.spec, host_env.worlds
        self.device = torch.device(device)
        agents, choices = self.spec.agents, self.spec.actions.choices
        action_dtype = torch.int32 if isinstance(self.spec.actions, DiscreteActions) else torch.float64
        self._host_action_dtype = float if action_dtype.is_floating_point else int
        self.buffers = StepBuffers(
            actions=self._allocate(action_dtype, agents, choices),
            observation=self._allocate_observation(),
            reward=self._allocate(torch.float32, agents),
            done=self._allocate(torch.bool),
            terminated=self._allocate(torch.bool),
            unstable=self._allocate(torch.bool),
            final_observation=self._allocate_observation(),
            statistics={},
        )

    @property
    def finished(self) -> bool:
        """Whether the task's own limits say that training should stop."""
        return self.host_env.finished

    def reset(self) -> None:
        """Start an episode in every world."""
        self._write_observation(self.buffers.observation, self.host_env.reset())

    def step(self) -> None:
        """Apply `buffers.actions`, and write all other buffers."""
        buffers = self.buffers
        step = self.host_env.step(buffers.actions.numpy(force=True).astype(self._host_action_dtype))
        self._write_observation(buffers.observation, step.observation)
        _write(buffers.reward, step.reward)
        _write(buffers.done, step.terminated | step.truncated)
        _write(buffers.terminated, step.terminated)
        _write(buffers.unstable, step.unstable)
        if step.ended is not None:
            worlds = step.ended.worlds
            self._write_observation(buffers.final_observation, step.ended.observation, worlds)
            for name, values in step.ended.statistics.items():
                if name not in buffers.statistics:
                    buffers.statistics[name] = self._allocate(torch.float64)
                _write(buffers.statistics[name], values, worlds)

    def get_state(self) -> Arrays:
        """Return all that is needed to continue exactly."""
        return self.host_env.get_state()

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self._write_observation(self.buffers.observation, self.host_env.set_state(state))

    def _write_observation(
        self, target: PackedObservation[Tensor], observation: Observation, worlds: Array | slice = slice(None)
    ) -> None:
        for name, values in vars(observation.pack(self.spec)).items():
            _write(getattr(target, name), values, worlds)

    def _allocate(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.zeros(self.worlds, *shape, dtype=dtype, device=self.device)

    def _allocate_observation(self) -> PackedObservation[Tensor]:
        spec = self.spec
        actor = self._allocate(torch.float32, spec.agents, spec.actor.packed_size)
        masks = (self._allocate(torch.bool, spec.agents) for _ in range(2))
        return PackedObservation(actor, self._allocate(torch.float32, spec.critic.packed_size), *masks)


def _write(target: Tensor, values: Array, worlds: Array | slice = slice(None)) -> None:
    if target.is_cpu:  # NumPy's assignment has a tenth of torch's overhead
        target.numpy()[worlds] = values
    else:
        target[worlds] = torch.tensor(np.asarray(values), dtype=target.dtype, device=target.device)
