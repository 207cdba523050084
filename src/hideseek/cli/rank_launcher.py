"""Starts the ranks of one run on this machine, and connects a rank to the others."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hideseek.cli.orphans import end_with

if TYPE_CHECKING:
    from hideseek.rl.distributed import ProcessGroup

STORE_VARIABLE = "HIDESEEK_RANK_STORE"  # the file through which local ranks find each other
POLL_INTERVAL_S = 0.1


def launch_ranks(arguments: list[str], rank_count: int) -> int:
    """Run `hideseek <arguments>` once per rank, and return the first exit status that is not 0, or 0."""
    with tempfile.TemporaryDirectory(prefix="hideseek-ranks-") as directory:
        shared = {STORE_VARIABLE: str(Path(directory, "store"))} | dict.fromkeys(
            ("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(rank_count)
        )
        processes = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", "hideseek", *arguments],
                env=os.environ | shared | dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
            )
            for rank in range(rank_count)
        ]
        try:
            while None in (statuses := [process.poll() for process in processes]) and not any(statuses):
                time.sleep(POLL_INTERVAL_S)
        finally:  # the others would wait for a failed rank until their timeout
            for process in processes:
                process.kill()
                process.wait()
    return next(filter(None, statuses), 0)


def join_process_group(device: str) -> "ProcessGroup":
    """Return the group that `launch_ranks` or torchrun started this process in, or else a group of one."""
    import torch
    from torch import distributed

    from hideseek.rl.distributed import COLLECTIVE_TIMEOUT, SINGLE_PROCESS, ProcessGroup

    if "WORLD_SIZE" not in os.environ:
        return SINGLE_PROCESS
    world_size = int(os.environ["WORLD_SIZE"])
    local_size = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    loopback = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), socket.if_indextoname(1))
    store: distributed.Store
    if STORE_VARIABLE in os.environ:
        end_with(os.getppid())
        os.environ.update(loopback)
        store, rank = distributed.FileStore(os.environ[STORE_VARIABLE], world_size), int(os.environ["RANK"])
        store.set_timeout(COLLECTIVE_TIMEOUT)
    else:
        if local_size == world_size:
            os.environ.update(loopback | dict(os.environ))
        store, rank, _ = next(distributed.rendezvous("env://", timeout=COLLECTIVE_TIMEOUT))
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")  # the store outlives a restart
        store = distributed.PrefixStore(f"hideseek/{attempt}", store)
    return ProcessGroup(store, rank, world_size, use_nccl=device != "cpu" and local_size <= torch.cuda.device_count())
