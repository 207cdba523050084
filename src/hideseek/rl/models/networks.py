"""The policy and the critic. The names of their attributes are keys in policy files and checkpoints."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

from hideseek.config.learning import ModelConfig
from hideseek.core.arrays import Array, Arrays
from hideseek.core.specs import AGENTS, EnvSpec, ObservationSpec
from hideseek.core.vector_env import PackedObservation
from hideseek.rl.models.encoders import ENCODERS
from hideseek.rl.models.heads import make_head
from hideseek.rl.models.layers import make_linear, project_narrow
from hideseek.rl.models.memory import MEMORIES
from hideseek.rl.models.normalizer import ObservationNormalizer

Module = TypeVar("Module", bound=nn.Module)
SHARED = "shared"
PER_AGENT_SIZE = 32


def unpack_rows(spec: ObservationSpec, rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """Return views of packed `rows`: the vector (rows, features), and each set (slots, rows, features + 1)."""
    vector, sets = spec.split_rows(rows)
    return vector, {name: entities.transpose(0, 1) for name, entities in sets.items()}


class Policy(nn.Module):
    """One agent's network. Rows never mix, so each agent acts on its own observations and hidden state."""

    def __init__(self, spec: EnvSpec, config: ModelConfig) -> None:
        super().__init__()
        self.observation_spec, self.watches_while_waiting = spec.actor, config.watch_while_waiting
        self.standardise = ObservationNormalizer(spec.actor)
        self.encoder = ENCODERS[config.encoder](spec.actor, config)
        self.memory = MEMORIES[config.memory](config.hidden_size, config.memory_size)
        self.head = make_head(self.memory.output_size, spec.actions, config.action_levels)

    def forward(self, actor_obs: Tensor, hidden_state: Tensor, hidden_state_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the head's input (steps * rows, size) and the last hidden state (rows, state size).

        `actor_obs` is (steps, rows, packed size). Where `hidden_state_mask` (steps, rows) is false, the hidden state
        is cleared before the step.
        """
        vector, sets = unpack_rows(self.observation_spec, actor_obs.flatten(0, 1))
        features = self.encoder(self.standardise(vector), sets).unflatten(0, actor_obs.shape[:2])
        features, hidden_state = self.memory(
            features, hidden_state, hidden_state_mask[..., None].to(hidden_state.dtype)
        )
        return features.flatten(0, 1), hidden_state


class TeamPolicies(nn.ModuleDict):
    """A policy for each team, or one for all."""

    def __init__(self, spec: EnvSpec, config: ModelConfig) -> None:
        names = [SHARED] if config.shared_weights else list(spec.teams)
        super().__init__({name: Policy(spec, config) for name in names})

    def get_name(self, team: str) -> str:
        """Return the key of the policy that plays `team`."""
        return SHARED if SHARED in self else team

    def get_policy(self, team: str) -> Policy:
        """Return the policy that plays `team`."""
        policy = self[self.get_name(team)]
        assert isinstance(policy, Policy)
        return policy


class Critic(nn.Module):
    """One pass over a whole world gives every agent's value: its team's, plus a term of its own."""

    def __init__(self, spec: EnvSpec, config: ModelConfig) -> None:
        super().__init__()
        self.observation_spec, self.input_size, size = spec.critic, spec.critic.packed_size, config.hidden_size
        self._team_membership = nn.Buffer(torch.zeros(len(spec.teams), spec.agents), persistent=False)
        for index, slots in enumerate(spec.teams.values()):
            self._team_membership[index, slots] = 1
        self.standardise = ObservationNormalizer(spec.critic)
        self.encoder = ENCODERS[config.encoder](spec.critic, config)
        self.trunk = make_linear(size, size)
        self.agent_context = make_linear(size, PER_AGENT_SIZE, gain=1)
        self.agent = make_linear(len(spec.critic.entities[AGENTS].features) + 1, PER_AGENT_SIZE, gain=1, bias=False)
        self.head = nn.ModuleDict(
            {"team": make_linear(size, len(spec.teams), gain=0.1), "agent": make_linear(PER_AGENT_SIZE, 1, gain=0.01)}
        )

    def select_input(self, observation: PackedObservation[Tensor]) -> Tensor:
        """Return this critic's input (worlds, input_size)."""
        return observation.critic

    def forward(self, critic_obs: Tensor) -> Tensor:
        """Return normalised values (rows, agents), float32, for `critic_obs` (rows, input_size)."""
        vector, sets = unpack_rows(self.observation_spec, critic_obs)
        features = self.trunk(self.encoder(self.standardise(vector), sets)).relu_()
        agent_terms = self.head["agent"](
            (project_narrow(self.agent, sets[AGENTS]) + self.agent_context(features)).relu_()
        )
        return (self.head["team"](features) @ self._team_membership).float() + agent_terms[..., 0].T


class MaskedCritic(nn.Module):
    """For the ablation: each agent's value from its own observation alone."""

    def __init__(self, spec: EnvSpec, config: ModelConfig) -> None:
        super().__init__()
        self.observation_spec, self.input_size, size = (
            spec.actor,
            spec.agents * spec.actor.packed_size,
            config.hidden_size,
        )
        self.standardise = ObservationNormalizer(spec.actor)
        self.encoder = ENCODERS[config.encoder](spec.actor, config)
        self.trunk = make_linear(size, size)
        self.head = nn.ModuleDict({"agent": make_linear(size, 1, gain=0.1)})

    def select_input(self, observation: PackedObservation[Tensor]) -> Tensor:
        """Return this critic's input (worlds, input_size)."""
        return observation.actor.flatten(1)

    def forward(self, critic_obs: Tensor) -> Tensor:
        """Return normalised values (rows, agents), float32, for `critic_obs` (rows, input_size)."""
        spec = self.observation_spec
        vector, sets = unpack_rows(spec, critic_obs.reshape(-1, spec.packed_size))
        features = self.trunk(self.encoder(self.standardise(vector), sets)).relu_()
        return self.head["agent"](features).float().view(len(critic_obs), -1)


AnyCritic = Critic | MaskedCritic


def make_critic(spec: EnvSpec, config: ModelConfig) -> AnyCritic:
    """Return the critic that `config` names."""
    return MaskedCritic(spec, config) if config.critic == "masked" else Critic(spec, config)


def choose_dtype(precision: str, spec: EnvSpec, device: torch.device) -> torch.dtype:
    """For "auto", return bfloat16 where `device` multiplies it natively; elsewhere it is slower than float32."""
    if not spec.actor.scaled:  # three digits would lose small changes in a large number
        return torch.float32
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if is_native else torch.float32


def copy_as(module: Module, dtype: torch.dtype) -> Module:
    """Return a copy of `module` that computes in `dtype`."""
    return copy.deepcopy(module).to(dtype)


def export_tensor(tensor: Tensor) -> Array:
    """Return a copy of `tensor` on the host. NumPy has no bfloat16, so that becomes float32."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()


def export_weights(module: nn.Module) -> Arrays:
    """Return a float32 copy of the module's state on the host."""
    return {name: export_tensor(tensor) for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Arrays) -> None:
    """Copy `weights` into the module's tensors, in place."""
    module.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
