"""A trained policy that acts on one world's observations, as Gymnasium and PettingZoo give them."""

from typing import Any

import numpy as np
import torch

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.host_env import ObservationGroup
from hideseek.rl.models.networks import Policy


class Agent:
    """Call `reset` before each episode, since it has a hidden state."""

    def __init__(self, policy: Policy, choices: int, seed: int) -> None:
        self._policy, self._choices, self._rng = policy, choices, np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Clear the hidden state."""
        self._hidden_state = torch.zeros(1, self._policy.memory.state_size)

    @torch.inference_mode()
    def act(self, observation: Any) -> Any:
        """Return an action from the environment's action space, sampled from the policy."""
        policy = self._policy
        rows = torch.from_numpy(self._parse_observation(observation).to_rows(policy.observation_spec))[None, None]
        features, self._hidden_state = policy(rows, self._hidden_state, torch.ones(1, 1))
        noise = torch.from_numpy(self._rng.random((1, self._choices), np.float32))
        action = policy.head.to_actions(policy.head.sample(features, noise)[0])[0]
        if action.is_floating_point():
            return action.float().numpy()
        return action.long().numpy() if len(action) > 1 else action.long().numpy()[0]

    def _parse_observation(self, observation: Any) -> ObservationGroup:
        spec = self._policy.observation_spec
        if not spec.entities:
            return ObservationGroup(_require_shape("an observation", observation, len(spec.vector)), {}, {})

        def get_part(key: str, *shape: int) -> Array:
            if not shape[0]:  # an observation leaves out the sets that have no slots
                return np.zeros(shape)
            if key not in observation:
                raise InputError(f"the observation has no {key!r}")
            return _require_shape(repr(key), observation[key], *shape)

        entities, masks = {}, {}
        for name, entity_set in spec.entities.items():
            masks[name] = get_part(f"{name}_mask", entity_set.slots) != 0
            entities[name] = np.where(
                masks[name][:, None], get_part(name, entity_set.slots, len(entity_set.features)), 0
            )
        return ObservationGroup(get_part("self", len(spec.vector)), entities, masks)


def _require_shape(description: str, values: Any, *shape: int) -> Array:
    if np.shape(values) != shape:
        raise InputError(f"expected {description} of shape {shape}, got one of shape {np.shape(values)}")
    return np.asarray(values, np.float32)
