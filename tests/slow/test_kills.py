import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from mini_study import HIDESEEK, RUN, can_isolate, isolated, outcome, plain_outcome, prepare
from tracked_job import steps_of
from wandb_tools import offline_runs

pytestmark = pytest.mark.slow

UPDATES = 400
# Checkpoints after every update, so that kills land in the middle of writing them.
SITE = """
import sys
if sys.orig_argv[-6:-4] == ["job", "train"]:
    from hideseek.cli.stages import train
    train.CHECKPOINT_EVERY_S = 0
"""


def trainers_of(process):
    with suppress(psutil.NoSuchProcess):
        return [each for each in process.children(recursive=True) if each.cmdline()[-6:-4] == ["job", "train"]]
    return []


def test_twenty_kills_and_two_interrupts_change_nothing(tmp_path):
    folder, rng = prepare(tmp_path / "tué ici", steps=256 * UPDATES), np.random.default_rng(0)
    (tmp_path / "sitecustomize.py").write_text(SITE)

    def start():
        return psutil.Popen(
            [*HIDESEEK, "run", "study.yaml"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run_until(text):
        process, lines = start(), []
        while text not in (line := process.stdout.readline()):
            assert line, b"".join(lines).decode()
            lines.append(line)
        return process

    victims = ["starting"] * 2 + list(rng.permutation(["trainer", "snakemake", "all"] * 5 + ["ctrl-c"] * 2))
    for victim in victims:
        process = run_until(b"Building DAG" if victim == "starting" else b"steps/s")
        time.sleep(rng.uniform(0, 3 if victim == "starting" else 0.6))
        trainers = trainers_of(process)
        if victim == "trainer":
            trainers[0].kill()
        elif victim in ("all", "ctrl-c"):
            os.killpg(process.pid, signal.SIGKILL if victim == "all" else signal.SIGINT)
        else:
            process.kill()
        process.communicate(timeout=60)  # until no orphan holds its output open
        assert process.returncode != 0 and not (folder / RUN / "policy.safetensors").exists()

    for _ in range(3):  # among the jobs after training
        process = run_until(b"Finished jobid")
        time.sleep(rng.uniform(0, 1))
        process.kill()
        process.communicate(timeout=60)
    last = start()
    assert last.communicate()[0] and last.returncode == 0

    assert outcome(folder) == plain_outcome(tmp_path / "unbroken", steps=256 * UPDATES)
    assert (folder / "results/mini/report.html").exists()
    logged = [run for run in offline_runs(folder / "results/mini") if run["job_type"] == "train"][-1]
    assert steps_of(logged["history"]) == list(range(256, 256 * UPDATES + 1, 256))


@pytest.mark.skipif(not can_isolate(), reason="needs the right to mount a small disk")
def test_a_disk_that_fills_up_loses_nothing(tmp_path):
    folder, run = prepare(tmp_path / "full"), shlex.join([*HIDESEEK, "run", "study.yaml", "--target", "train"])
    script = f"""
        mkdir results && mount -t tmpfs -o size=100m tmpfs results
        {run} --set steps=2560
        head -c $(( $(df --output=avail -B1 results | tail -1) - 2000000 )) /dev/zero > results/filler
        if {run} > full.log 2>&1; then exit 1; fi
        rm results/filler
        {run} > freed.log 2>&1
        cp -a results kept && umount results && cp -a kept/* results
    """
    isolated(script, folder)
    assert "Error: the disk is full" in (folder / "full.log").read_text()
    assert "carrying on from step 2,560" in (folder / "freed.log").read_text()
    assert outcome(folder) == plain_outcome(tmp_path / "unbroken")
