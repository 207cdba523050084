"""Restarting episodes from visited states after which the losing side did unexpectedly well.

A team that nearly always loses learns slowly, because few of its samples are successes. Restarting from the states
before them, with the game's own reward, samples them more often.
"""

import numpy as np
import torch
from torch import Tensor

from hideseek.config.learning import PPOConfig
from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.core.vector_env import RestorableEnv
from hideseek.rl.actor import MultiAgentActor
from hideseek.rl.advantages import sum_until_done
from hideseek.rl.models.networks import export_tensor
from hideseek.rl.storage import RolloutStorage

KEPT_FRACTION = 0.05  # of the worlds each give a state per scoring window
KEPT_ROLLOUTS = 40
MIN_KEPT_WINDOWS = 2
STAGGERED_WINDOW_STEPS = 80  # short, staggered rollouts are scored together until they cover this many steps
ADVANTAGE_LAMBDA = 0.98  # a success counts for the 50 or so steps before it
RESTORED_WEIGHT = 0.25  # down-weights restored episodes, so that they do not dominate the buffer
MOMENT_SAMPLE_WORLDS = 64
MIN_STD = 0.1
MAX_NOVELTY = 15.0
NOVELTY_DECAY = 0.99

Tensors = dict[str, Tensor]
STATE_FIELDS = ("env", "memory", "keep")  # a world's row, and its agents' hidden states and their masks


def compute_novelty(states: Tensor) -> Tensor:
    """Return how unusual each of `states` (steps, worlds, features) is: the z-score of its most extreme feature."""
    std, mean = torch.std_mean(states[:, :MOMENT_SAMPLE_WORLDS].flatten(0, 1).float(), dim=0, correction=0)
    return (states - mean).abs_().div_(std.clamp(min=MIN_STD)).amax(dim=-1).clamp(max=MAX_NOVELTY)


def compute_future_novelty(novelty: Tensor, dones: Tensor) -> Tensor:
    """Return, for `novelty` (steps, worlds), the largest decayed value from each step to the end of its episode."""
    future, factors = novelty.clone(), NOVELTY_DECAY * ~dones
    for step in reversed(range(len(future) - 1)):
        future[step].clamp_(min=future[step + 1] * factors[step])
    return future


def find_min_value_agent(values: Tensor, present: Tensor) -> Tensor:
    """Return the index (..., 1) of the present agent with the lowest value. Agents are the last axis."""
    return torch.where(present, values, torch.inf).argmin(dim=-1, keepdim=True)


