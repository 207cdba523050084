"""Lock and return, and sequential lock: lock every box, in an order that the agent cannot see."""

from typing import ClassVar

import warp as wp

from hideseek.envs.observations.features import MarkerFeatures, describe_marker
from hideseek.envs.observations.layout import EntitySets
from hideseek.envs.rules import Rules
from hideseek.envs.sim_env import StepOutputs
from hideseek.envs.transfer.base import FIRST_BOX, SITES, SoloEpisode, TransferTest, finish_solo_step, is_last_step
from hideseek.layouts.records import BOX, NO_INDEX
from hideseek.sim.geometry import compute_length
from hideseek.sim.runtime import Launch
from hideseek.sim.state import RecordTypes, SimArrays

wp.set_module_options({"enable_backward": False})

LOCK_REWARD = 5.0
SHAPING_PER_M = 0.5
DONE_REWARD = 1.0
HOME_RADIUS_M = 0.1


@wp.struct
class _Goal:
    """The goal is the target box, or the start once all boxes are locked."""

    start_x: float
    start_y: float
    goal_x: float
    goal_y: float
    goal_m: float  # the agent's distance from it
    target: int  # the first unlocked box's slot, or NO_INDEX
    locked: int  # how many boxes are
    done: bool


@wp.struct
class _LockingStatistics:
    agent_return: float
    boxes_locked: float
    success: float


class SequentialLock(TransferTest):
    """Only the critic observes the goal."""

    episode_steps = 120
    statistics_struct = _LockingStatistics
    task_records: ClassVar[RecordTypes] = {"quests": (_Goal, ())}
    critic_sets: ClassVar[EntitySets] = {SITES: (MarkerFeatures, 1)}
    must_return: ClassVar[bool] = False

    def _record_rewards(self) -> list[Launch]:
        return self._record_reward_kernel(_compute_rewards, self.state.get_array("quests"), self.must_return)

    def _record_reset(self) -> list[Launch]:
        reset_goals = self._record_kernel(_reset_goals, self.state.get_array("quests"), self.simulator.mask)
        return [*super()._record_reset(), reset_goals]

    def _record_observation(self, mask: wp.array) -> list[Launch]:
        observe = self._record_kernel(
            _observe_goals, self.state.get_array("quests"), mask, *self._view_entity_sets(SITES)
        )
        return [*super()._record_observation(mask), observe]


class LockAndReturn(SequentialLock):
    """The agent must also go back to its start, and is penalised if the box ends unlocked."""

    must_return = True


@wp.func
def _update_goal(sim: SimArrays, world: int, start_x: float, start_y: float) -> _Goal:
    """Find the target, and make it the only unlocked box that responds to the lock bit."""
    target = int(NO_INDEX)
    locked_count = int(0)
    position = wp.vec2(start_x, start_y)
    for slot in range(FIRST_BOX, sim.bodies.shape[1]):
        box = sim.bodies[world, slot]
        if box.kind == BOX:
            if box.locked_by != NO_INDEX:
                locked_count += 1
            elif target == NO_INDEX:
                target = slot
                position = wp.vec2(box.x, box.y)
            sim.bodies[world, slot].lockable = box.locked_by != NO_INDEX or target == slot
    agent = sim.bodies[world, 0]
    distance = compute_length(position[0] - agent.x, position[1] - agent.y)
    return _Goal(start_x, start_y, position[0], position[1], distance, target, locked_count, False)


@wp.kernel
def _reset_goals(rules: Rules, sim: SimArrays, goals: wp.array[_Goal], mask: wp.array[bool]) -> None:
    world = wp.tid()
    if mask[world]:
        goals[world] = _update_goal(sim, world, sim.bodies[world, 0].x, sim.bodies[world, 0].y)


@wp.kernel
def _compute_rewards(
    rules: Rules,
    sim: SimArrays,
    episodes: wp.array[SoloEpisode],
    out: StepOutputs,
    statistics: wp.array[_LockingStatistics],
    goals: wp.array[_Goal],
    must_return: bool,
) -> None:
    world = wp.tid()
    previous = goals[world]
    goal = _update_goal(sim, world, previous.start_x, previous.start_y)
    progress_m = -goal.goal_m  # a box was unlocked
    if goal.target == previous.target:
        progress_m = wp.where(goal.target != NO_INDEX or must_return, previous.goal_m - goal.goal_m, 0.0)
    elif previous.target != NO_INDEX and sim.bodies[world, previous.target].locked_by != NO_INDEX:
        progress_m = previous.goal_m
    goal.done = goal.target == NO_INDEX and (goal.goal_m < HOME_RADIUS_M or not must_return)
    goals[world] = goal
    reward = LOCK_REWARD * float(goal.locked - previous.locked) + SHAPING_PER_M * progress_m
    reward += DONE_REWARD * float(goal.done)
    if must_return and goal.target != NO_INDEX and is_last_step(rules, episodes, world):
        reward -= LOCK_REWARD
    if finish_solo_step(rules, sim, episodes, out, world, reward, False):
        statistics[world] = _LockingStatistics(episodes[world].agent_return, float(goal.locked), float(goal.done))


@wp.kernel
def _observe_goals(
    rules: Rules, sim: SimArrays, goals: wp.array[_Goal], mask: wp.array[bool], critic: wp.array2d[MarkerFeatures]
) -> None:
    world = wp.tid()
    if mask[world]:
        goal = goals[world]
        critic[world, 0] = describe_marker(sim.bodies[world, 0], goal.goal_x, goal.goal_y, float(goal.done), True)
