"""Settings of the transfer tests, and the world of each."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from hideseek.config.base import BaseConfig, Count, Integer, Name
from hideseek.config.game import Physics, SimConfig, TestName
from hideseek.config.learning import PPOConfig

SCRATCH = "scratch"  # the arm that starts from an untrained policy
HEADLINE_STATISTICS = ("agent_return", "accuracy")  # each test has one of them

OBJECTS: dict[TestName, dict[str, int]] = {
    "counting": {"boxes": 6},
    "lock_and_return": {"boxes": 1},
    "sequential_lock": {"boxes": 4, "ramps": 3},
    "blueprint": {"boxes": 8},
    "shelter_construction": {"boxes": 8, "elongated_boxes": 3},
}
# Rewards are dense here, so credit need not reach as far back as in the game.
TRANSFER_PPO = {
    "worlds": 256,
    "rollout_steps": 64,
    "passes": 2,
    "minibatches": 4,
    "discount": 0.98,
    "entropy": 0.003,
    "past_opponent_share": 0.0,
}


def build_test_config(test: TestName, physics: Physics) -> SimConfig:
    counts = {"hiders": 1, "seekers": 0, "elongated_boxes": 0, "ramps": 0} | OBJECTS[test]
    return SimConfig.model_validate({"name": test, "physics": physics, "lockable_ramps": True} | counts)


class Transfer(BaseConfig):
    pretrained: tuple[Name, ...]
    by_phase: tuple[Name, ...] = ()
    tests: tuple[TestName, ...] = get_args(TestName)
    team: Literal["hiders", "seekers"] = "hiders"
    physics: Physics = "fast"
    action_levels: Annotated[Integer, Field(ge=2)] = 3
    steps: Count = 5_000_000
    ppo: PPOConfig = PPOConfig.model_validate(TRANSFER_PPO)

    @field_validator("pretrained", "by_phase", "tests", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("pretrained", "tests")
    @classmethod
    def _some_and_distinct(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not given or len(set(given)) < len(given):
            raise ValueError("list at least one, and each only once")
        return given

    @field_validator("ppo", mode="before")
    @classmethod
    def _fill_in_ppo(cls, given: Any) -> Any:
        return TRANSFER_PPO | (given or {}) if isinstance(given, dict | None) else given
