"""Ranks, and a real one-node Slurm."""

import os
import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from mini_study import HIDESEEK, STUDY, can_isolate, isolated, outcome, plain_outcome, prepare

from hideseek.config.files import workflow_root

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not can_isolate(), reason="needs root, for a network of its own")]


def test_two_ranks_train_the_same_run_under_torchrun_and_under_our_launcher(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "-m", "hideseek", "train"]
    outcomes = []
    for name, command in (("torchrun", torchrun), ("ours", [*HIDESEEK, "train", "--ranks", "2"])):
        directory = prepare(tmp_path / name)
        commands = (shlex.join([*command, "study.yaml", *options]) for options in (["--set", "steps=1k"], []))
        isolated("\n".join(commands), directory)
        result = subprocess.run(
            [*HIDESEEK, "run", "study.yaml", "--target", "train"], cwd=directory, capture_output=True
        )
        assert b"carrying on from step 5,120" in result.stdout
        outcomes.append(outcome(directory))
    assert outcomes[0] == outcomes[1]


def slurm_conf(folder):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core",
        "ReturnToService": 2,
        "MinJobAge": 43200,
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": folder / "jobs.txt",
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
        "PartitionName": "main Nodes=ALL Default=YES MaxTime=INFINITE State=UP",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@pytest.mark.skipif(not shutil.which("slurmd"), reason="needs slurmctld, slurmd, slurm-client and munge")
def test_a_study_runs_on_slurm(tmp_path):
    folder, slurm = prepare(tmp_path / "cluster"), tmp_path / "slurm"
    for name in ("etc", "state", "spool"):
        (slurm / name).mkdir(parents=True)
    (slurm / "etc" / "slurm.conf").write_text(slurm_conf(slurm))
    # The shipped profile, as the manual says to change it for a cluster without accounting.
    profile = shutil.copytree(workflow_root() / "workflow" / "profiles" / "slurm", tmp_path / "profile")
    with (profile / "config.yaml").open("a") as file:
        file.write("slurm-status-command: squeue\nslurm-init-seconds-before-status-checks: 2\n")
        file.write("seconds-between-status-checks: 2\n")
    run = shlex.join([*HIDESEEK, "run", "study.yaml", "--profile", str(profile), "--set", "ppo.clip=0.1"])
    script = f"""
        ip address add 127.0.0.2/8 dev lo
        mount --bind etc /etc/slurm
        trap 'kill $(jobs -p); wait' EXIT
        mungekey --create --keyfile "$PWD/key"
        munged --foreground --force --key-file "$PWD/key" --socket "$PWD/munge.socket" \\
            --pid-file "$PWD/munge.pid" --seed-file "$PWD/seed" 2> munge.log &
        until [ -e munge.socket ]; do sleep 0.2; done
        slurmctld -D -c 2> controller.log &
        slurmd -D 2> node.log &
        timeout 60 bash -c 'until sinfo 2>&1 | grep -q idle; do sleep 1; done'
        cd {shlex.quote(str(folder))} && {run}
    """
    isolated(script, slurm, env=os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"})
    assert (slurm / "jobs.txt").read_text().count("JobState=COMPLETED") >= 8
    assert (folder / "results/mini/report.html").exists()
    assert outcome(folder) == plain_outcome(tmp_path / "local", ppo=STUDY["ppo"] | {"clip": 0.1})
