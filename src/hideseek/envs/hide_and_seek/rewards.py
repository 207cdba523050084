"""The rewards of hide-and-seek."""

import warp as wp

from hideseek.config.game import Game
from hideseek.envs.rules import Rules, get_team_end, get_team_start, is_any_hider_seen, is_seen, sees_opponent
from hideseek.layouts.records import HIDERS, SEEKERS
from hideseek.sim.runtime import build_struct
from hideseek.sim.state import Body, SimArrays

OUT_OF_BOUNDS_REWARD = -10.0
ALLOWED_AREA_M = {"quadrant": (0.1, 5.9), "full": (-6.0, 12.0)}
TEAM, INDIVIDUAL, TEAM_MEAN = range(3)
SHARING = {"team": TEAM, "individual": INDIVIDUAL, "team_mean": TEAM_MEAN}


@wp.struct
class RewardRules:
    """How rewards are shared, and the area that bodies must stay in."""

    sharing: int
    low_m: float
    high_m: float
    penalise_outside_objects: bool


def build_reward_rules(game: Game) -> RewardRules:
    """Return the `RewardRules` of `game`. A user's reward function starts from the team reward."""
    low_m, high_m = ALLOWED_AREA_M[game.name]
    sharing = SHARING.get(game.reward, TEAM)
    return build_struct(
        RewardRules, sharing=sharing, low_m=low_m, high_m=high_m, penalise_outside_objects=game.name == "quadrant"
    )


@wp.func
def compute_team_mean(rules: Rules, sim: SimArrays, world: int, team: int, reward: wp.array2d[float]) -> float:
    """Return the mean reward of the team's present members, or 0 if there are none."""
    total = float(0.0)
    member_count = int(0)
    for slot in range(get_team_start(rules, team), get_team_end(rules, team)):
        total += reward[world, slot]
        member_count += int(sim.bodies[world, slot].present)
    return total / float(wp.max(member_count, 1))


@wp.func
def _is_out_of_bounds(reward_rules: RewardRules, body: Body) -> bool:
    return body.present and (
        wp.min(body.x, body.y) < reward_rules.low_m or wp.max(body.x, body.y) > reward_rules.high_m
    )


@wp.func
def write_rewards(
    rules: Rules, reward_rules: RewardRules, sim: SimArrays, world: int, reward: wp.array2d[float]
) -> None:
    """Write the rewards of a step after preparation into the world's zeroed row of `reward`."""
    any_hider_seen = is_any_hider_seen(rules, sim, world)
    for team in range(2):
        for slot in range(get_team_start(rules, team), get_team_end(rules, team)):
            sighting = bool(any_hider_seen)
            if reward_rules.sharing != TEAM:
                sighting = (
                    is_seen(rules, sim, world, slot) if team == HIDERS else sees_opponent(rules, sim, world, slot)
                )
            if sim.bodies[world, slot].present:
                reward[world, slot] = wp.where(sighting == (team == SEEKERS), 1.0, -1.0)
        if reward_rules.sharing == TEAM_MEAN:
            mean = compute_team_mean(rules, sim, world, team, reward)
            for slot in range(get_team_start(rules, team), get_team_end(rules, team)):
                reward[world, slot] = wp.where(sim.bodies[world, slot].present, mean, 0.0)

    object_is_outside = bool(False)
    for slot in range(rules.agents, sim.bodies.shape[1]):
        if reward_rules.penalise_outside_objects and _is_out_of_bounds(reward_rules, sim.bodies[world, slot]):
            object_is_outside = True
    for slot in range(rules.agents):
        agent = sim.bodies[world, slot]
        if agent.present and (object_is_outside or _is_out_of_bounds(reward_rules, agent)):
            reward[world, slot] = OUT_OF_BOUNDS_REWARD
