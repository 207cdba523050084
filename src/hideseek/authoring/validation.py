"""Trying a simulator out. Stepping it checks each value; this checks that a seed decides the episode."""

import numpy as np

from hideseek.authoring.episodes import EpisodeBatch
from hideseek.authoring.simulator import Simulator
from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng

TRIAL_STEPS = 20
TRIAL_WORLDS = 3


def require_repeatable(simulator: Simulator) -> None:
    """The same seed must give the same episode, also while other episodes are played beside it."""
    alone = TRIAL_WORLDS
    if isinstance(simulator.start(1, 0, 1), EpisodeBatch):
        alone = 1
    first = _play(simulator, alone)
    reset, step = getattr(simulator, "labels", ("reset", "step"))
    advice = (
        "Draw random numbers from an `rng` parameter, numpy.random or random, and keep all that changes in info",
        "Worlds share the functions, so keep all that changes in info, and return new arrays",
    )
    for again, how, fix in zip(
        (_play(simulator, alone), _play(simulator, TRIAL_WORLDS)),
        ("", " once other episodes were played beside it"),
        advice,
        strict=True,
    ):
        for at, (expected, got) in enumerate(zip(first, again, strict=False)):
            for field in expected:
                if not np.array_equal(expected[field], got[field]):
                    raise InputError(
                        f"{step if at else reset}, {field}: expected the same seed to give {expected[field]} again "
                        f"at step {at}, got {got[field]}{how}. {fix}"
                    )


def _play(simulator: Simulator, worlds: int) -> list[dict[str, Array]]:
    """What the first world gives under random actions."""
    simulation, agents = simulator.start(worlds, 0, 1), len(simulator.agents)
    rng = make_rng("validation")
    simulation.restart(np.arange(worlds), {})
    seen = [{"observation": simulation.observed[:agents].flatten()}]
    for _ in range(TRIAL_STEPS):
        outcome = simulation.step(simulator.actions.sample(rng, TRIAL_WORLDS * agents)[: worlds * agents])
        observation = simulation.observed[:agents].flatten()
        seen.append({"observation": observation, "reward": outcome.reward[0], "done": outcome.terminated[0]})
        ended = np.flatnonzero(outcome.terminated | outcome.truncated)
        if 0 in ended:
            break
        if len(ended):
            simulation.restart(ended, {})
    return seen
