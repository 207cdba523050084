"""What is recorded during an episode of hide-and-seek, and reported at its end. docs/game.md defines each name."""

import warp as wp

from hideseek.envs.rules import Rules
from hideseek.layouts.records import AGENT, BOX, HIDERS, NO_INDEX, RAMP
from hideseek.sim.geometry import compute_length
from hideseek.sim.state import SimArrays


@wp.struct
class Episode:
    """A world's running totals."""

    hiders_return: float
    seekers_return: float
    hider_path_m: float
    peak_height_m: float
    box_move_m: float
    preparation_box_move_m: float
    ramp_move_m: float
    preparation_ramp_move_m: float
    boxes_locked: float
    preparation_boxes_locked: float
    ramps_locked: float
    preparation_ramps_locked: float
    step: int
    seen_steps: int


@wp.struct
class PositionHistory:
    """Where a body began the episode, and where it was one step ago."""

    start_x: float
    start_y: float
    last_x: float
    last_y: float


@wp.struct
class GameStatistics:
    """The report of an episode that has ended."""

    hiders_return: float
    seekers_return: float
    peak_height_m: float
    box_move_m: float
    preparation_box_move_m: float
    ramp_move_m: float
    preparation_ramp_move_m: float
    boxes_locked: float
    preparation_boxes_locked: float
    ramps_locked: float
    preparation_ramps_locked: float
    seen_share: float
    hider_step_m: float
    agent_move_m: float
    bites: float


@wp.func
def _measure_bodies(
    sim: SimArrays, histories: wp.array2d[PositionHistory], world: int, kind: int
) -> tuple[float, float]:
    """Return the largest displacement among the bodies of a kind, and how many of them are locked."""
    move_m = float(0.0)
    locked_count = float(0.0)
    for slot in range(sim.bodies.shape[1]):
        body = sim.bodies[world, slot]
        if body.kind == kind and body.present:
            history = histories[world, slot]
            move_m = wp.max(move_m, compute_length(body.x - history.start_x, body.y - history.start_y))
            locked_count += float(body.locked_by != NO_INDEX)
    return move_m, locked_count


@wp.func
def track_bodies(
    rules: Rules, sim: SimArrays, world: int, histories: wp.array2d[PositionHistory], previous: Episode
) -> Episode:
    """Return `previous`, whose `step` counts the step just taken, with that step's movement added."""
    episode = previous
    travel_m = float(0.0)
    hider_count = float(0.0)
    peak_height_m = float(episode.peak_height_m)
    for slot in range(rules.agents):
        agent = sim.bodies[world, slot]
        history = histories[world, slot]
        if agent.present and agent.team == HIDERS:
            travel_m += compute_length(agent.x - history.last_x, agent.y - history.last_y)
            hider_count += 1.0
        histories[world, slot].last_x = agent.x
        histories[world, slot].last_y = agent.y
        peak_height_m = wp.max(peak_height_m, agent.z)
    episode.peak_height_m = peak_height_m
    episode.hider_path_m += travel_m / hider_count
    if episode.step == rules.preparation_steps or episode.step == rules.episode_steps:
        box_move_m, boxes_locked = _measure_bodies(sim, histories, world, BOX)
        ramp_move_m, ramps_locked = _measure_bodies(sim, histories, world, RAMP)
        if episode.step == rules.preparation_steps:
            episode.preparation_box_move_m = box_move_m
            episode.preparation_boxes_locked = boxes_locked
            episode.preparation_ramp_move_m = ramp_move_m
            episode.preparation_ramps_locked = ramps_locked
        else:
            episode.box_move_m = box_move_m
            episode.boxes_locked = boxes_locked
            episode.ramp_move_m = ramp_move_m
            episode.ramps_locked = ramps_locked
    return episode


@wp.func
def summarise_episode(
    rules: Rules, sim: SimArrays, world: int, histories: wp.array2d[PositionHistory], episode: Episode
) -> GameStatistics:
    """Return the statistics of an episode that has ended, without `bites`."""
    statistics = GameStatistics()
    statistics.hiders_return = episode.hiders_return
    statistics.seekers_return = episode.seekers_return
    statistics.peak_height_m = episode.peak_height_m
    statistics.box_move_m = episode.box_move_m
    statistics.preparation_box_move_m = episode.preparation_box_move_m
    statistics.ramp_move_m = episode.ramp_move_m
    statistics.preparation_ramp_move_m = episode.preparation_ramp_move_m
    statistics.boxes_locked = episode.boxes_locked
    statistics.preparation_boxes_locked = episode.preparation_boxes_locked
    statistics.ramps_locked = episode.ramps_locked
    statistics.preparation_ramps_locked = episode.preparation_ramps_locked
    statistics.seen_share = float(episode.seen_steps) / float(rules.episode_steps - rules.preparation_steps)
    statistics.hider_step_m = episode.hider_path_m / float(rules.episode_steps)
    agent_move_m, _locked_count = _measure_bodies(sim, histories, world, AGENT)
    statistics.agent_move_m = agent_move_m
    return statistics
