"""Hide-and-seek with a user's reward or rooms."""

import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hideseek.authoring.calling import UserFunction
from hideseek.authoring.references import resolve, warning_of_writes
from hideseek.authoring.seeding import seeded_by
from hideseek.authoring.simulator import State, checked_numbers, for_all
from hideseek.authoring.specs import as_numbers, describe, require_keys
from hideseek.config.game import Game, LayoutConfig, references_of
from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng
from hideseek.envs.actions import SIZES
from hideseek.envs.hide_and_seek.env import GameFactory, HideAndSeek
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.dimensions import FLOOR_M
from hideseek.layouts.records import MAX_CUSTOM_WALLS, NO_INDEX, RoomPlanner
from hideseek.layouts.samplers import LayoutSampler, ProceduralLayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE, Engine
from hideseek.sim.state import MOTION_FIELDS

TRIAL_WORLDS = 5


def game_maker(game: Game, folder: Path, reward: Any = None) -> GameFactory:
    if not game.has_own_reward:
        return HideAndSeek
    return partial(_CustomRewardGame, UserFunction("reward", reward or resolve(game.reward, folder), ("state",)))


def room_planner(arena: LayoutConfig, folder: Path, rooms: Any = None) -> RoomPlanner | None:
    return partial(_plan, UserFunction("rooms", rooms or resolve(arena.rooms, folder), ())) if arena.rooms else None


def try_game(game: Game, folder: Path) -> None:
    with warning_of_writes(references_of(game), folder):
        layouts = ProceduralLayoutSampler(game.arena, 0, room_planner=room_planner(game, folder))
        env = NumpyEnv(game_maker(game, folder)(game, layouts, TRIAL_WORLDS, DEFAULT_ENGINE))
        env.reset()
        for actions in np.random.default_rng(0).integers(
            0, SIZES, (game.episode_steps, TRIAL_WORLDS, env.spec.agents, len(SIZES))
        ):
            env.step(actions)


class _CustomRewardGame(HideAndSeek):
    """Calls the user's function on the host in each step. On CUDA that copies the state both ways."""

    def __init__(
        self, function: UserFunction, game: Game, sampler: LayoutSampler, worlds: int, engine: Engine = DEFAULT_ENGINE
    ) -> None:
        super().__init__(game, sampler, worlds, engine)
        self._function = function

    def advance(self) -> None:
        """Move the bodies, then replace the rewards of the teams that the function returns."""
        super().advance()
        records, reward, teams, label = (
            self.state.read_records(),
            self.buffers.reward.numpy(),
            self.spec.teams,
            self._function.label,
        )
        statistics, is_stable = self._statistics.numpy(), ~self.buffers.unstable.numpy()
        # A game keeps no seed. The bodies' positions follow from it, and are in every checkpoint.
        state_hash = zlib.crc32(records["bodies"]["x"].tobytes() + records["episodes"]["step"].tobytes())
        with seeded_by(make_rng("own reward", self.simulator.layouts.used_count, state_hash)) as rng:
            result = self._function(self._describe_state(records, reward), rng=rng)
        require_keys(result, teams, label, every=False)
        for team, values in result.items():
            present = records["bodies"]["present"][:, teams[team]]
            team_reward = self._parse_reward(values, present.shape, f"{label}, {team}") * present * is_stable[:, None]
            change = (team_reward - reward[:, teams[team]]).sum(axis=1) / present.sum(axis=1)
            records["episodes"][f"{team}_return"] += change
            statistics[f"{team}_return"] = records["episodes"][f"{team}_return"]
            reward[:, teams[team]] = team_reward
        if self.device.is_cuda:
            self.state.write_records(records)
            self._statistics.assign(statistics)
            self.buffers.reward.assign(reward)

    def _parse_reward(self, values: Any, shape: tuple[int, ...], label: str) -> Array:
        numbers = as_numbers(for_all(values, self.worlds))
        if numbers is None or numbers.shape not in (shape, shape[:1]):
            raise InputError(f"{label}: expected numbers of shape {shape[:1]} or {shape}, got {describe(values)}")
        return checked_numbers(numbers.ravel(), numbers.size, label).reshape(self.worlds, -1)

    def _describe_state(self, records: Array, reward: Array) -> State:
        visible, teams = self.state.visible, self.spec.teams
        kinds, steps = np.array(self.state.slots.names), records["episodes"]["step"].copy()
        fields: dict[str, Any] = {"steps": steps, "preparing": steps <= self.game.preparation_steps}
        for kind in self.state.slots._fields:
            bodies = records["bodies"][:, kinds == kind]
            fields[kind] = {name: bodies[name].astype(float) for name in MOTION_FIELDS} | {"present": bodies["present"]}
            if kind in teams:
                (opponents,) = (slots for team, slots in teams.items() if team != kind)
                fields[kind] |= {
                    "reward": reward[:, teams[kind]].copy(),
                    "holding": bodies["holding"] != NO_INDEX,
                    "seen": visible[:, opponents, teams[kind]].any(axis=1),
                }
            else:
                fields[kind]["locked"] = bodies["locked_by"] != NO_INDEX
        return State(fields)


def _plan(function: UserFunction, rng: np.random.Generator) -> Array:
    with seeded_by(rng):
        given = function(rng=rng)
    walls = as_numbers(given)
    if walls is None or (walls.size and walls.shape[1:] != (4,)) or len(np.atleast_1d(walls)) > MAX_CUSTOM_WALLS:
        raise InputError(
            f"{function.label}: expected a list of up to {MAX_CUSTOM_WALLS} walls (x1, y1, x2, y2), "
            f"got {describe(given)}"
        )
    for x1, y1, x2, y2 in (walls := walls.reshape(-1, 4)).tolist():
        if np.isclose(x1, x2) == np.isclose(y1, y2) or not all(0 <= at <= FLOOR_M for at in (x1, y1, x2, y2)):
            raise InputError(
                f"{function.label}: expected each wall to run along x or along y, from 0 to {FLOOR_M:g}, "
                f"got {(x1, y1, x2, y2)}"
            )
    return walls
