"""The NumPy interface to a built-in task on the CPU."""

import numpy as np
import warp as wp

from hideseek.core.arrays import Array, Arrays
from hideseek.core.host_env import EndedEpisodes, Observation, Step
from hideseek.envs.actions import validate_actions
from hideseek.envs.sim_env import SimEnv


class NumpyEnv:
    """Implements `core.host_env.HostEnv`. `state` has the bodies and walls themselves, in SI units."""

    finished = False

    def __init__(self, sim_env: SimEnv) -> None:
        self.sim_env, self.spec, self.worlds, self.state = sim_env, sim_env.spec, sim_env.worlds, sim_env.state
        self._buffers = sim_env.buffers.convert(wp.array.numpy)

    @property
    def unstable_episodes(self) -> int:
        """How many episodes have ended because the simulation failed."""
        return self.sim_env.unstable_episodes

    def reset(self) -> Observation:
        """Start an episode in every world."""
        self.sim_env.reset()
        return self._copy_observation()

    def step(self, actions: Array) -> Step:
        """Apply integer actions (worlds, agents, 5), and reset the worlds that end."""
        buffers = self._buffers
        buffers.actions[...] = validate_actions(actions, *buffers.reward.shape)
        self.sim_env.step()
        (worlds,) = buffers.done.nonzero()
        ended = None
        if len(worlds):
            final = Observation.from_packed(self.spec, buffers.final_observation.convert(lambda rows: rows[worlds]))
            statistics = {name: values[worlds].astype(float) for name, values in buffers.statistics.items()}
            ended = EndedEpisodes(worlds, final, statistics)
        flags = buffers.terminated.copy(), buffers.unstable.copy(), buffers.unstable.copy()
        return Step(self._copy_observation(), buffers.reward.copy(), *flags, ended)

    def get_state(self, worlds: Array | None = None) -> Arrays:
        """Return the state of `worlds`, or by default all that is needed to continue the batch exactly."""
        return self.sim_env.get_state(worlds)

    def set_state(self, state: Arrays, worlds: Array | None = None) -> Observation:
        """Load a state from `get_state` into `worlds`, by default all, and observe the whole batch."""
        self.sim_env.set_state(state, worlds)
        return self._copy_observation()

    def reseed(self, seed: int) -> None:
        """Take later episodes from the start of this seed's layouts."""
        self.sim_env.reseed(seed)

    def close(self) -> None:
        """End the running episodes. A reset starts again."""
        self.sim_env.started = False

    def _copy_observation(self) -> Observation:
        return Observation.from_packed(self.spec, self._buffers.observation.convert(np.ndarray.copy))
