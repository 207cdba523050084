"""Cart-pole, after Barto, Sutton and Anderson (1983), as a function environment in three forms."""

from typing import Any, NamedTuple

import numpy as np

from hideseek import BatchedFunctionEnv, FiniteSetSpec, FunctionEnv, NumericSpec

OBSERVATION = NumericSpec(4, fields=["x", "dx", "tilt", "dtilt"], description="metres, radians and their rates")
ACTION = FiniteSetSpec([-10, 10], name="force", description="newtons on the cart")


class Constants(NamedTuple):
    gravity: float = 9.8
    cart_mass: float = 1.0
    pole_mass: Any = 0.1
    half_length: float = 0.5
    step_s: float = 0.02
    most_x: float = 2.4
    most_tilt: float = np.radians(12)
    penalty: float = -10.0


def advance(state: Any, force: Any, known: Constants) -> tuple[Any, Any]:
    """One Euler step of (x, dx, tilt, dtilt), each a number or an array. Also says whether that failed."""
    x, dx, tilt, dtilt = state
    mass, cos, sin = known.cart_mass + known.pole_mass, np.cos(tilt), np.sin(tilt)
    push = (force + known.pole_mass * known.half_length * dtilt**2 * sin) / mass
    ddtilt = (known.gravity * sin - cos * push) / (known.half_length * (4 / 3 - known.pole_mass * cos**2 / mass))
    ddx = push - known.pole_mass * known.half_length * ddtilt * cos / mass
    x, dx, tilt, dtilt = (now + known.step_s * rate for now, rate in zip(state, (dx, ddx, dtilt, ddtilt), strict=True))
    return (x, dx, tilt, dtilt), (abs(x) > known.most_x) | (abs(tilt) > known.most_tilt)


def reset(rng: np.random.Generator) -> tuple[Any, Any]:
    state = (0.0, 0.0, rng.uniform(-0.05, 0.05), 0.0)
    return state, state


def step(force: float, state: Any, known: Constants = Constants()) -> tuple[Any, float, bool, Any]:  # noqa: B008
    state, failed = advance(state, force, known)
    return state, known.penalty if failed else 1.0, failed, state


plain = FunctionEnv(OBSERVATION, ACTION, step, reset)


def with_constants(known: Constants) -> FunctionEnv:
    """The closure form. `functools.partial(step, known=known)` would do as well."""
    return FunctionEnv(OBSERVATION, ACTION, lambda force, state: step(force, state, known), reset)


closure = with_constants(Constants(penalty=-5.0))


def reset_many(count: int, rng: np.random.Generator, tilt: Any = None, pole_mass: Any = 0.1) -> tuple[Any, Any]:
    """A lesson's scenario can set `tilt` and `pole_mass`."""
    state = np.zeros((count, 4))
    state[:, 2] = rng.uniform(-0.05, 0.05, count) if tilt is None else tilt
    return state, {"state": state, "pole_mass": pole_mass}


def step_many(force: Any, info: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    known = Constants(pole_mass=info["pole_mass"])
    columns, failed = advance(info["state"].T, force, known)
    state = np.column_stack(columns)
    return state, np.where(failed, known.penalty, 1.0), failed, info | {"state": state}


batched = BatchedFunctionEnv(OBSERVATION, ACTION, step_many, reset_many)
