"""Everything that one set of training settings has produced, in a folder named after those settings.

Snakemake deletes a job's declared outputs before it runs. This folder is not declared, so it outlives kills
and changed settings; the outputs are published from it.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hideseek.config.jobs import BankJob, Training
from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.core.errors import InputError
from hideseek.core.serialization import compute_checksum, copy_file, load_arrays, save_json
from hideseek.results.checkpoints import get_step_path, load_newest_checkpoint, save_checkpoint
from hideseek.results.policy_files import POLICY_FILES, get_policy_directory, read_final_steps, save_policy
from hideseek.rl.runner import Runner
from hideseek.tracking.provenance import get_engines, provenance
from hideseek.tracking.tables import write_table

POLICY_EVERY_STEPS = 1_000_000
POLICY_EVERY_SHARE = 0.04  # of the steps so far, once that is more
METRICS, RECORD = "metrics.csv", "run.json"
PUBLISHED = (*POLICY_FILES.values(), METRICS, RECORD)


def describe_finished(run_folder: Path) -> str:
    weights, facts = load_arrays(run_folder / POLICY_FILES["trained"], "policy")
    return f"{run_folder.parent.name} at step {facts['env_steps']}, {compute_checksum(weights, {})[:10]}"


class History:
    def __init__(self, run_folder: Path, job: Training, bank: BankJob | None, runner: Runner, engine_name: str) -> None:
        """Open the history of these settings, and bring `runner` to its newest checkpoint."""
        self._run_folder, self._job, self._trainer = run_folder, job, runner
        self.settings = job.model_dump(mode="json") | ({"bank": bank.model_dump(mode="json")} if bank else {})
        self._provenance = provenance() | {"engines": [engine_name]}
        self.rows: list[dict[str, float]] = []
        self._milestones: list[int] = []  # the step counts so far whose policy is kept: the first to reach each mark
        self._mark = float(POLICY_EVERY_STEPS)

        # The budget is no part of the name: a run carries on from any checkpoint that is not past it.
        # Nor are unset keys, so that a release can add one without starting every run afresh.
        given = [each.model_dump(mode="json", exclude={"steps"}, exclude_none=True) for each in (job, bank) if each]
        identity = json.dumps(given, sort_keys=True)
        self.folder = run_folder / "history" / hashlib.sha256(identity.encode()).hexdigest()[:10]
        budget = job.ppo.in_whole_updates(job.steps)
        self._checkpoints = self.folder / f"budget-{budget}"

        self._save_policy(get_step_path(self.folder / "policies", 0))
        if found := load_newest_checkpoint(self.folder.glob("budget-*"), budget):
            state, facts = found
            runner.set_state(strip_prefix("trainer", state))
            self._restore_rows(state)
            if runner.env_steps == budget or runner.finished:  # nothing is left to train, so the credit stays
                self._provenance = facts["provenance"]
            else:
                earlier = [*facts["provenance"].get("earlier_commits", ()), facts["provenance"]["git_commit"]]
                others = [each for each in dict.fromkeys(earlier) if each and each != self._provenance["git_commit"]]
                self._provenance["earlier_commits"] = others
                self._inherit_engines(facts)

    def start_from(self, earlier: Path) -> None:
        """Another run's metrics and policies become the start of this one's, so every step and minute is counted."""
        policies, last = get_policy_directory(earlier), read_final_steps(earlier)
        found = load_newest_checkpoint(policies.parent.glob("budget-*"), last)
        if found:
            self._restore_rows(found[0])
        if not found or self.rows[-1]["env_steps"] != last:
            raise InputError(f"{earlier} has lost its last checkpoint; delete its run.json, and it will make another")
        self._trainer.set_learned_state(strip_prefix("trainer", found[0]))
        self._inherit_engines(found[1])
        for steps in self._milestones:
            copy_file(get_step_path(policies, steps), get_step_path(self.folder / "policies", steps))

    def add(self, row: dict[str, float]) -> None:
        if self._append(row):
            self._save_policy(get_step_path(self.folder / "policies", self._trainer.env_steps))

    def checkpoint(self) -> None:
        facts = {"settings": self.settings, "provenance": self._provenance}
        # Not among the facts, because a long run's would outgrow the file's header.
        metrics = np.frombuffer(json.dumps(self.rows).encode(), np.uint8)
        state = add_prefix("trainer", self._trainer.get_state()) | {"metrics": metrics}
        save_checkpoint(self._checkpoints, self._trainer.env_steps, state, facts)
        self._write_record(self._checkpoints)

    def publish(self) -> Path:
        """Write the job's declared outputs, and return the trained policy's."""
        copy_file(get_step_path(self.folder / "policies", 0), self._run_folder / POLICY_FILES["untrained"])
        self._save_policy(get_step_path(self.folder / "policies", self._trainer.env_steps))
        self._save_policy(self._run_folder / POLICY_FILES["trained"])
        self._write_record(self._run_folder)
        return self._run_folder / POLICY_FILES["trained"]

    def _inherit_engines(self, metadata: dict[str, Any]) -> None:
        """List the engines behind a checkpoint before this job's."""
        self._provenance["engines"] = list(
            dict.fromkeys([*get_engines(metadata["provenance"], self.settings), *self._provenance["engines"]])
        )

    def _save_policy(self, path: Path) -> None:
        save_policy(path, self._trainer.ppo.master_policies, self._job, self._trainer.env_steps)

    def _write_record(self, folder: Path) -> None:
        write_table(folder / METRICS, pd.DataFrame(self.rows))
        policies = {0, self._trainer.env_steps} | set(self._milestones)
        record = {"history": self.folder.name, "policies": sorted(policies), "settings": self.settings}
        save_json(folder / RECORD, "results", record | self._provenance, indent=2)

    def _restore_rows(self, state: Arrays) -> None:
        for row in json.loads(state["metrics"].tobytes()):
            self._append(row)

    def _append(self, row: dict[str, float]) -> bool:
        """Returns whether the row is a milestone."""
        self.rows.append(row)
        steps = int(row["env_steps"])
        if steps < self._mark:
            return False
        self._milestones.append(steps)
        while self._mark <= steps:
            self._mark += max(POLICY_EVERY_STEPS, self._mark * POLICY_EVERY_SHARE)
        return True
