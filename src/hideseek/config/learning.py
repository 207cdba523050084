"""Settings of the networks and of PPO."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hideseek.config.base import BaseConfig, Count, Fraction, Integer, NonNegative, Positive, Real
from hideseek.config.game import Game

Width = Annotated[Integer, Field(ge=1, le=4096)]

Intrinsic = Literal["count_box_positions", "count_box_motion", "count_observation", "rnd"]
# The fewest and the most agents that explore a world together.
EXPLORER_COUNTS = {
    "count_box_positions": (1, 1),
    "count_box_motion": (1, 1),
    "count_observation": (1, 3),
    "rnd": (1, 3),
}

PAPER_NETWORK = {
    "encoder": "attention",
    "embedding_size": 128,
    "hidden_size": 256,
    "memory": "lstm",
    "memory_size": 256,
    "shared_weights": True,
    "action_levels": 11,
    "watch_while_waiting": True,
}


def trained_in(game: Game, intrinsic: Intrinsic | None) -> Game:
    return game.explored_by(EXPLORER_COUNTS[intrinsic]) if intrinsic else game


class ModelConfig(BaseConfig):
    preset: Literal["lean", "paper"] = "lean"
    encoder: Literal["pool", "attention"] = "pool"
    embedding_size: Width = 64
    attention_heads: Width = 4
    hidden_size: Width = 128
    memory: Literal["gated", "lstm"] = "gated"
    memory_size: Width = 64
    shared_weights: bool = False
    action_levels: Annotated[Integer, Field(ge=2)] = 3
    watch_while_waiting: bool = False
    critic: Literal["omniscient", "masked"] = "omniscient"

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"preset": given}
        return PAPER_NETWORK | given if isinstance(given, dict) and given.get("preset") == "paper" else given

    @model_validator(mode="after")
    def _heads_divide_embedding(self) -> Self:
        if self.encoder == "attention" and self.embedding_size % self.attention_heads:
            raise ValueError(
                f"attention_heads ({self.attention_heads}) must divide embedding_size ({self.embedding_size})"
            )
        return self


class PPOConfig(BaseConfig):
    worlds: Count = 1024
    shards: Count = 2
    rollout_steps: Count = 80
    # Left out of stored settings while false, which keeps the history hash of runs from before it existed.
    stagger: bool = Field(False, exclude_if=lambda value: not value)
    chunk_steps: Count = 8
    passes: Count = 1
    minibatches: Count = 16
    trained_share: Annotated[Real, Field(gt=0, le=1)] = 1.0
    discount: Fraction = 0.998
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2
    entropy: NonNegative = 0.01
    optimiser: Literal["muon", "adam"] = "muon"
    muon_rate: Positive = 0.012
    adam_rate: Positive = 0.002
    weight_decay: NonNegative = 0.01
    gradient_clip: Positive = 5.0
    past_opponent_share: Annotated[Real, Field(ge=0, le=0.9)] = 0.2
    pool_size: Annotated[Integer, Field(ge=2)] = 32
    restart_share: Annotated[Real, Field(ge=0, le=0.9)] = 0.0
    leader_rate: Annotated[Real, Field(gt=0, le=1)] = 1.0
    catch_up_after_steps: Annotated[Integer, Field(ge=0)] = 0
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @model_validator(mode="after")
    def _parts_are_whole(self) -> Self:
        for part, whole in (("shards", "worlds"), ("chunk_steps", "rollout_steps")):
            if getattr(self, whole) % getattr(self, part):
                raise ValueError(f"{part} ({getattr(self, part)}) must divide {whole} ({getattr(self, whole)})")
        return self

    @property
    def steps_per_update(self) -> int:
        return self.worlds * self.rollout_steps

    def in_whole_updates(self, steps: int) -> int:
        return -(-steps // self.steps_per_update) * self.steps_per_update
