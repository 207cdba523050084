"""What the Snakefile asks of a study: its files, and the settings and command of each job."""

import hashlib
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

from hideseek.config.device import choose_device
from hideseek.config.figures import figures_of
from hideseek.config.files import TABLES, get_results_directory, workflow_root
from hideseek.config.game import LayoutConfig, references_of
from hideseek.config.gpu_settings import save_gpu_settings_choice
from hideseek.config.jobs import (
    BankJob,
    EvaluateJob,
    FineTuning,
    JobContext,
    PhasesJob,
    ScoreJob,
    TrainJob,
    TrainTaskJob,
    TransferJob,
)
from hideseek.config.learning import trained_in
from hideseek.config.sources import digest
from hideseek.config.study import Run, Split, Study
from hideseek.config.study_file import load_study
from hideseek.config.transfer import SCRATCH
from hideseek.core import versions
from hideseek.core.errors import InputError

Wildcards = Any
DEFAULT_STUDY = Path("config/quick.yaml")
DEFAULT_THREADS = 2


class Plan:
    def __init__(self, study: Study, sources: Path) -> None:
        """The study names users' files from the folder `sources`."""
        self.study, self.sources = study, sources
        self.games, self.tasks = study.games, study.tasks
        self.folder = get_results_directory(study.name).as_posix()
        self.run_folder = f"{self.folder}/runs/{{run}}/seed-{{seed}}"
        self.transfer_folder = f"{self.folder}/transfer/{{test}}/{{run}}/seed-{{seed}}"
        self.figures = figures_of(study)
        arenas = {(name, split): _arena(run, split) for name, run in self.games.items() for split in get_args(Split)}
        self._bank_of = {(name, split): f"{_arena_name(each)}/{split}" for (name, split), each in arenas.items()}
        self._arenas = {_arena_name(arena): arena for arena in arenas.values()}
        self._code = {name: digest(references_of(run.game), sources) for name, run in self.games.items()}
        self._code |= {name: digest(run.task.references, sources) for name, run in self.tasks.items()}

    @classmethod
    def of(cls, files: list[Path], overrides: dict[str, Any] | None = None, is_main_process: bool = True) -> "Plan":
        files = files or [workflow_root() / DEFAULT_STUDY]
        plan = cls(load_study(files, overrides, is_main_process), files[-1].resolve().parent)
        if plan.study.stored_tables and not plan.stored_tables():
            raise InputError(f"stored_tables: there are no tables in {plan.sources / plan.study.stored_tables}")
        return plan

    @property
    def threads(self) -> int:
        return self.study.threads or DEFAULT_THREADS

    def count_gpu_slots(self, wildcards: Wildcards) -> int:
        """Return 1 if the run trains on this machine's GPU, which takes one job at a time, and otherwise 0."""
        device = self.study.device
        return int(device == "cuda" or choose_device(device, wildcards.run in self.tasks).device != "cpu")

    def save_gpu_settings_choice(self) -> None:
        """Record whether the `gpu` section applies, so that the study's runs keep their settings on any device."""
        if self.study.uses_gpu_settings is not None:
            save_gpu_settings_choice(Path(self.folder), self.study.uses_gpu_settings)

    def describe_gpu_settings(self) -> str | None:
        """Return a line on the `gpu` section, unless there is none, or the study runs on the CPU without it."""
        if self.study.uses_gpu_settings:
            return f"{self.folder} uses the study's `gpu` section, and keeps it on any device."
        device = self.study.device
        if self.study.uses_gpu_settings is None or (device != "cuda" and choose_device(device).device == "cpu"):
            return None
        return f"{self.folder} was started without the study's `gpu` section. To use it, add --set name=ANOTHER_NAME."

    def fingerprint(self) -> str:
        """Of all that decides the study's results."""
        study = self.study.model_dump(mode="json", exclude={"threads", "device", "tracking"}, exclude_none=True)
        return _digest_of([study, self._code])

    def each_run(self, file: str, among: Iterable[str] | None = None) -> list[str]:
        return [
            f"{self.run_folder.format(run=name, seed=seed)}/{file}"
            for name in (self.study.runs if among is None else among)
            for seed in self.study.runs[name].seeds
        ]

    def each_bank(self, suffix: str, splits: Iterable[str] = get_args(Split)) -> list[str]:
        banks = dict.fromkeys(bank for (_, split), bank in self._bank_of.items() if split in splits)
        return [f"{self.folder}/worlds/{bank}{suffix}" for bank in banks]

    def each_transfer(self, file: str) -> list[str]:
        """Of every arm, and of every run's phases."""
        transfer = self.study.transfer
        if not transfer:
            return []
        arms = [(arm, "") for arm in (SCRATCH, *transfer.pretrained)] + [(run, "phases/") for run in transfer.by_phase]
        return [
            f"{self.transfer_folder.format(test=test, run=arm, seed=seed)}/{part}{file}"
            for test in transfer.tests
            for arm, part in arms
            for seed in self.games[transfer.pretrained[0]].seeds
        ]

    def pretrained(self, wildcards: Wildcards) -> list[str]:
        folder = self.run_folder.format(run=wildcards.run, seed=wildcards.seed)
        return [] if wildcards.run == SCRATCH else [f"{folder}/policy.safetensors"]

    def continued(self, wildcards: Wildcards) -> list[str]:
        earlier = self.games[wildcards.run].continues if wildcards.run in self.games else None
        return [f"{self.run_folder.format(run=earlier, seed=wildcards.seed)}/run.json"] if earlier else []

    def stored_tables(self) -> list[Path]:
        if not self.study.stored_tables:
            return []
        folder = self.sources / self.study.stored_tables
        return [path for name in TABLES if (path := folder / f"{name}.csv").exists()]

    def figures_job(self, wildcards: Wildcards) -> str:
        return json.dumps(self.figures)

    def bank_of_run(self, split: str) -> Callable[[Wildcards], list[str]]:
        """A task has none."""
        banks = {name: [f"{self.folder}/worlds/{self._bank_of[name, split]}.safetensors"] for name in self.games}
        return lambda wildcards: banks.get(wildcards.run, [])

    def bank_job(self, wildcards: Wildcards) -> str:
        return self.bank(self._arenas[wildcards.arena], wildcards.split).canonical_json()

    def bank(self, arena: LayoutConfig, split: Split) -> BankJob:
        banks, code = self.study.banks, digest(references_of(arena), self.sources)
        return BankJob(
            arena=arena,
            split=split,
            size=getattr(banks, split),
            seed=banks.seed,
            code=code,
            layouts_version=banks.layouts_version,
        )

    def train_job(self, wildcards: Wildcards) -> str:
        run = self.study.runs[wildcards.run]
        given = {"steps": run.steps, "policy": run.policy, "ppo": run.ppo} | self._subject(wildcards)
        if isinstance(run, Run):
            return TrainJob.model_validate(given | run.model_dump(include={"intrinsic", "continues"})).canonical_json()
        return TrainTaskJob.model_validate(given).canonical_json()

    def transfer_job(self, wildcards: Wildcards) -> str:
        transfer, evaluation = self.study.transfer, self.study.evaluation
        assert transfer
        own = {"shared_weights": False, "action_levels": transfer.action_levels}
        policy = self.games[transfer.pretrained[0]].policy.model_copy(update=own)
        training = FineTuning(
            test=wildcards.test,
            seed=wildcards.seed,
            policy=policy,
            physics=transfer.physics,
            layouts_version=self.study.banks.layouts_version,
            steps=transfer.steps,
            ppo=transfer.ppo,
        )
        job = TransferJob(
            training=training, team=transfer.team, split=evaluation.bank, episodes=evaluation.task_episodes
        )
        return job.canonical_json()

    def evaluate_job(self, wildcards: Wildcards) -> str:
        return EvaluateJob(**self._subject(wildcards)).canonical_json()

    def phases_job(self, wildcards: Wildcards) -> str:
        return PhasesJob(**self._subject(wildcards), **self.study.phases.model_dump()).canonical_json()

    def score_job(self, wildcards: Wildcards) -> str:
        evaluation, discount = self.study.evaluation, self.tasks[wildcards.run].ppo.discount
        job = ScoreJob(
            split=evaluation.bank, episodes=evaluation.task_episodes, discount=discount, **self._subject(wildcards)
        )
        return job.canonical_json()

    def command(self, stage: str, label: str = "") -> Callable[[Wildcards, int], str]:
        """The start of a job's command line.

        Snakemake does not track a parameter whose function takes `threads`. That is wanted here: another
        interpreter, thread count or W&B project must not rerun anything.
        """

        def start(wildcards: Wildcards, threads: int) -> str:
            context = self.context(f"{stage} {label}".strip(), dict(wildcards.items()), threads, os.getpid())
            return shlex.join([sys.executable, "-P", "-m", "hideseek", "job", stage, context.canonical_json()])

        return start

    def context(self, label: str, wildcards: dict[str, str], threads: int, pid: int | None = None) -> JobContext:
        return JobContext(
            study=self.study.name,
            folder=self.folder,
            sources=str(self.sources),
            label=label.format(**wildcards),
            arm=f"{label.removesuffix(' seed {seed}').format(**wildcards)} {self._settings_digest(wildcards)}".strip(),
            threads=threads,
            device=self.study.device,
            snakemake_pid=pid,
            tracking=self.study.tracking,
        )

    def _settings_digest(self, wildcards: dict[str, str]) -> str:
        """Of a run's settings but its seeds, and of those behind it, so that W&B never averages over others."""
        parts: list[Any] = []
        if "test" in wildcards and self.study.transfer:
            parts.append(self.study.transfer.model_dump(mode="json", exclude={"pretrained", "by_phase", "tests"}))
        name = wildcards.get("run")
        while name in self.study.runs:
            parts += [self.study.runs[name].model_dump(mode="json", exclude={"seeds"}), self._code[name]]
            name = getattr(self.study.runs[name], "continues", None)
        return _digest_of([parts, self.study.banks.model_dump()])[:6] if parts else ""

    def _subject(self, wildcards: Wildcards) -> dict[str, Any]:
        run = self.study.runs[wildcards.run]
        played = {"game": run.game} if isinstance(run, Run) else {"task": run.task}
        return played | {"seed": wildcards.seed, "code": self._code[wildcards.run]}


def _digest_of(settings: Any) -> str:
    numbers = {name: value for name, value in vars(versions).items() if name.isupper()}
    return hashlib.sha256(json.dumps([settings, numbers], sort_keys=True).encode()).hexdigest()


def _arena(run: Run, split: str) -> LayoutConfig:
    """Explorers train without seekers, and are judged in the game itself."""
    return trained_in(run.game, run.intrinsic if split == "train" else None).arena


def _arena_name(arena: LayoutConfig) -> str:
    return f"{arena.name}-{arena.fingerprint()}"
