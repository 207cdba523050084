"""A small job in a process of its own, with no terminal, pointed at a loopback mock."""

import subprocess
import sys

from wandb_tools import environment_for

CONTEXT = """
import sys
from hideseek.config.jobs import JobContext
names = {"study": "s", "folder": "results/s", "label": "train é seed 3", "arm": "train é"}
context = JobContext(threads=1, tracking={"mode": sys.argv[1]}, **names)
"""
# Logs a row for each line that it reads, and says so.
JOB = """
from pathlib import Path
import pandas as pd
from hideseek.tracking import wandb_run

wandb_run.INIT_TIMEOUT_S = wandb_run.FINISH_TIMEOUT_S["auto"] = float(sys.argv[2])
bank, policy = Path("results/s/worlds/a/train.safetensors"), Path("results/s/runs/é/policy.safetensors")
for path in (bank, policy):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"the bytes of {path.stem}")
with wandb_run.tracked(context, "train", {"seed": 3}, [bank]) as tracker:
    for line in sys.stdin:
        tracker.log_row({"env_steps": int(line), "episode/hiders_return": -int(line)})
        print(line, end="", flush=True)
    tracker.log_table("phases", pd.DataFrame({"phase": ["shelter", "ramp_use"], "onset": [5, None]}))
    tracker.log_artifact(policy)
"""


def start(code, server, folder, mode="auto", timeout=60, **variables):
    return subprocess.Popen(
        [sys.executable, "-c", CONTEXT + code, mode, str(timeout)],
        cwd=folder,
        env=environment_for(server, folder / "home", **variables),
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )


def run_job(server, folder, *arguments, **variables):
    job = start(JOB, server, folder, *arguments, **variables)
    _, errors = job.communicate("10\n20\n")
    assert job.returncode == 0, errors
    return errors


def steps_of(rows):
    return [row["env_steps"] for row in rows if "env_steps" in row]
