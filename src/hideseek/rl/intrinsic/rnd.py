"""Random network distillation: a state's novelty is a predictor's error on the outputs of a fixed random network."""

import numpy as np
import torch
from torch import Tensor, nn

from hideseek.config.learning import ModelConfig, PPOConfig
from hideseek.core.arrays import Arrays
from hideseek.core.rng import derive_seed
from hideseek.core.specs import EnvSpec, ObservationSpec
from hideseek.rl.executor import Executor
from hideseek.rl.models.encoders import ENCODERS
from hideseek.rl.models.layers import make_linear
from hideseek.rl.models.networks import choose_dtype, unpack_rows
from hideseek.rl.optim.optimizer import MixedPrecisionOptimizer

OUTPUT_SIZE = 64
PREDICTOR_LEARNING_RATE = 3e-4


class _FeatureNetwork(nn.Module):
    def __init__(self, spec: ObservationSpec, config: ModelConfig) -> None:
        super().__init__()
        self.observation_spec = spec
        self.encoder = ENCODERS[config.encoder](spec, config)
        self.head = make_linear(config.hidden_size, OUTPUT_SIZE, gain=1)

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.encoder(*unpack_rows(self.observation_spec, rows)))


class RandomNetworkDistillation:
    """Implements `Bonus`. The predictor learns between rollouts, so no reward depends on the order of their steps."""

    def __init__(
        self, spec: EnvSpec, worlds: int, model: ModelConfig, config: PPOConfig, seed: int, executor: Executor
    ) -> None:
        self._executor, self._rollout_steps, device = executor, config.rollout_steps, executor.device
        # An input is an agent's own vector, followed by the critic's unmasked version of each of its sets.
        sets = {name: spec.critic.entities[name] for name in spec.actor.entities}
        input_spec = ObservationSpec(spec.actor.vector, sets, spec.actor.lidar_size)
        self._set_columns = [spec.critic.set_columns[name] for name in sets]

        dtype = choose_dtype(config.precision, spec, device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed("distillation", seed))
            target, predictor = _FeatureNetwork(input_spec, model), _FeatureNetwork(input_spec, model)
        self._target = target.to(device, dtype)
        adam_settings = {"optimiser": "adam", "adam_rate": PREDICTOR_LEARNING_RATE, "weight_decay": 0.0}
        self._optimizer = MixedPrecisionOptimizer(predictor.to(device), config.model_copy(update=adam_settings), dtype)

        # One rollout's samples: a row for each step, world and agent.
        rows_per_step = worlds * spec.agents
        row_count = config.rollout_steps * rows_per_step
        self._inputs = torch.zeros(row_count, input_spec.packed_size, dtype=dtype, device=device)
        self._targets = self._inputs.new_zeros(row_count, OUTPUT_SIZE)
        self._is_valid = self._inputs.new_zeros(row_count, dtype=torch.bool)
        self._step_rows = torch.arange(rows_per_step, device=device)
        self._first_row = self._step_rows.new_zeros(())  # on the device, so that one graph serves every step
        self._stored_steps = 0
        order = torch.tensor(np.random.default_rng(0).permutation(row_count), device=device)
        self._minibatches = order.tensor_split(config.minibatches)

    @torch.no_grad()
    def compute_reward(self, actor_vectors: Tensor, critic_obs: Tensor, mask: Tensor) -> Tensor:
        """Return the predictor's mean squared error for each agent in `mask`, and store the samples."""
        dtype, is_valid = self._inputs.dtype, mask.flatten()
        rows = _drop_masked_on_cpu(self._step_rows, is_valid)
        sets = [critic_obs[:, None, columns].to(dtype).expand(*mask.shape, -1) for columns in self._set_columns]
        inputs = torch.cat([actor_vectors.to(dtype), *sets], dim=-1).flatten(0, 1).index_select(0, rows)
        if not inputs.is_cpu:  # an unstable world's observation may not be finite
            inputs.masked_fill_(~is_valid[:, None], 0.0)
        targets = self._target(inputs)
        self._inputs.index_copy_(0, self._first_row + rows, inputs)
        self._targets.index_copy_(0, self._first_row + rows, targets)
        self._is_valid.index_copy_(0, self._first_row + self._step_rows, is_valid)
        self._first_row += len(is_valid)
        errors = self._compute_errors(inputs, targets)
        return errors.new_zeros(len(is_valid)).scatter_(0, rows, errors).view_as(mask) * mask

    def finish_step(self) -> None:
        """After a rollout's last step, train the predictor for one pass over its samples."""
        self._stored_steps += 1
        if self._stored_steps == self._rollout_steps:
            for index in range(len(self._minibatches)):
                self._executor.run_static(self._train_predictor, index)
            self._clear_samples()

    def get_state(self) -> Arrays:
        """Return the predictor's weights and optimizer state. Raises a RuntimeError in the middle of a rollout."""
        if self._stored_steps:
            raise RuntimeError(f"state is saved between rollouts, not after {self._stored_steps} steps of one")
        return self._optimizer.get_state()

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state` in place."""
        self._clear_samples()
        self._optimizer.set_state(state)

    def _compute_errors(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return (self._optimizer.network(inputs).float() - targets).square().mean(dim=1)

    @torch.enable_grad()
    def _train_predictor(self, minibatch_index: int) -> None:
        optimizer, rows = self._optimizer, self._minibatches[minibatch_index]
        rows = _drop_masked_on_cpu(rows, self._is_valid.index_select(0, rows))
        if len(rows):
            inputs, targets, is_valid = (
                samples.index_select(0, rows) for samples in (self._inputs, self._targets, self._is_valid)
            )
            loss = (self._compute_errors(inputs, targets) * is_valid).sum()
            parts = torch.autograd.grad(loss, optimizer.parameters, materialize_grads=True)
            optimizer.gradient.copy_(torch.cat([part.flatten() for part in parts])).div_(is_valid.sum().clamp(min=1))
            optimizer.step()

    def _clear_samples(self) -> None:
        self._stored_steps = 0
        self._first_row.zero_()


def _drop_masked_on_cpu(rows: Tensor, mask: Tensor) -> Tensor:
    """Return the `rows` to compute. The CPU skips those outside `mask`; other devices need a fixed shape."""
    return rows[mask] if rows.is_cpu else rows
