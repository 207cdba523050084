"""Hide-and-seek as a batched environment."""

from collections.abc import Callable
from dataclasses import replace

import warp as wp

from hideseek.config.game import Game
from hideseek.core.specs import EnvSpec
from hideseek.envs.hide_and_seek.food import (
    FOOD,
    FoodArrays,
    Pellet,
    count_bites,
    feed_hiders,
    find_edible_pellets,
    observe_food,
    refill_pellets,
)
from hideseek.envs.hide_and_seek.rewards import RewardRules, build_reward_rules, compute_team_mean, write_rewards
from hideseek.envs.hide_and_seek.statistics import (
    Episode,
    GameStatistics,
    PositionHistory,
    summarise_episode,
    track_bodies,
)
from hideseek.envs.observations.features import MarkerFeatures
from hideseek.envs.rules import Rules, is_any_hider_seen
from hideseek.envs.sim_env import SimEnv, StepOutputs, TaskDefinition, finish_step
from hideseek.layouts.records import HIDERS, SEEKERS, Slots
from hideseek.layouts.samplers import LayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE, Engine
from hideseek.sim.runtime import Launch, build_struct
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False})

EXPLORERS = "explorers"


@wp.struct
class _GameArrays:
    episodes: wp.array[Episode]
    histories: wp.array2d[PositionHistory]
    statistics: wp.array[GameStatistics]
    food: FoodArrays
    reward_rules: RewardRules
    is_rewarded: bool


def _define_task(game: Game) -> TaskDefinition:
    slots = Slots.from_config(game)
    food_sets = {FOOD: (MarkerFeatures, game.food)} if game.food else {}
    return TaskDefinition(
        config=game,
        teams={"hiders": slice(0, slots.hiders), "seekers": slice(slots.hiders, slots.agents)},
        episode_steps=game.episode_steps,
        records={
            "episodes": (Episode, ()),
            "trails": (PositionHistory, (sum(slots),)),
            "pellets": (Pellet, (game.food,)),
        },
        statistics=GameStatistics,
        preparation_steps=game.preparation_steps,
        is_game=True,
        actor_sets=food_sets,
        critic_sets=food_sets,
    )


def build_game_spec(game: Game) -> EnvSpec:
    """Return the spec of `game`'s environments without building one."""
    return _define_task(game).build_spec()


class HideAndSeek(SimEnv):
    """Either game, with or without food."""

    _is_rewarded = True

    def __init__(self, game: Game, sampler: LayoutSampler, worlds: int, engine: Engine = DEFAULT_ENGINE) -> None:
        self.game = game
        super().__init__(_define_task(game), sampler, worlds, engine)
        if not game.food:
            del self.buffers.statistics["bites"]

    def _allocate_task_arrays(self) -> None:
        edible = wp.zeros((self.worlds, self.state.slots.hiders, self.game.food), dtype=bool, device=self.device)
        self._arrays = build_struct(
            _GameArrays,
            episodes=self.state.get_array("episodes"),
            histories=self.state.get_array("trails"),
            statistics=self._statistics,
            food=build_struct(FoodArrays, pellets=self.state.get_array("pellets"), edible=edible),
            reward_rules=build_reward_rules(self.game),
            is_rewarded=self._is_rewarded,
        )

    def _record_before_physics(self) -> list[Launch]:
        return [self._record_kernel(find_edible_pellets, self._arrays.food)] if self.game.food else []

    def _record_rewards(self) -> list[Launch]:
        return [self._record_kernel(_compute_rewards, self._arrays, self._outputs)]

    def _record_reset(self) -> list[Launch]:
        return [self._record_kernel(_reset_episodes, self._arrays, self.simulator.mask)]

    def _record_observation(self, mask: wp.array) -> list[Launch]:
        launches = super()._record_observation(mask)
        if self.game.food:
            launches.append(self._record_kernel(observe_food, self._arrays.food, mask, *self._view_entity_sets(FOOD)))
        return launches


class Exploration(HideAndSeek):
    """A game from `Game.explored_by`, with no reward: the learner adds an intrinsic one."""

    _is_rewarded = False

    def __init__(self, game: Game, sampler: LayoutSampler, worlds: int, engine: Engine = DEFAULT_ENGINE) -> None:
        super().__init__(game, sampler, worlds, engine)
        self.spec = replace(self.spec, teams={EXPLORERS: self.spec.teams["hiders"]})
        for name in ("hiders_return", "seekers_return", "seen_share"):
            del self.buffers.statistics[name]


# Builds a game from its settings, its layouts, the number of worlds and an engine.
GameFactory = Callable[[Game, LayoutSampler, int, Engine], HideAndSeek]


@wp.kernel
def _compute_rewards(rules: Rules, sim: SimArrays, game: _GameArrays, out: StepOutputs) -> None:
    world = wp.tid()
    episode = game.episodes[world]
    episode.step += 1
    for slot in range(rules.agents):
        out.reward[world, slot] = 0.0
    if episode.step > rules.preparation_steps and game.is_rewarded:
        write_rewards(rules, game.reward_rules, sim, world, out.reward)
        feed_hiders(rules, sim, game.food, world, out.reward)
        episode.seen_steps += int(is_any_hider_seen(rules, sim, world))
        episode.hiders_return += compute_team_mean(rules, sim, world, HIDERS, out.reward)
        episode.seekers_return += compute_team_mean(rules, sim, world, SEEKERS, out.reward)
    episode = track_bodies(rules, sim, world, game.histories, episode)
    game.episodes[world] = episode
    if finish_step(sim, out, world, episode.step >= rules.episode_steps):
        statistics = summarise_episode(rules, sim, world, game.histories, episode)
        statistics.bites = float(count_bites(game.food, world))
        game.statistics[world] = statistics


@wp.kernel
def _reset_episodes(rules: Rules, sim: SimArrays, game: _GameArrays, mask: wp.array[bool]) -> None:
    world = wp.tid()
    if not mask[world]:
        return
    game.episodes[world] = Episode()
    refill_pellets(game.food, world)
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        game.histories[world, slot] = PositionHistory(body.x, body.y, body.x, body.y)
