"""The constants of a task that shared kernels need, and who sees whom across teams."""

import warp as wp

from hideseek.layouts.records import HIDERS
from hideseek.sim.state import SimArrays


@wp.struct
class Rules:
    """Teams and clock. A transfer test has one agent, in the first hider's slot."""

    first_seeker: int
    agents: int
    episode_steps: int
    preparation_steps: int
    is_game: bool  # in a transfer test the agent's is_hider feature is 0


@wp.func
def get_team_start(rules: Rules, team: int) -> int:
    """Return the team's first slot."""
    return wp.where(team == HIDERS, 0, rules.first_seeker)


@wp.func
def get_team_end(rules: Rules, team: int) -> int:
    """Return the slot after the team's last."""
    return wp.where(team == HIDERS, rules.first_seeker, rules.agents)


@wp.func
def is_acting(rules: Rules, sim: SimArrays, world: int, slot: int, step: int) -> bool:
    """Whether the agent's action takes effect after `step` steps: seekers wait during preparation."""
    return sim.bodies[world, slot].present and (slot < rules.first_seeker or step >= rules.preparation_steps)


@wp.func
def is_seen(rules: Rules, sim: SimArrays, world: int, slot: int) -> bool:
    """Whether any opponent sees the agent in `slot`."""
    opponents = 1 - sim.bodies[world, slot].team
    for opponent in range(get_team_start(rules, opponents), get_team_end(rules, opponents)):
        if sim.visible[world, opponent, slot]:
            return True
    return False


@wp.func
def sees_opponent(rules: Rules, sim: SimArrays, world: int, slot: int) -> bool:
    """Whether the agent in `slot` sees any opponent."""
    opponents = 1 - sim.bodies[world, slot].team
    for opponent in range(get_team_start(rules, opponents), get_team_end(rules, opponents)):
        if sim.visible[world, slot, opponent]:
            return True
    return False


@wp.func
def is_any_hider_seen(rules: Rules, sim: SimArrays, world: int) -> bool:
    """Whether any seeker sees any hider."""
    for hider in range(rules.first_seeker):
        if is_seen(rules, sim, world, hider):
            return True
    return False
