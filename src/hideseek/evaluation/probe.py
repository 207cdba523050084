"""The counting test: a classifier on a frozen policy's hidden state at the end of each episode."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hideseek.config.transfer import OBJECTS
from hideseek.core.arrays import Array
from hideseek.core.vector_env import VectorEnv
from hideseek.evaluation.matches import EvaluationActor
from hideseek.rl.models.networks import Policy

BOXES = OBJECTS["counting"]["boxes"]
CHANCE = math.comb(BOXES, BOXES // 2) / 2**BOXES  # the accuracy of always predicting the most likely label
HIDDEN_SIZE, LEARNING_RATE = 64, 3e-3
STEPS_PER_BATCH, MINIBATCH_SIZE = 40, 256


def collect_hidden_states(env: VectorEnv, policy: Policy, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Play an episode in each world. Return the final hidden states and how many boxes went left, both on the CPU."""
    actor = EvaluationActor(env, dict.fromkeys(env.spec.teams, policy), rng, torch.float32)
    env.reset()
    for _ in range(env.spec.episode_steps):
        actor.sample_actions()
        env.step()
    assert env.buffers.terminated.all()
    return actor.hidden_state[:, 0].cpu(), env.buffers.statistics["went_left"].long().cpu()


def fit_probe(batches: Iterator[tuple[Tensor, Tensor]], held_out: tuple[Tensor, Tensor], seed: int) -> Iterator[Array]:
    """After each batch of (hidden states, labels), train on all so far. Yield which `held_out` labels it predicts."""
    size, rng = held_out[0].shape[1], np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, BOXES + 1)
        )
    optimizer = torch.optim.Adam(head.parameters(), LEARNING_RATE)
    states, labels = (tensor[:0] for tensor in held_out)
    for batch_states, batch_labels in batches:
        states, labels = torch.cat([states, batch_states]), torch.cat([labels, batch_labels])
        # The part of a hidden state that depends on the boxes may be tiny beside its constant part.
        mean, std = states.mean(dim=0), states.std(dim=0, correction=0) + 1e-8
        for rows in rng.integers(len(labels), size=(STEPS_PER_BATCH, MINIBATCH_SIZE)):
            optimizer.zero_grad()
            functional.cross_entropy(head((states[rows] - mean) / std), labels[rows]).backward()
            optimizer.step()
        yield (head((held_out[0] - mean) / std).argmax(dim=1) == held_out[1]).numpy()
