"""Adds a finished study to the project's reference results: python analysis/keep_reference.py config/emergence.yaml"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from hideseek.config.files import REFERENCE_RUN, TABLES, TRANSFER_TABLES, reference_folder, workflow_root
from hideseek.config.plan import Plan
from hideseek.results.checkpoints import get_step_path
from hideseek.results.policy_files import POLICY_FILES, get_policy_directory
from hideseek.tracking.tables import Tables, read_table

SHIPPED_FROM = {"shelter": REFERENCE_RUN, "ramp_use": REFERENCE_RUN, "ramp_defence": "lockable-ramp"}
PRETRAINED = (REFERENCE_RUN, "count-box-positions")  # the runs from which the transfer tests start


def keep(study_file: Path, reference: Path, shipped: Path) -> None:
    plan = Plan.of([study_file])
    tables = Tables(Path(plan.folder, "tables"))
    for folder in ("studies", "policies"):
        (reference / folder).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(study_file, reference / "studies" / study_file.name)
    for name in TABLES:
        keep_table(plan, tables[name], reference / f"{name}.csv")
    keep_policies(plan, tables.own("evidence"), reference / "policies", shipped)


def keep_table(plan: Plan, table: pd.DataFrame, path: Path) -> None:
    """Its rows replace those of the same runs or, in a transfer table, of the same tests."""
    parts = [table]
    if path.exists():
        earlier, transfer = read_table(path), plan.study.transfer
        tests = transfer.tests if transfer else ()
        replaced = earlier["test"].isin(tests) if path.stem in TRANSFER_TABLES else earlier["run"].isin(plan.study.runs)
        parts.insert(0, earlier[~replaced])
        path.unlink()
    if parts := [part for part in parts if len(part)]:
        pd.concat(parts).convert_dtypes().to_csv(path, index=False, float_format="%.5g")


def keep_policies(plan: Plan, evidence: pd.DataFrame, kept: Path, shipped: Path) -> None:
    """Each seed's at the peak of each phase of the runs that we ship from, and those from which transfer starts."""
    for name, run in plan.games.items():
        for stale in kept.glob(f"{name}-seed-*"):
            stale.unlink()
        for seed in run.seeds if name in PRETRAINED else ():
            last = Path(plan.run_folder.format(run=name, seed=seed), POLICY_FILES["trained"])
            shutil.copyfile(last, kept / f"{name}-seed-{seed}-last.safetensors")
    for row in evidence.sort_values("rate").itertuples() if len(evidence) else ():
        policy = get_step_path(
            get_policy_directory(Path(plan.run_folder.format(run=row.run, seed=row.seed))), row.env_steps
        )
        if row.run in SHIPPED_FROM.values():
            shutil.copyfile(policy, kept / f"{row.run}-seed-{row.seed}-{row.phase}.safetensors")
        if SHIPPED_FROM.get(row.phase) == row.run:  # the seed that shows it most comes last, and stays
            shutil.copyfile(policy, shipped / f"{row.phase}.safetensors")


if __name__ == "__main__":
    keep(Path(sys.argv[1]), reference_folder(), workflow_root() / "src" / "hideseek" / "policies")
