"""The food variant: pellets that hiders can eat only while none of them is seen."""

import warp as wp

from hideseek.envs.observations.features import MarkerFeatures, describe_marker
from hideseek.envs.rules import Rules, is_any_hider_seen
from hideseek.sim.geometry import get_position
from hideseek.sim.state import Marker, SimArrays
from hideseek.sim.visibility import sees_point

wp.set_module_options({"enable_backward": False})

FOOD = "food"
BITES = 40
EATING_RADIUS_M = 0.5
EMPTY_STEPS = 5
PELLET_HEIGHT_M = 0.1


@wp.struct
class Pellet:
    """The state of the pellet at one marker."""

    bites: int  # that remain
    empty_for: int  # steps
    eaten: int  # bites in this episode


@wp.struct
class FoodArrays:
    """Without food, the last axis of both arrays is empty."""

    pellets: wp.array2d[Pellet]  # (worlds, markers)
    edible: wp.array3d[bool]  # (worlds, hiders, markers): as judged before the bodies moved


@wp.func
def _get_pellet_position(marker: Marker) -> wp.vec3:
    return wp.vec3(marker.x, marker.y, PELLET_HEIGHT_M)


@wp.kernel
def find_edible_pellets(rules: Rules, sim: SimArrays, food: FoodArrays) -> None:
    """A hider can eat only what it sees before it moves, and only if no hider is seen then."""
    world = wp.tid()
    all_hidden = not is_any_hider_seen(rules, sim, world)
    for hider in range(rules.first_seeker):
        for slot in range(sim.markers.shape[1]):
            position = _get_pellet_position(sim.markers[world, slot])
            food.edible[world, hider, slot] = all_hidden and sees_point(sim, world, hider, position)


@wp.func
def _take_bites(food: FoodArrays, world: int, slot: int, requested: int) -> int:
    pellet = food.pellets[world, slot]
    bites = wp.min(requested, pellet.bites)
    if pellet.bites == 0:
        pellet.empty_for += 1
        if pellet.empty_for == EMPTY_STEPS:
            pellet.bites = BITES
            pellet.empty_for = 0
    pellet.bites -= bites
    pellet.eaten += bites
    food.pellets[world, slot] = pellet
    return bites


@wp.func
def feed_hiders(rules: Rules, sim: SimArrays, food: FoodArrays, world: int, reward: wp.array2d[float]) -> None:
    """Add this step's bites, divided equally, to the hiders' rewards."""
    bites = int(0)
    for slot in range(food.pellets.shape[1]):
        requested = int(0)
        for hider in range(rules.first_seeker):
            distance = wp.length(
                get_position(sim.bodies[world, hider]) - _get_pellet_position(sim.markers[world, slot])
            )
            requested += int(food.edible[world, hider, slot] and distance < EATING_RADIUS_M)
        bites += _take_bites(food, world, slot, requested)
    hider_count = int(0)
    for hider in range(rules.first_seeker):
        hider_count += int(sim.bodies[world, hider].present)
    for hider in range(rules.first_seeker):
        if sim.bodies[world, hider].present:
            reward[world, hider] = reward[world, hider] + float(bites) / float(hider_count)


@wp.func
def count_bites(food: FoodArrays, world: int) -> int:
    """Return how many bites have been eaten in this episode."""
    bites = int(0)
    for slot in range(food.pellets.shape[1]):
        bites += food.pellets[world, slot].eaten
    return bites


@wp.func
def refill_pellets(food: FoodArrays, world: int) -> None:
    """Start the world's pellets full."""
    pellet = Pellet()
    pellet.bites = BITES
    for slot in range(food.pellets.shape[1]):
        food.pellets[world, slot] = pellet


@wp.kernel
def observe_food(
    rules: Rules,
    sim: SimArrays,
    food: FoodArrays,
    mask: wp.array[bool],
    actor: wp.array3d[MarkerFeatures],
    critic: wp.array2d[MarkerFeatures],
) -> None:
    """Each agent observes the pellets that it sees. The critic observes all, relative to the first agent."""
    world = wp.tid()
    if not mask[world]:
        return
    for slot in range(sim.markers.shape[1]):
        marker = sim.markers[world, slot]
        amount = float(food.pellets[world, slot].bites) / float(BITES)
        critic[world, slot] = describe_marker(sim.bodies[world, 0], marker.x, marker.y, amount, marker.present)
        for agent in range(rules.agents):
            seen = sees_point(sim, world, agent, _get_pellet_position(marker))
            actor[world, agent, slot] = describe_marker(sim.bodies[world, agent], marker.x, marker.y, amount, seen)
