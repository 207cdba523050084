"""Object counting: a motionless agent watches boxes slide out of sight, and is later asked how many went left."""

import warp as wp

from hideseek.envs.rules import Rules
from hideseek.envs.sim_env import StepOutputs
from hideseek.envs.transfer.base import FIRST_BOX, SoloEpisode, TransferTest, finish_solo_step
from hideseek.layouts.counting_room import MIDDLE_M, OUT_OF_SIGHT_M
from hideseek.sim.runtime import Launch
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False})

FIRST_DEPARTURE_STEP, STEPS_BETWEEN_BOXES = 4, 10
BOX_SPEED_M_S = 2.0


@wp.struct
class _CountingStatistics:
    agent_return: float
    went_left: float


class Counting(TransferTest):
    """Actions do nothing, and there is no reward. The answer is the statistic `went_left`."""

    episode_steps = 120
    statistics_struct = _CountingStatistics

    def _record_before_physics(self) -> list[Launch]:
        return [self._record_kernel(_move_boxes, self._episodes)]

    def _record_rewards(self) -> list[Launch]:
        return self._record_reward_kernel(_count_boxes)


@wp.kernel
def _move_boxes(rules: Rules, sim: SimArrays, episodes: wp.array[SoloEpisode]) -> None:
    """Drive each box towards its marker from its departure step until it is out of sight."""
    world = wp.tid()
    sim.commands[world, 0].active = False
    for box in range(sim.markers.shape[1]):
        has_departed = episodes[world].step >= FIRST_DEPARTURE_STEP + STEPS_BETWEEN_BOXES * box
        if has_departed and wp.abs(sim.bodies[world, FIRST_BOX + box].x - MIDDLE_M) < OUT_OF_SIGHT_M:
            sim.bodies[world, FIRST_BOX + box].vx = wp.sign(sim.markers[world, box].x - MIDDLE_M) * BOX_SPEED_M_S


@wp.kernel
def _count_boxes(
    rules: Rules,
    sim: SimArrays,
    episodes: wp.array[SoloEpisode],
    out: StepOutputs,
    statistics: wp.array[_CountingStatistics],
) -> None:
    world = wp.tid()
    if finish_solo_step(rules, sim, episodes, out, world, 0.0, False):
        went_left = float(0.0)
        for slot in range(FIRST_BOX, sim.bodies.shape[1]):
            went_left += float(sim.bodies[world, slot].x > MIDDLE_M)  # the agent faces -y, so its left is +x
        statistics[world] = _CountingStatistics(0.0, went_left)
