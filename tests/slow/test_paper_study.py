import subprocess
import sys

import pytest

from hideseek.config.files import workflow_root
from hideseek.tracking.tables import read_table

pytestmark = pytest.mark.slow


def test_the_papers_study_runs_in_miniature(tmp_path):
    small = ["steps=1280", "seeds=[1]", "banks={train: 16, validation: 2, test: 2}", "ppo={worlds: 4, shards: 2}"]
    root = workflow_root()
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", "--cores", "2"]
    subprocess.run([*command, "--configfile", root / "config/paper.yaml", "--config", *small], cwd=tmp_path, check=True)
    run = read_table(tmp_path / "results/paper/tables/runs.csv").iloc[0]
    assert (run["env_steps"], run["game.physics"], run["policy.memory"], run["ppo.passes"]) == (
        1280,
        "exact",
        "lstm",
        12,
    )
    assert (tmp_path / "results/paper/report.html").exists()
