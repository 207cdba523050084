"""Tiny environments with known optimal policies, to test the learner apart from the game."""

import numpy as np

from hideseek.core.host_env import EndedEpisodes, Observation, ObservationGroup, Step
from hideseek.core.specs import DiscreteActions, EntitySetSpec, EnvSpec, ObservationSpec


class Recall:
    """A cue is the one unmasked entity of the first step. The last step's reward is 1 for naming its sign.

    With continuous actions it falls with the distance from the action to the cue. With `ending` "truncated"
    or "unstable" every step's reward is 1, and episodes end in that way.
    """

    STEPS = 4
    finished = False

    def __init__(self, worlds, seed=0, actions=None, ending="terminated"):
        self.worlds, self.ending, self.rng = worlds, ending, np.random.default_rng(seed)
        actor = ObservationSpec(("clock", "a", "b", "c"), {"cues": EntitySetSpec(3, ("sign",))}, lidar_size=3)
        critic = ObservationSpec(("clock",), {"agents": EntitySetSpec(1, ("sign",))})
        self.spec = EnvSpec(actor, critic, actions or DiscreteActions((2,)), {"player": slice(0, 1)}, self.STEPS)

    @property
    def sign(self):
        """Each world's cue, -1 or 1."""
        return self.signs[np.arange(self.worlds), self.cue_slots]

    def reset(self):
        """Start an episode in every world."""
        self.time, self.signs = 0, self.rng.choice([-1.0, 1.0], (self.worlds, 3))
        self.cue_slots = self.rng.integers(0, 3, self.worlds)
        return self._build_observation()

    def step(self, actions):
        """Apply `actions`. All worlds end on the same step."""
        self.time += 1
        done = np.full(self.worlds, self.time == self.STEPS)
        if isinstance(self.spec.actions, DiscreteActions):
            score = actions[:, 0, 0] == (self.sign > 0)
        else:
            score = 1 - abs(actions[:, 0, 0] - self.sign)
        reward = (score * done if self.ending == "terminated" else np.ones(self.worlds)).astype(np.float32)
        observation, ended = self._build_observation(), None
        if done[0]:
            ended = EndedEpisodes(np.arange(self.worlds), observation, {"player_return": reward})
            observation = self.reset()
        unstable = done & (self.ending == "unstable") & (np.arange(self.worlds) == 0)
        terminated = done & (self.ending == "terminated")
        return Step(observation, reward[:, None], terminated, done & ~terminated, unstable, ended)

    def _build_observation(self):
        clock = self.time / self.STEPS if self.ending == "terminated" else 0
        vector = np.tile(np.float32([clock, 0, 0, 0]), (self.worlds, 1, 1))
        mask = (np.arange(3) == self.cue_slots[:, None]) & (self.time == 0)
        present = np.ones((self.worlds, 1), bool)
        actor = ObservationGroup(vector, {"cues": (self.signs * mask)[:, None, :, None]}, {"cues": mask[:, None]})
        critic = ObservationGroup(vector[:, 0, :1], {"agents": self.sign[:, None, None]}, {"agents": present})
        return Observation(actor, critic, present, present)
