"""Our specs as Gymnasium spaces, and values between the two."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.host_env import ObservationGroup
from hideseek.core.specs import ActionSpec, DiscreteActions, ObservationSpec

MAX_FLOAT32 = np.finfo(np.float32).max


def build_observation_space(spec: ObservationSpec) -> spaces.Space[Any]:
    """Return a vector; or with entities, a dict of "self" and of each set with its "<set>_mask"."""
    vector = spaces.Box(-MAX_FLOAT32, MAX_FLOAT32, (len(spec.vector),))
    parts: dict[str, spaces.Space[Any]] = {"self": vector}
    for name, entity_set in spec.entities.items():
        if entity_set.slots:
            parts[name] = spaces.Box(-MAX_FLOAT32, MAX_FLOAT32, (entity_set.slots, len(entity_set.features)))
            parts[f"{name}_mask"] = spaces.MultiBinary(entity_set.slots)
    return spaces.Dict(parts) if spec.entities else vector


def select_observation(group: ObservationGroup, index: Any) -> Any:
    """Return the part of `group` at `index` into its worlds and agents, in the form of its space."""
    parts = {"self": group.vector[index]}
    for name, values in group.entities.items():
        if values.shape[-2]:
            parts[name], parts[f"{name}_mask"] = values[index], group.masks[name][index].view(np.int8)
    return parts if group.entities else parts["self"]


def build_action_space(spec: ActionSpec) -> spaces.Space[Any]:
    """Return a Box, a MultiDiscrete or, for one discrete choice, a Discrete."""
    if not isinstance(spec, DiscreteActions):
        return spaces.Box(np.float32(spec.low), np.float32(spec.high))  # type: ignore[arg-type]
    return spaces.MultiDiscrete(list(spec.sizes)) if spec.choices > 1 else spaces.Discrete(spec.sizes[0])


def parse_action(raw_action: Any, spec: ActionSpec, *batch_shape: int) -> Array:
    """Return an action from the space, or a batch of them, with a last axis of choices."""
    action = np.asarray(raw_action)
    if action.shape != (*batch_shape, spec.choices) and not (spec.choices == 1 and action.shape == batch_shape):
        expected = f"{batch_shape[0]} actions" if batch_shape else "an action"
        raise InputError(f"expected {expected} from {build_action_space(spec)}")
    return action.reshape(*batch_shape, spec.choices)
