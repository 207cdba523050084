"""What the critic knows: the whole world, once for all its agents."""

import warp as wp

from hideseek.config.game import LayoutConfig
from hideseek.core.specs import AGENTS
from hideseek.core.vector_env import PackedObservation
from hideseek.envs.observations.features import (
    ClockFeatures,
    PoseFeatures,
    SizeFeatures,
    describe_clock,
    describe_pose,
    describe_size,
    scale_position,
)
from hideseek.envs.observations.layout import EntitySets, ObservationLayout
from hideseek.envs.rules import Rules, is_any_hider_seen, is_seen, sees_opponent
from hideseek.layouts.dimensions import OUTER_WALLS
from hideseek.layouts.records import HIDERS, NO_INDEX, SEEKERS, Slots, count_wall_slots
from hideseek.sim.runtime import build_struct
from hideseek.sim.state import SimArrays, Wall

wp.set_module_options({"enable_backward": False})


@wp.struct
class _WorldFeatures:
    clock: ClockFeatures
    hider_seen: float
    outer_walls: float


@wp.struct
class _AgentFeatures:
    pose: PoseFeatures
    is_hider: float
    is_seeker: float
    seen: float
    sees_opponent: float
    holding: float
    mask: float


@wp.struct
class _ObjectFeatures:
    pose: PoseFeatures
    size: SizeFeatures
    locked_by_hiders: float
    locked_by_seekers: float
    held_by_hiders: float
    held_by_seekers: float
    mask: float


@wp.struct
class _WallFeatures:
    low_x: float
    high_x: float
    low_y: float
    high_y: float
    mask: float


@wp.struct
class CriticOutputs:
    """Views of the critic's packed rows, (worlds, ...)."""

    vector: wp.array[_WorldFeatures]
    agents: wp.array2d[_AgentFeatures]
    boxes: wp.array2d[_ObjectFeatures]
    ramps: wp.array2d[_ObjectFeatures]
    walls: wp.array2d[_WallFeatures]


def build_critic_layout(config: LayoutConfig, task_sets: EntitySets) -> ObservationLayout:
    """Return the critic's layout, with the task's own entity sets last."""
    slots = Slots.from_config(config)
    entity_sets = {
        AGENTS: (_AgentFeatures, slots.agents),
        "boxes": (_ObjectFeatures, slots.boxes),
        "ramps": (_ObjectFeatures, slots.ramps),
        "walls": (_WallFeatures, count_wall_slots(config) - OUTER_WALLS),
    }
    return ObservationLayout(_WorldFeatures, entity_sets | task_sets)


def view_critic_outputs(layout: ObservationLayout, observation: PackedObservation[wp.array]) -> CriticOutputs:
    """Return the argument through which `observe_critic` writes `observation`."""
    sets = {name: layout.view_set(observation.critic, name) for name in (AGENTS, "boxes", "ramps", "walls")}
    return build_struct(CriticOutputs, vector=layout.view_vector(observation.critic), **sets)


@wp.func
def _describe_agent(rules: Rules, sim: SimArrays, world: int, slot: int) -> _AgentFeatures:
    agent = sim.bodies[world, slot]
    features = _AgentFeatures()
    if agent.present:
        features.pose = describe_pose(agent)
        features.is_hider = float(agent.team == HIDERS)
        features.is_seeker = float(agent.team == SEEKERS)
        features.seen = float(is_seen(rules, sim, world, slot))
        features.sees_opponent = float(sees_opponent(rules, sim, world, slot))
        features.holding = float(agent.holding != NO_INDEX)
        features.mask = 1.0
    return features


@wp.func
def _describe_object(rules: Rules, sim: SimArrays, world: int, slot: int) -> _ObjectFeatures:
    item = sim.bodies[world, slot]
    features = _ObjectFeatures()
    if item.present:
        features.pose = describe_pose(item)
        features.size = describe_size(item)
        if item.locked_by != NO_INDEX:
            features.locked_by_hiders = float(item.locked_by < rules.first_seeker)
            features.locked_by_seekers = float(item.locked_by >= rules.first_seeker)
        holders = wp.vec2(0.0)
        for agent in range(rules.agents):
            if sim.bodies[world, agent].holding == slot:
                holders += wp.vec2(float(agent < rules.first_seeker), float(agent >= rules.first_seeker))
        features.held_by_hiders = holders[0]
        features.held_by_seekers = holders[1]
        features.mask = 1.0
    return features


@wp.func
def _describe_wall(wall: Wall) -> _WallFeatures:
    features = _WallFeatures()
    if wall.present:
        features.low_x = scale_position(wall.x - wall.half_x)
        features.high_x = scale_position(wall.x + wall.half_x)
        features.low_y = scale_position(wall.y - wall.half_y)
        features.high_y = scale_position(wall.y + wall.half_y)
        features.mask = 1.0
    return features


@wp.kernel
def observe_critic(
    rules: Rules, sim: SimArrays, steps: wp.array[int], mask: wp.array[bool], out: CriticOutputs
) -> None:
    """Write the critic's observations of the worlds in `mask`. Launch over worlds."""
    world = wp.tid()
    if not mask[world]:
        return
    features = _WorldFeatures()
    features.clock = describe_clock(rules, steps[world])
    features.hider_seen = float(is_any_hider_seen(rules, sim, world))
    features.outer_walls = float(sim.walls[world, 0].present)
    out.vector[world] = features
    for slot in range(rules.agents):
        out.agents[world, slot] = _describe_agent(rules, sim, world, slot)
    for index in range(out.boxes.shape[1]):
        out.boxes[world, index] = _describe_object(rules, sim, world, rules.agents + index)
    for index in range(out.ramps.shape[1]):
        out.ramps[world, index] = _describe_object(rules, sim, world, rules.agents + out.boxes.shape[1] + index)
    for index in range(out.walls.shape[1]):
        out.walls[world, index] = _describe_wall(sim.walls[world, OUTER_WALLS + index])
