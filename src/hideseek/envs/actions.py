"""The five choices of an action, and the commands that they stand for."""

from typing import Any

import numpy as np
import warp as wp

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.specs import DiscreteActions
from hideseek.envs.rules import Rules, is_acting
from hideseek.sim.state import Command, SimArrays

wp.set_module_options({"enable_backward": False})

CHOICES = ("x", "y", "turn", "grab", "lock")
FORCE_X, FORCE_Y, TURN, GRAB, LOCK = range(len(CHOICES))
LEVELS = 11
STILL = LEVELS // 2
FORCE_PER_LEVEL_N = 18.0  # and N m, for turning
SIZES = (LEVELS, LEVELS, LEVELS, 2, 2)
ACTIONS = DiscreteActions(SIZES, ordinal=True)
_UNSIGNED_SIZES = np.array(SIZES, np.uint64)


def require_action_shape(shape: tuple[int, ...], worlds: int, agents: int) -> None:
    """Raise an InputError unless `shape` is (worlds, agents, choices)."""
    expected = (worlds, agents, len(CHOICES))
    if shape != expected:
        raise InputError(f"actions must have shape {expected} (worlds, agents, choices), not {shape}")


def validate_actions(raw_actions: Any, worlds: int, agents: int) -> Array:
    """Return `raw_actions` as an array, or raise an InputError that names the first invalid value."""
    actions = np.asarray(raw_actions)
    require_action_shape(actions.shape, worlds, agents)
    if actions.dtype.kind not in "iu":
        raise InputError(f"actions must be integers, not {actions.dtype}")
    invalid = actions.astype(np.uint64) >= _UNSIGNED_SIZES  # a negative value wraps round to a large one
    if np.count_nonzero(invalid):
        world, agent, choice = np.argwhere(invalid)[0]
        raise InputError(
            f"action {CHOICES[choice]!r} must be from 0 to {SIZES[choice] - 1}, "
            f"but agent {agent} of world {world} chose {actions[world, agent, choice]}"
        )
    return actions


@wp.kernel
def decode_actions(rules: Rules, sim: SimArrays, steps: wp.array[int], actions: wp.array3d[int]) -> None:
    """Write `sim.commands`. Launch over (worlds, agents)."""
    world, slot = wp.tid()
    command = Command()
    command.force_x = float(actions[world, slot, FORCE_X] - STILL) * FORCE_PER_LEVEL_N
    command.force_y = float(actions[world, slot, FORCE_Y] - STILL) * FORCE_PER_LEVEL_N
    command.torque = float(actions[world, slot, TURN] - STILL) * FORCE_PER_LEVEL_N
    command.grab = actions[world, slot, GRAB] == 1
    command.lock = actions[world, slot, LOCK] == 1
    command.active = is_acting(rules, sim, world, slot, steps[world])
    sim.commands[world, slot] = command
