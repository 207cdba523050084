"""A scripted scene whose episode is recorded."""

import torch
from scenes import Scene, act

from hideseek.envs.wrappers.recorder import EpisodeRecorder


class RecordedScene(Scene):
    """`episodes` is complete after `episode_steps` steps."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        initial_state = self.env.get_state()
        self._recorder = EpisodeRecorder(self.env.sim_env)
        self._recorder.reset()
        self._recorder.set_state(initial_state)  # a layout has no yaws, heights or locks
        self.episodes = self._recorder.episodes
        self.episodes.bodies[:, 0], self.episodes.visible[:, 0] = self.env.state.bodies, self.env.state.visible

    def step(self, *actions):
        """Give the first agents these actions; the others stand still."""
        buffers = self._recorder.buffers
        buffers.actions[0] = torch.tensor([*actions, *[act()] * (self.env.spec.agents - len(actions))])
        self._recorder.step()
        assert not buffers.unstable.any()
