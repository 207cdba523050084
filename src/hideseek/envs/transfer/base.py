"""What the transfer tests share: one agent, which observes and acts as in the game."""

from typing import Any, ClassVar

import warp as wp

from hideseek.config.game import SimConfig
from hideseek.envs.observations.layout import EntitySets
from hideseek.envs.rules import Rules
from hideseek.envs.sim_env import SimEnv, StepOutputs, TaskDefinition, finish_step
from hideseek.layouts.samplers import LayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE, Engine
from hideseek.sim.runtime import Launch
from hideseek.sim.state import RecordTypes, SimArrays

wp.set_module_options({"enable_backward": False})

AGENT_TEAM = "agent"
FIRST_BOX = 1
SITES = "sites"


@wp.struct
class SoloEpisode:
    """A world's running totals."""

    agent_return: float
    step: int


class TransferTest(SimEnv):
    """A subclass declares its class variables, and a reward kernel that ends in `finish_solo_step`."""

    episode_steps: ClassVar[int]
    statistics_struct: ClassVar[Any]
    task_records: ClassVar[RecordTypes] = {}
    actor_sets: ClassVar[EntitySets] = {}
    critic_sets: ClassVar[EntitySets] = {}

    def __init__(self, config: SimConfig, sampler: LayoutSampler, worlds: int, engine: Engine = DEFAULT_ENGINE) -> None:
        task = TaskDefinition(
            config=config,
            teams={AGENT_TEAM: slice(0, 1)},
            episode_steps=self.episode_steps,
            records={"episodes": (SoloEpisode, ())} | self.task_records,
            statistics=self.statistics_struct,
            actor_sets=self.actor_sets,
            critic_sets=self.critic_sets,
        )
        super().__init__(task, sampler, worlds, engine)

    def _allocate_task_arrays(self) -> None:
        self._episodes = self.state.get_array("episodes")

    def _record_reset(self) -> list[Launch]:
        return [self._record_kernel(_reset_episodes, self._episodes, self.simulator.mask)]

    def _record_reward_kernel(self, kernel: Any, *arguments: Any) -> list[Launch]:
        """Bind a kernel that takes the rules, the simulator's arrays, the episodes, the outputs and the statistics."""
        return [self._record_kernel(kernel, self._episodes, self._outputs, self._statistics, *arguments)]


@wp.func
def is_last_step(rules: Rules, episodes: wp.array[SoloEpisode], world: int) -> bool:
    """Whether the step just taken, which `finish_solo_step` has yet to count, reaches the horizon."""
    return episodes[world].step + 1 >= rules.episode_steps


@wp.func
def finish_solo_step(
    rules: Rules,
    sim: SimArrays,
    episodes: wp.array[SoloEpisode],
    out: StepOutputs,
    world: int,
    reward: float,
    solved: bool,
) -> bool:
    """Count the step and its reward. Returns whether the episode ended: at the horizon, or early if `solved`."""
    episode_over = solved or is_last_step(rules, episodes, world)
    episode = episodes[world]
    episodes[world] = SoloEpisode(episode.agent_return + reward, episode.step + 1)
    out.reward[world, 0] = reward
    return finish_step(sim, out, world, episode_over)


@wp.kernel
def _reset_episodes(rules: Rules, sim: SimArrays, episodes: wp.array[SoloEpisode], mask: wp.array[bool]) -> None:
    world = wp.tid()
    if mask[world]:
        episodes[world] = SoloEpisode()
