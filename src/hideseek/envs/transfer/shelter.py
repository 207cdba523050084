"""Shelter construction: screen a pillar from rays that come from all round the room."""

import numpy as np
import warp as wp

from hideseek.envs.rules import Rules
from hideseek.envs.sim_env import StepOutputs
from hideseek.envs.transfer.base import SoloEpisode, TransferTest, finish_solo_step
from hideseek.layouts.dimensions import OUTER_WALLS
from hideseek.sim.geometry import Ray, cast_at_body, compute_length, make_ray
from hideseek.sim.runtime import Launch
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False})

REWARD_PER_RAY = -0.001
RAYS_PER_SIDE = 25
LOW_M, HIGH_M = 0.202, 5.798

_RISING = np.linspace(LOW_M, HIGH_M, RAYS_PER_SIDE, endpoint=False)
_PERIMETER = np.concatenate(
    [_RISING, np.full(RAYS_PER_SIDE, HIGH_M), LOW_M + HIGH_M - _RISING, np.full(RAYS_PER_SIDE, LOW_M)]
)
ORIGINS_M = np.stack([_PERIMETER, np.roll(_PERIMETER, RAYS_PER_SIDE)], axis=1)  # anticlockwise, on the floor


@wp.struct
class _ShelterStatistics:
    agent_return: float
    covered_share: float


class ShelterConstruction(TransferTest):
    """Each ray that reaches the pillar is penalised in every step."""

    episode_steps = 150
    statistics_struct = _ShelterStatistics

    def _record_rewards(self) -> list[Launch]:
        self._origins = wp.array(ORIGINS_M, dtype=wp.vec2, device=self.device)
        return self._record_reward_kernel(_compute_rewards, self._origins)


@wp.func
def _reaches_pillar(sim: SimArrays, world: int, ray: Ray, pillar_radius: float) -> bool:
    """`ray` ends on the pillar's axis at t = 1."""
    length = compute_length(ray.direction[0], ray.direction[1])
    pillar_hit = 1.0 - pillar_radius / length
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        aside = (body.x - ray.origin[0]) * ray.direction[1] - (body.y - ray.origin[1]) * ray.direction[0]
        is_near = aside * aside < (body.half_x * body.half_x + body.half_y * body.half_y) * length * length
        if is_near and cast_at_body(ray, body) < pillar_hit:
            return False
    return True


@wp.kernel
def _compute_rewards(
    rules: Rules,
    sim: SimArrays,
    episodes: wp.array[SoloEpisode],
    out: StepOutputs,
    statistics: wp.array[_ShelterStatistics],
    origins: wp.array[wp.vec2],
) -> None:
    world = wp.tid()
    pillar = sim.walls[world, OUTER_WALLS]
    hit_count = float(0.0)
    for index in range(origins.shape[0]):
        origin = wp.vec3(origins[index][0], origins[index][1], 0.0)
        ray = make_ray(origin, wp.vec3(pillar.x, pillar.y, pillar.height / 2.0) - origin)
        hit_count += float(_reaches_pillar(sim, world, ray, pillar.half_x))
    if finish_solo_step(rules, sim, episodes, out, world, REWARD_PER_RAY * hit_count, False):
        statistics[world] = _ShelterStatistics(episodes[world].agent_return, 1.0 - hit_count / float(origins.shape[0]))
