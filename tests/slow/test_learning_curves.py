import subprocess
import sys

import pytest

from hideseek.config.files import workflow_root
from hideseek.tracking.tables import read_table

pytestmark = pytest.mark.slow


def test_the_papers_network_learns_the_game(tmp_path):
    study = "policy: paper\nsteps: 600k\nppo: {worlds: 256, minibatches: 8}\nbanks: {train: 8192, test: 512}"
    (tmp_path / "paper.yaml").write_text(study)
    gains = "results/paper/runs/quadrant/seed-0/gains.csv"
    command = [sys.executable, "-m", "snakemake", gains, "-s", workflow_root() / "Snakefile"]
    subprocess.run([*command, "--configfile", "paper.yaml"], cwd=tmp_path, check=True)
    table = read_table(tmp_path / gains)
    assert (table["gain_low"] > 0).all(), table
