"""Records whole episodes, for the detector and for replays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hideseek.config.game import Game
from hideseek.core.arrays import Array
from hideseek.envs.hide_and_seek.env import HideAndSeek
from hideseek.envs.wrappers.torch_env import TorchEnv


@dataclass(frozen=True)
class Episodes:
    """Frame 0 is the start, and frame t follows step t. The records are the structs of `sim.state`."""

    game: Game
    walls: Array  # (episodes, wall slots) of Wall
    bodies: Array  # (episodes, frames, body slots) of Body
    visible: Array  # (episodes, frames, agents, body slots)
    food: Array  # (episodes, pellets) of Marker

    def __len__(self) -> int:
        return len(self.walls)

    def __getitem__(self, index: Any) -> "Episodes":
        return Episodes(self.game, self.walls[index], self.bodies[index], self.visible[index], self.food[index])


class EpisodeRecorder(TorchEnv):
    """`episodes` holds each world's first episode after a reset. It is complete after `spec.episode_steps` steps."""

    def __init__(self, game_env: HideAndSeek) -> None:
        super().__init__(game_env)
        self._game = game_env.game

    def reset(self) -> None:
        """Start an episode in every world, and a new recording."""
        with self.use_current_stream():
            self.sim_env.reset()
            state, frame_count = self.sim_env.state, self.spec.episode_steps + 1
            bodies, visible = (
                np.zeros((self.worlds, frame_count, *frame.shape[1:]), frame.dtype)
                for frame in (state.bodies, state.visible)
            )
            self.episodes = Episodes(self._game, state.walls.copy(), bodies, visible, state.markers.copy())
            self._frame_count = 0
            self._record_frame()

    def step(self) -> None:
        """Step, and record the frame before any world is reset."""
        with self.use_current_stream():
            self.sim_env.advance()
            if self._frame_count <= self.spec.episode_steps:
                self._record_frame()
            self.sim_env.observe_and_reset()

    def _record_frame(self) -> None:
        state = self.sim_env.state
        self.episodes.bodies[:, self._frame_count] = state.bodies
        self.episodes.visible[:, self._frame_count] = state.visible
        self._frame_count += 1