class StartStateBuffer:
    """The latest `capacity` states, as named tensors with one row per state."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.states: Tensors = {}

    def __len__(self) -> int:
        return len(next(iter(self.states.values()), ()))

    def add_best(self, candidates: Tensors, scores: Tensor, count: int) -> None:
        """Add the best candidate of each of the `count` best worlds, if its score is positive.

        `scores` is (times, worlds), and so are the first two axes of `candidates`.
        """
        best_scores, best_times = scores.max(dim=0)
        worlds = best_scores.argsort(descending=True, stable=True)[:count]
        worlds = worlds[best_scores[worlds] > 0]
        for name, values in candidates.items():
            rows = values[best_times[worlds], worlds]
            self.states[name] = torch.cat([self.states.get(name, rows[:0]), rows])[-self._capacity :]

    def sample(self, count: int, generator: torch.Generator) -> Tensors:
        """Return `count` states, drawn uniformly with replacement."""
        rows = torch.randint(len(self), (count,), generator=generator, device=generator.device)
        return {name: values.index_select(0, rows) for name, values in self.states.items()}


class Restarts:
    """One shard's restarts. A state's score is the advantage that followed it times its future novelty squared."""

    def __init__(self, env: RestorableEnv, actor: MultiAgentActor, config: PPOConfig) -> None:
        self._env, self._actor, self._config = env, actor, config
        window_steps = min(STAGGERED_WINDOW_STEPS, env.spec.episode_steps) if config.stagger else 1
        self._window_rollouts = -(-window_steps // config.rollout_steps)
        self._states_per_window = max(1, round(KEPT_FRACTION * env.worlds))
        kept_windows = max(KEPT_ROLLOUTS // self._window_rollouts, MIN_KEPT_WINDOWS)
        self.buffer = StartStateBuffer(self._states_per_window * kept_windows)
        self._window: dict[str, list[Tensor]] = {}  # each tensor has a leading axis of time

    def save_candidates(self, is_self_play: Tensor, is_partial: Tensor) -> None:
        """At the start of a chunk, copy every world's state. Only self-play worlds can be chosen."""
        tensors = (self._env.get_rows(), self._actor.hidden_state, self._actor.hidden_state_mask)
        self._extend_window(**{name: tensor[None].clone() for name, tensor in zip(STATE_FIELDS, tensors, strict=True)})
        self._extend_window(weight=(is_self_play * torch.where(is_partial, RESTORED_WEIGHT, 1.0))[None])

    def score_candidates(self, storage: RolloutStorage, values: Tensor, td_errors: Tensor) -> None:
        """After a rollout, record what followed the candidates. At the end of a window, keep the best of them."""
        chunk_starts = slice(None, None, self._config.chunk_steps)
        is_valid = storage.value_loss_mask[chunk_starts]
        self._extend_window(
            td_errors=td_errors,
            dones=storage.dones.clone(),
            novelty=compute_novelty(storage.critic_obs[:-1]),
            min_value_agent=find_min_value_agent(values[chunk_starts], is_valid),
            is_valid=is_valid.any(dim=-1),
        )
        if sum(map(len, self._window["dones"])) < self._window_rollouts * self._config.rollout_steps:
            return
        window, self._window = {name: torch.cat(parts) for name, parts in self._window.items()}, {}
        advantages = sum_until_done(window["td_errors"], window["dones"], self._config.discount * ADVANTAGE_LAMBDA)
        scores = advantages[chunk_starts].gather(-1, window["min_value_agent"])[..., 0]
        scores *= compute_future_novelty(window["novelty"], window["dones"])[chunk_starts] ** 2
        scores *= window["weight"] * window["is_valid"]
        self.buffer.add_best({name: window[name] for name in STATE_FIELDS}, scores, self._states_per_window)

    def restart_worlds(self, done: Tensor, generator: torch.Generator) -> Tensor:
        """Load states from the buffer into `restart_share` of the worlds in `done`, and return the mask of those."""
        mask = done & (torch.rand(done.shape, generator=generator, device=done.device) < self._config.restart_share)
        states, actor = self.buffer.sample(len(mask), generator), self._actor
        self._env.load_rows(states["env"], mask)
        torch.where(mask[:, None, None], states["memory"], actor.hidden_state, out=actor.hidden_state)
        torch.where(mask[:, None], states["keep"], actor.hidden_state_mask, out=actor.hidden_state_mask)
        return mask

    def get_state(self) -> Arrays:
        """Return the buffer. On the CPU, where a resumed run is exact, also an unfinished window, which is large."""
        state = add_prefix("restarts", self._encode(self.buffer.states))
        if self._env.device.type == "cpu":
            window = {name: torch.cat(parts).flatten(0, 1) for name, parts in self._window.items()}
            state |= add_prefix("restart_window", self._encode(window))
        return state

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self.buffer.states = self._decode(strip_prefix("restarts", state))
        window = self._decode(strip_prefix("restart_window", state))
        self._window = {name: [tensor.unflatten(0, (-1, self._env.worlds))] for name, tensor in window.items()}

    def _extend_window(self, **tensors: Tensor) -> None:
        for name, tensor in tensors.items():
            self._window.setdefault(name, []).append(tensor)

    def _encode(self, tensors: Tensors) -> Arrays:
        arrays = {name: export_tensor(tensor) for name, tensor in tensors.items() if name != "env"}
        return arrays | (add_prefix("env", self._env.encode_rows(tensors["env"])) if tensors else {})

    def _decode(self, arrays: Arrays) -> Tensors:
        if not arrays:
            return {}
        names = [name for name in arrays if not name.startswith("env/")]
        tensors = {name: torch.from_numpy(np.array(arrays[name])).to(self._env.device) for name in names}
        tensors["memory"] = tensors["memory"].to(self._actor.hidden_state.dtype)
        return tensors | {"env": self._env.decode_rows(strip_prefix("env", arrays))}
