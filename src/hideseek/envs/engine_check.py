"""Compares an environment on MuJoCo Warp with the same task on the CPU engine."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng
from hideseek.envs.actions import LEVELS, STILL
from hideseek.envs.sim_env import SimEnv

CHECKED_WORLDS, CHECKED_STEPS = 32, 16
STEPS_PER_ACTION = 4
# Near a change of contact the engines can differ by centimetres, so the check is on a quantile.
QUANTILE = 0.9
MAX_POSITION_ERROR_M = 0.005
MAX_OBSERVATION_ERROR = 0.1


class EngineErrors(NamedTuple):
    """For each step and world, the largest difference after one step from the same state."""

    position_m: Array
    observation: Array  # over the critic's and the actors' features


def measure_engine_errors(
    env: SimEnv, reference: SimEnv, choose_actions: Callable[[int], Array], steps: int
) -> EngineErrors:
    """Step `env`, and its first `reference.worlds` worlds in `reference` from the same state each time."""
    worlds, errors = np.arange(reference.worlds), []
    for step in range(steps):
        reference.set_state(env.get_state(worlds))
        actions = choose_actions(step).astype(np.int32)
        positions, observations = [], []
        for batch in (env, reference):
            batch.buffers.actions.assign(actions[: batch.worlds])
            batch.advance()
            bodies = batch.state.bodies[worlds]
            positions.append(np.stack([bodies[axis] for axis in "xyz"], axis=-1))
            batch.observe_and_reset()
            rows = (batch.buffers.observation.critic, batch.buffers.observation.actor)
            observations.append(np.hstack([part[: len(worlds)].numpy().reshape(len(worlds), -1) for part in rows]))
        is_running = ~reference.buffers.done.numpy()  # the two draw different layouts
        position_error = np.linalg.norm(positions[0] - positions[1], axis=-1).max(axis=1)
        errors.append((position_error, abs(observations[0] - observations[1]).max(axis=1) * is_running))
    return EngineErrors(*np.stack(errors, axis=1))


def require_engine_agreement(env: SimEnv, make_reference: Callable[[int], SimEnv]) -> float:
    """Play a few steps at full force, and raise an InputError if the engines disagree. `env` then needs a reset.

    `make_reference` builds the task on the CPU engine from a number of worlds. Returns the position error in metres.
    """
    rng, shape = make_rng("engine check"), (CHECKED_STEPS // STEPS_PER_ACTION, env.worlds, env.spec.agents)
    actions = np.concatenate([rng.choice([0, STILL, LEVELS - 1], (*shape, 3)), rng.integers(2, size=(*shape, 2))], -1)
    env.reset()
    initial_state = env.get_state() | {"layouts_used": np.array(0)}
    reference = make_reference(min(CHECKED_WORLDS, env.worlds))
    errors = measure_engine_errors(env, reference, lambda step: actions[step // STEPS_PER_ACTION], CHECKED_STEPS)
    env.set_state(initial_state)
    position_m, observation = (float(np.quantile(values, QUANTILE)) for values in errors)
    if not (position_m <= MAX_POSITION_ERROR_M and observation <= MAX_OBSERVATION_ERROR):
        raise InputError(
            f"MuJoCo Warp on {env.device} disagrees with the CPU engine: after one step from the same state, "
            f"{1 - QUANTILE:.0%} of worlds differ by at least {1000 * position_m:.1f} mm (the limit is "
            f"{1000 * MAX_POSITION_ERROR_M:g}) or by {observation:.2g} in an observation (the limit is "
            f"{MAX_OBSERVATION_ERROR:g}). Check the GPU's driver and the installed mujoco-warp, or set `device: cpu`"
        )
    return position_m
