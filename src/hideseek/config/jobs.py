"""The settings of each job: exactly those that decide its results, so a change reruns exactly what it affects."""

from typing import Literal

from pydantic import Field

from hideseek.config.base import BaseConfig, Count, Fraction, Seed
from hideseek.config.device import Device
from hideseek.config.game import Game, LayoutConfig, Physics, TestName
from hideseek.config.learning import Intrinsic, ModelConfig, PPOConfig, trained_in
from hideseek.config.study import Phases, Split, Tracking
from hideseek.config.task import TaskSettings
from hideseek.core import versions


class _Job(BaseConfig):
    seed: Seed
    code: str = ""  # a digest of the user's files that the job runs


class BankJob(_Job):
    arena: LayoutConfig
    split: Split
    size: Count
    layouts_version: int = versions.LAYOUTS


class _GameJob(_Job):
    game: Game
    physics_version: int = versions.PHYSICS
    observations_version: int = versions.OBSERVATIONS


class _TaskJob(_Job):
    task: TaskSettings
    physics_version: int = versions.PHYSICS
    tasks_version: int = versions.TASKS


class Training(_Job):
    steps: Count
    policy: ModelConfig
    ppo: PPOConfig
    learner_version: int = versions.LEARNER


class TrainJob(_GameJob, Training):
    intrinsic: Intrinsic | None = None
    # A run's name, to which the job adds that run's steps and a digest of its weights.
    continues: str | None = Field(None, exclude_if=lambda given: given is None)

    @property
    def played(self) -> Game:
        return trained_in(self.game, self.intrinsic)


class FineTuning(Training):
    test: TestName
    physics: Physics
    source: str = ""  # a digest of the pretrained weights
    layouts_version: int = versions.LAYOUTS
    physics_version: int = versions.PHYSICS
    observations_version: int = versions.OBSERVATIONS
    tests_version: int = versions.TRANSFER_TESTS


class TransferJob(BaseConfig):
    training: FineTuning
    team: Literal["hiders", "seekers"]
    split: Split
    episodes: Count
    evaluation_version: int = versions.EVALUATION


class TrainTaskJob(_TaskJob, Training):
    pass


class ScoreJob(_TaskJob):
    split: Split
    episodes: Count
    discount: Fraction
    evaluation_version: int = versions.EVALUATION


class EvaluateJob(_GameJob):
    evaluation_version: int = versions.EVALUATION


class PhasesJob(EvaluateJob, Phases):
    detector_version: int = versions.DETECTOR


class JobContext(BaseConfig):
    """Where a job reports. None of this changes its results."""

    study: str
    folder: str
    sources: str = "."  # the folder from which the study names users' files
    label: str
    arm: str = ""  # the same for jobs that differ only in their seed
    threads: Count
    device: Device = "cpu"
    snakemake_pid: int | None = None
    tracking: Tracking
