"""A study: named runs over seeds, and the settings that they share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hideseek.config.base import BaseConfig, Count, Integer, Name, Seed
from hideseek.config.device import Device
from hideseek.config.game import Game
from hideseek.config.learning import Intrinsic, ModelConfig, PPOConfig
from hideseek.config.task import TaskSettings
from hideseek.config.transfer import Transfer
from hideseek.core import versions


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("list at least one seed, and each only once")
    return seeds


def _listed(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        raise ValueError("list the seeds themselves, such as [0, 1, 2]")
    return given


Seeds = Annotated[tuple[Seed, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
BankSize = Annotated[Integer, Field(ge=2, le=2**22)]
Split = Literal["train", "validation", "test"]
FigureName = Literal[
    "phases",
    "beside_reference",
    "returns",
    "object_use",
    "cross_play",
    "gains",
    "batch_size",
    "ablations",
    "intrinsic",
    "transfer_curves",
    "transfer_by_phase",
    "tasks",
    "training_health",
]


class Banks(BaseConfig):
    seed: Seed = 0
    layouts_version: Annotated[Integer, Field(ge=1, le=versions.LAYOUTS)] = versions.LAYOUTS
    train: BankSize = 65_536
    validation: BankSize = 1024
    test: BankSize = 1024


class Evaluation(BaseConfig):
    bank: Literal["validation", "test"] = "test"
    task_episodes: Annotated[Integer, Field(ge=2)] = 256


class Phases(BaseConfig):
    episodes: Count = 512
    cross_play_checkpoints: Annotated[Integer, Field(ge=2, le=32)] = 8
    cross_play_episodes: Count = 64


class Tracking(BaseConfig):
    mode: Literal["auto", "offline", "disabled"] = "auto"
    project: Name = "hideseek"
    entity: Name | None = None


class Run(BaseConfig):
    seeds: Seeds = (0,)
    steps: Count = 4_000_000
    game: Game = Game.model_validate({})
    intrinsic: Intrinsic | None = None
    continues: Name | None = None
    policy: ModelConfig = ModelConfig()
    ppo: PPOConfig = PPOConfig()

    @model_validator(mode="after")
    def _something_to_explore(self) -> Self:
        if self.intrinsic and (self.game.food or self.game.has_own_reward):
            raise ValueError(
                "an intrinsic reward replaces the game's, so the game can have no food or reward of its own"
            )
        if self.intrinsic and self.intrinsic.startswith("count_box") and not self.game.boxes[1]:
            raise ValueError(f"{self.intrinsic} needs a game with boxes")
        return self


class TaskRun(BaseConfig):
    seeds: Seeds = (0,)
    steps: Count = 500_000
    task: TaskSettings
    policy: ModelConfig
    ppo: PPOConfig

    @model_validator(mode="after")
    def _one_whole_batch(self) -> Self:
        if self.ppo.shards > 1 or self.ppo.restart_share or self.ppo.stagger:
            raise ValueError(
                "ppo.shards, ppo.restart_share and ppo.stagger are for games; a task's worlds step as one batch"
            )
        if self.ppo.precision == "bfloat16":
            raise ValueError("ppo.precision is for games; a task always computes in float32")
        if self.policy.critic == "masked":
            raise ValueError("policy.critic is for games; a task's critic sees what its agents see")
        return self


SETTINGS = ("game", "task", "intrinsic", "continues", "policy", "ppo")  # in which runs differ, beside their budget


class SharedSettings(BaseConfig):
    name: Name
    threads: Count | None = None
    device: Device = "auto"
    banks: Banks = Banks()
    evaluation: Evaluation = Evaluation()
    phases: Phases = Phases()
    tracking: Tracking = Tracking()
    transfer: Transfer | None = None
    figures: dict[FigureName, tuple[Name, ...]] | None = None
    stored_tables: str | None = None


class Study(SharedSettings):
    runs: dict[Name, Run | TaskRun]
    # Whether the file's `gpu` section is applied; None if it has none.
    uses_gpu_settings: bool | None = Field(None, exclude=True)

    @property
    def games(self) -> dict[str, Run]:
        return {name: run for name, run in self.runs.items() if isinstance(run, Run)}

    @property
    def self_play(self) -> dict[str, Run]:
        return {name: run for name, run in self.games.items() if not run.intrinsic}

    @property
    def tasks(self) -> dict[str, TaskRun]:
        return {name: run for name, run in self.runs.items() if isinstance(run, TaskRun)}
