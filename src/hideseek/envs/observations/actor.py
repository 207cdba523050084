"""What each agent may know: itself, its lidar, and the entities that it sees. The rest is zero."""

from typing import Any

import warp as wp

from hideseek.core.specs import AGENTS
from hideseek.core.vector_env import PackedObservation
from hideseek.envs.observations.features import (
    ClockFeatures,
    PoseFeatures,
    RelationFeatures,
    SizeFeatures,
    describe_clock,
    describe_pose,
    describe_relation,
    describe_size,
)
from hideseek.envs.observations.layout import EntitySets, ObservationLayout
from hideseek.envs.rules import Rules, is_acting
from hideseek.layouts.dimensions import LIDAR_RAYS, REACH_M
from hideseek.layouts.records import HIDERS, NO_INDEX, Slots
from hideseek.sim.geometry import compute_reach_distance
from hideseek.sim.lidar import LANES, scan_lidar
from hideseek.sim.runtime import build_struct
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False, "fast_math": True})

LidarFeatures: Any = wp.types.vector(LIDAR_RAYS, float)


@wp.struct
class _SelfFeatures:
    pose: PoseFeatures
    is_hider: float
    clock: ClockFeatures
    lidar: LidarFeatures


@wp.struct
class _OtherAgentFeatures:
    pose: PoseFeatures
    relation: RelationFeatures
    is_opponent: float
    mask: float


@wp.struct
class _VisibleObjectFeatures:
    pose: PoseFeatures
    relation: RelationFeatures
    size: SizeFeatures
    in_reach: float
    held_by_me: float
    locked: float
    locked_by_me: float
    locked_by_my_team: float
    mask: float


@wp.struct
class ActorOutputs:
    """Views of the actors' packed rows, (worlds, agents, ...)."""

    vector: wp.array2d[_SelfFeatures]
    agents: wp.array3d[_OtherAgentFeatures]
    boxes: wp.array3d[_VisibleObjectFeatures]
    ramps: wp.array3d[_VisibleObjectFeatures]
    present: wp.array2d[bool]
    acting: wp.array2d[bool]


def build_actor_layout(slots: Slots, task_sets: EntitySets) -> ObservationLayout:
    """Return the actors' layout, with the task's own entity sets last."""
    entity_sets = {
        AGENTS: (_OtherAgentFeatures, slots.agents - 1),
        "boxes": (_VisibleObjectFeatures, slots.boxes),
        "ramps": (_VisibleObjectFeatures, slots.ramps),
    }
    return ObservationLayout(_SelfFeatures, entity_sets | task_sets, lidar_size=LIDAR_RAYS, mostly_masked=True)


def view_actor_outputs(layout: ObservationLayout, observation: PackedObservation[wp.array]) -> ActorOutputs:
    """Return the argument through which `observe_actors` writes `observation`."""
    sets = {name: layout.view_set(observation.actor, name) for name in (AGENTS, "boxes", "ramps")}
    masks = {"present": observation.present, "acting": observation.acting}
    return build_struct(ActorOutputs, vector=layout.view_vector(observation.actor), **sets, **masks)


@wp.func
def _describe_self(rules: Rules, sim: SimArrays, world: int, slot: int, step: int) -> _SelfFeatures:
    agent = sim.bodies[world, slot]
    features = _SelfFeatures()
    if agent.present:
        features.pose = describe_pose(agent)
        features.is_hider = float(rules.is_game and agent.team == HIDERS)
        features.clock = describe_clock(rules, step)
        distances = scan_lidar(sim, world, slot)
        for lane in range(LANES):
            distances[lane] = 2.0 * (distances[lane] - 1.0) / (distances[lane] + 1.0)
        lidar = LidarFeatures()
        for ray in range(LIDAR_RAYS):
            lidar[ray] = distances[ray]
        features.lidar = lidar
    return features


@wp.func
def _describe_other_agent(sim: SimArrays, world: int, slot: int, other_slot: int) -> _OtherAgentFeatures:
    features = _OtherAgentFeatures()
    if sim.visible[world, slot, other_slot]:
        agent = sim.bodies[world, slot]
        other = sim.bodies[world, other_slot]
        features.pose = describe_pose(other)
        features.relation = describe_relation(agent, other.x, other.y)
        features.is_opponent = float(other.team != agent.team)
        features.mask = 1.0
    return features


@wp.func
def _describe_visible_object(sim: SimArrays, world: int, slot: int, item_slot: int) -> _VisibleObjectFeatures:
    features = _VisibleObjectFeatures()
    if sim.visible[world, slot, item_slot]:
        agent = sim.bodies[world, slot]
        item = sim.bodies[world, item_slot]
        features.pose = describe_pose(item)
        features.relation = describe_relation(agent, item.x, item.y)
        features.size = describe_size(item)
        features.in_reach = float(compute_reach_distance(agent, item) <= REACH_M)
        features.held_by_me = float(agent.holding == item_slot)
        if item.locked_by != NO_INDEX:
            features.locked = 1.0
            features.locked_by_me = float(item.locked_by == slot)
            features.locked_by_my_team = float(sim.bodies[world, item.locked_by].team == agent.team)
        features.mask = 1.0
    return features


@wp.kernel
def observe_actors(rules: Rules, sim: SimArrays, steps: wp.array[int], mask: wp.array[bool], out: ActorOutputs) -> None:
    """Write the actors' observations of the worlds in `mask`. Launch over (worlds, agents)."""
    world, slot = wp.tid()
    if not mask[world]:
        return
    out.present[world, slot] = sim.bodies[world, slot].present
    out.acting[world, slot] = is_acting(rules, sim, world, slot, steps[world])
    out.vector[world, slot] = _describe_self(rules, sim, world, slot, steps[world])
    for index in range(out.agents.shape[2]):
        out.agents[world, slot, index] = _describe_other_agent(sim, world, slot, index + int(index >= slot))
    for index in range(out.boxes.shape[2]):
        out.boxes[world, slot, index] = _describe_visible_object(sim, world, slot, rules.agents + index)
    first_ramp = rules.agents + out.boxes.shape[2]
    for index in range(out.ramps.shape[2]):
        out.ramps[world, slot, index] = _describe_visible_object(sim, world, slot, first_ramp + index)
