"""A job outlives a Snakemake that is killed, and would then write beside its own rerun."""

import os
import threading
import time
from contextlib import suppress

import psutil

POLL_S = 0.2


def end_with(pid: int) -> None:
    """End this process when that one ends. Every file is written whole or not at all, so any moment will do."""

    def is_alive(process: psutil.Process) -> bool:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while is_alive(process):
                time.sleep(POLL_S)
        os._exit(1)

    try:
        threading.Thread(target=watch, args=(psutil.Process(pid),), daemon=True).start()
    except psutil.NoSuchProcess:
        raise SystemExit(1) from None
