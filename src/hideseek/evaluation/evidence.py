"""Evidence for a phase: what its team loses without its tool, and whether it holds under the exact physics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import warp as wp
from torch import Tensor

from hideseek.envs.actions import FORCE_X, FORCE_Y, GRAB, LOCK, STILL
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.behaviours.queries import compute_footprint_distance, get_floor_position
from hideseek.evaluation.evaluator import Evaluation, Evaluator
from hideseek.evaluation.gains import mean_interval
from hideseek.evaluation.strategies import STRATEGIES
from hideseek.layouts.dimensions import REACH_M
from hideseek.layouts.records import NO_INDEX, RAMP, Slots
from hideseek.rl.models.networks import TeamPolicies
from hideseek.sim.runtime import record_launch
from hideseek.sim.state import Body

wp.set_module_options({"enable_backward": False})

MIN_EXACT_RATE_FRACTION = 0.75  # a phase holds if this fraction of its rate remains under the exact physics


class Evidence(NamedTuple):
    """A row of evidence.csv."""

    phase: str
    env_steps: int
    team: str
    counterfactual: str
    worlds: int
    loss: float
    loss_low: float
    loss_high: float
    rate: float
    exact_rate: float
    holds_under_exact: bool


class Counterfactual(NamedTuple):
    """A change to an evaluation that removes one tool."""

    description: str
    apply: Callable[[Evaluator], Evaluator]


def _override_choices(team: str, choices: list[int], value: int, evaluator: Evaluator) -> Evaluator:
    def alter(env: TorchEnv, actions: Tensor) -> None:
        actions[:, env.spec.teams[team], choices] = value

    return replace(evaluator, alter=alter)


def _remove_ramps(evaluator: Evaluator) -> Evaluator:
    starts = evaluator.layouts.starts.copy()
    starts["present"][:, Slots.from_config(evaluator.game).kinds == RAMP] = False
    return replace(evaluator, layouts=replace(evaluator.layouts, starts=starts))


def _disable_ramp_manipulation(evaluator: Evaluator) -> Evaluator:
    def alter(env: TorchEnv, actions: Tensor) -> None:
        state = env.sim_env.state
        arguments = (state.arrays.bodies, wp.from_torch(actions))
        with env.use_current_stream():
            record_launch(_mask_actions_near_ramps, (env.worlds, state.slots.hiders), arguments, state.device)()

    return replace(evaluator, alter=alter)


@wp.kernel
def _mask_actions_near_ramps(bodies: wp.array2d[Body], actions: wp.array3d[int]) -> None:
    """Launch over (worlds, hiders)."""
    world, hider_slot = wp.tid()
    hider = bodies[world, hider_slot]
    for slot in range(bodies.shape[1]):
        ramp = bodies[world, slot]
        if (
            ramp.kind == RAMP
            and ramp.present
            and compute_footprint_distance(ramp, get_floor_position(hider)) <= REACH_M
        ):
            if hider.holding == NO_INDEX:  # otherwise it keeps the box that it holds
                actions[world, hider_slot, GRAB] = 0
            if ramp.lockable:
                actions[world, hider_slot, LOCK] = 0


COUNTERFACTUALS = {
    "chasing": Counterfactual(
        "seekers can only turn", partial(_override_choices, "seekers", [FORCE_X, FORCE_Y], STILL)
    ),
    "shelter": Counterfactual("hiders cannot grab or lock", partial(_override_choices, "hiders", [GRAB, LOCK], 0)),
    "ramp_use": Counterfactual("ramps are removed", _remove_ramps),
    "ramp_defence": Counterfactual("hiders cannot grab or lock ramps", _disable_ramp_manipulation),
    "box_surfing": Counterfactual("seekers cannot grab", partial(_override_choices, "seekers", [GRAB], 0)),
    "surf_defence": Counterfactual("hiders cannot lock", partial(_override_choices, "hiders", [LOCK], 0)),
}


def evaluate_counterfactual(
    phase: str, evaluator: Evaluator, teams: TeamPolicies, env_steps: int
) -> tuple[Evidence, Evaluation]:
    """Return the evidence for `phase` in self-play by `teams`, and their evaluation under the exact physics."""
    # New sampling noise: the policy was selected for its rate, so that measurement is biased upwards.
    evaluator = replace(evaluator, purpose="evidence")
    baseline = evaluator.evaluate_behaviours(teams, teams).table
    team, counterfactual = STRATEGIES[phase], COUNTERFACTUALS[phase]
    altered = counterfactual.apply(evaluator).evaluate_statistics(teams, teams)
    losses = (baseline[f"{team}_return"] - altered[f"{team}_return"]).dropna().to_numpy()
    exact_game = evaluator.game.model_copy(update={"physics": "exact"})
    exact = replace(evaluator, game=exact_game).evaluate_behaviours(teams, teams)
    rate, exact_rate = baseline[phase].mean(), exact.table[phase].mean()
    low, high = mean_interval(losses)
    evidence = Evidence(
        phase=phase,
        env_steps=env_steps,
        team=team,
        counterfactual=counterfactual.description,
        worlds=len(losses),
        loss=losses.mean(),
        loss_low=low,
        loss_high=high,
        rate=rate,
        exact_rate=exact_rate,
        holds_under_exact=bool(exact_rate >= MIN_EXACT_RATE_FRACTION * rate),
    )
    return evidence, exact
