"""Construction from blueprint: put a cube squarely on each site."""

from typing import ClassVar

import warp as wp

from hideseek.envs.observations.features import MarkerFeatures, describe_marker
from hideseek.envs.observations.layout import EntitySets
from hideseek.envs.rules import Rules
from hideseek.envs.sim_env import StepOutputs
from hideseek.envs.transfer.base import FIRST_BOX, SITES, SoloEpisode, TransferTest, finish_solo_step
from hideseek.layouts.dimensions import OBJECT_HALF_M
from hideseek.layouts.records import MAX_SITES
from hideseek.sim.geometry import MISS, get_position
from hideseek.sim.runtime import Launch
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False})

REWARD_PER_M = -0.05
SHARPNESS_PER_M = 1.5
PLACEMENT_TOLERANCE_M = 0.1
REWARD_PER_SITE = 3.0
CORNER_COUNT = 4


@wp.struct
class _BlueprintStatistics:
    agent_return: float
    filled_share: float
    success: float


class Blueprint(TransferTest):
    """The episode ends early once every site is filled."""

    episode_steps = 240
    statistics_struct = _BlueprintStatistics
    actor_sets: ClassVar[EntitySets] = {SITES: (MarkerFeatures, MAX_SITES)}
    critic_sets = actor_sets

    def _record_rewards(self) -> list[Launch]:
        return self._record_reward_kernel(_compute_rewards)

    def _record_observation(self, mask: wp.array) -> list[Launch]:
        return [
            *super()._record_observation(mask),
            self._record_kernel(_observe_sites, mask, *self._view_entity_sets(SITES)),
        ]


@wp.func
def _get_corner_offset(corner: int, cos: float, sin: float) -> wp.vec3:
    """Return a vertical edge's midpoint relative to the centre of a cube that is rotated by (cos, sin)."""
    x = wp.where(corner < 2, -OBJECT_HALF_M, OBJECT_HALF_M)
    y = wp.where(corner % 2 == 0, -OBJECT_HALF_M, OBJECT_HALF_M)
    return wp.vec3(cos * x - sin * y, sin * x + cos * y, 0.0)


@wp.func
def _measure_corner_distances(sim: SimArrays, world: int, point: wp.vec3) -> tuple[float, float]:
    """Return the smooth minimum and the minimum of the distances from `point` to the cubes' corners."""
    weighted_sum = float(0.0)
    total_weight = float(0.0)
    nearest_m = float(MISS)
    for slot in range(FIRST_BOX, sim.bodies.shape[1]):
        cube = sim.bodies[world, slot]
        for corner in range(CORNER_COUNT):
            distance = wp.length(get_position(cube) + _get_corner_offset(corner, cube.cos, cube.sin) - point)
            weight = wp.exp(-SHARPNESS_PER_M * distance)
            weighted_sum += weight * distance
            total_weight += weight
            nearest_m = wp.min(nearest_m, distance)
    return weighted_sum / total_weight, nearest_m


@wp.func
def _has_cube_at(sim: SimArrays, world: int, centre: wp.vec3) -> bool:
    for slot in range(FIRST_BOX, sim.bodies.shape[1]):
        if wp.length(get_position(sim.bodies[world, slot]) - centre) < PLACEMENT_TOLERANCE_M:
            return True
    return False


@wp.kernel
def _compute_rewards(
    rules: Rules,
    sim: SimArrays,
    episodes: wp.array[SoloEpisode],
    out: StepOutputs,
    statistics: wp.array[_BlueprintStatistics],
) -> None:
    world = wp.tid()
    total_m = float(0.0)
    site_count = float(0.0)
    filled_count = float(0.0)
    for slot in range(sim.markers.shape[1]):
        site = sim.markers[world, slot]
        if site.present:
            centre = wp.vec3(site.x, site.y, OBJECT_HALF_M)
            worst_corner_m = float(0.0)
            for corner in range(CORNER_COUNT):
                point = centre + _get_corner_offset(corner, 1.0, 0.0)
                smooth_m, nearest_m = _measure_corner_distances(sim, world, point)
                total_m += smooth_m
                worst_corner_m = wp.max(worst_corner_m, nearest_m)
            site_count += 1.0
            filled_count += float(worst_corner_m < PLACEMENT_TOLERANCE_M and _has_cube_at(sim, world, centre))
    solved = filled_count == site_count
    reward = REWARD_PER_M * total_m / (float(CORNER_COUNT) * site_count) + REWARD_PER_SITE * site_count * float(solved)
    if finish_solo_step(rules, sim, episodes, out, world, reward, solved):
        statistics[world] = _BlueprintStatistics(episodes[world].agent_return, filled_count / site_count, float(solved))


@wp.kernel
def _observe_sites(
    rules: Rules,
    sim: SimArrays,
    mask: wp.array[bool],
    actor: wp.array3d[MarkerFeatures],
    critic: wp.array2d[MarkerFeatures],
) -> None:
    world = wp.tid()
    if not mask[world]:
        return
    for slot in range(sim.markers.shape[1]):
        site = sim.markers[world, slot]
        features = describe_marker(sim.bodies[world, 0], site.x, site.y, 1.0, site.present)
        actor[world, 0, slot] = features
        critic[world, slot] = features
