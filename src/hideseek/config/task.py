"""Settings of a user's task."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from hideseek.config.base import BaseConfig, Count
from hideseek.config.game import SoloSimConfig
from hideseek.config.sources import GYMNASIUM, INKLING_SUFFIX, MUJOCO, Reference, split_reference

FUNCTIONS = ("reward", "terminal", "goals", "lessons")
EPISODE_STEPS = 1000
INKLING_STEPS = 50_000_000  # the language's own default; a program stops itself

# Tasks are mostly far smaller than hide-and-seek, and their rewards denser.
TASK_DEFAULTS: dict[str, Any] = {
    "policy": {"hidden_size": 64, "memory_size": 16},
    "ppo": {
        "worlds": 64,
        "shards": 1,
        "rollout_steps": 64,
        "passes": 3,
        "minibatches": 4,
        "discount": 0.99,
        "gae_lambda": 0.9,
        "entropy": 0.003,
        "muon_rate": 0.005,
        "past_opponent_share": 0.0,
    },
}


class TaskSettings(BaseConfig):
    simulator: str
    world: SoloSimConfig | None = None
    inkling: str | None = None
    reward: Reference | None = None
    terminal: Reference | None = None
    goals: Reference | None = None
    lessons: Reference | None = None
    episode_steps: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: Any) -> Any:
        return {"simulator": given} if isinstance(given, str) else given

    @field_validator("simulator")
    @classmethod
    def _names_a_simulator(cls, given: str) -> str:
        if given != MUJOCO and not given.startswith(GYMNASIUM):
            try:
                split_reference(given)
            except ValueError:
                raise ValueError(f"expected file.py:name, module:name, {GYMNASIUM}Name-v0 or {MUJOCO}") from None
        return given

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.goals and (self.reward or self.terminal):
            raise ValueError("goals decide the reward and the end themselves, so they take no reward or terminal")
        if self.inkling and (others := [key for key in (*FUNCTIONS, "episode_steps") if getattr(self, key)]):
            raise ValueError(f"with inkling, {others[0]} belongs in the program")
        if self.inkling and not self.inkling.endswith(INKLING_SUFFIX):
            raise ValueError(f"inkling names a file that ends in {INKLING_SUFFIX}")
        if self.world and self.simulator != MUJOCO:
            raise ValueError(f"world is for `simulator: {MUJOCO}`")
        return self

    @property
    def references(self) -> list[str]:
        own = self.simulator != MUJOCO and not self.simulator.startswith(GYMNASIUM)
        return [name for key in ("simulator",) * own + ("inkling", *FUNCTIONS) if (name := getattr(self, key))]
