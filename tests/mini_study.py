"""A study that is run to its end in some awkward way, and compared with a plain run of it."""

import json
import subprocess
import sys

from hideseek.tracking.tables import read_table

STUDY = {
    "name": "mini",
    "steps": 256 * 20,
    "banks": {"train": 64, "validation": 4, "test": 8},
    "game": {"episode_steps": 20, "preparation_steps": 8},
    "ppo": {"worlds": 16, "rollout_steps": 16, "minibatches": 2, "restart_share": 0.5, "pool_size": 4},
}
HIDESEEK = [sys.executable, "-m", "hideseek"]
RUN = "results/mini/runs/quadrant/seed-0"


def prepare(folder, **changes):
    folder.mkdir()
    (folder / "study.yaml").write_text(json.dumps(STUDY | changes))
    return folder


def outcome(folder):
    """What must not depend on how the run went: the policy file, and the metrics without times."""
    metrics = read_table(folder / RUN / "metrics.csv").filter(regex="^(?!time/)")
    return (folder / RUN / "policy.safetensors").read_bytes(), metrics.to_csv()


def plain_outcome(folder, **changes):
    subprocess.run([*HIDESEEK, "run", "study.yaml", "--target", "train"], cwd=prepare(folder, **changes), check=True)
    return outcome(folder)


def can_isolate():
    """Daemons and torchrun listen on every interface, so they get a network of their own that has only a loopback."""
    return subprocess.run("unshare --net --mount ip link set lo up", shell=True, capture_output=True).returncode == 0


def isolated(script, folder, **options):
    command = ["unshare", "--net", "--mount", "bash", "-ec", f"ip link set lo up\n{script}"]
    return subprocess.run(command, cwd=folder, check=True, timeout=900, **options)
