"""A job's W&B run. Another process talks to W&B, so nothing that goes wrong there can stop or stall the job."""

import hashlib
import json
import logging
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from hideseek.config.jobs import JobContext
from hideseek.tracking.provenance import provenance

INIT_TIMEOUT_S = 15.0
FINISH_TIMEOUT_S = {"auto": 60.0, "offline": 300.0}

log = logging.getLogger(__name__)


class Tracker:
    """While it may be online it keeps all that it has sent, so that an offline run can take over."""

    def __init__(self, mode: str, start: dict[str, Any]) -> None:
        self._mode, self._label = mode, start["name"]
        self._sent: list[bytes] = []
        self._mirror = _Mirror(mode) if mode != "disabled" else None
        self._send("start", **start)

    def log_row(self, row: dict[str, float]) -> None:
        self._send("row", row=row)

    def log_summary(self, values: dict[str, Any]) -> None:
        self._send("summary", values=values)

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        self._send("table", name=name, **json.loads(table.to_json(orient="split", index=False, double_precision=15)))

    def log_image(self, name: str, path: Path) -> None:
        self._send("image", name=name, path=str(path))

    def log_page(self, name: str, page: str) -> None:
        self._send("page", name=name, page=page)

    def log_artifact(self, path: Path) -> None:
        self._send("artifact", path=str(path), sha256=_sha256(path))

    def finish(self) -> None:
        self._send("finish")
        while self._mirror and not self._mirror.finish(FINISH_TIMEOUT_S[self._mode]):
            self._fall_back()

    def abandon(self) -> None:
        if self._mirror:
            self._mirror.close()

    def _send(self, kind: str, **arguments: Any) -> None:
        if self._mirror and self._mirror.process.poll():
            self._fall_back()
        if self._mirror:
            message = json.dumps([kind, arguments], default=lambda number: number.item()).encode() + b"\n"
            self._mirror.write(message)
            if self._mode == "auto":
                self._sent.append(message)

    def _fall_back(self) -> None:
        self.abandon()
        if self._mode == "offline":
            log.warning("%s: W&B has failed, so this job's results are only in its own files", self._label)
            self._mirror = None
        else:
            log.warning("%s: W&B did not take this run. It is logged offline, for the `sync` target", self._label)
            self._mode, self._mirror = "offline", _Mirror("offline")
            self._mirror.write(b"".join(self._sent))


class _Mirror:
    def __init__(self, mode: str) -> None:
        command = [sys.executable, "-P", "-m", "hideseek.tracking.mirror", mode]
        # In a session of its own, so that after a Ctrl-C or a kill it still closes the log.
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        self._writer = ThreadPoolExecutor(1)

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        self._writer.submit(self.process.stdin.write, data)
        self._writer.submit(self.process.stdin.flush)

    def close(self) -> None:
        assert self.process.stdin
        self._writer.submit(self.process.stdin.close)

    def finish(self, timeout_s: float) -> bool:
        self.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout_s)
        self.process.kill()
        return self.process.wait() == 0


@contextmanager
def tracked(context: JobContext, stage: str, config: dict[str, Any], inputs: Sequence[Path] = ()) -> Iterator[Tracker]:
    config = config | {"arm": context.arm, "inputs": {str(path): _sha256(path) for path in inputs}}
    start = {
        "project": context.tracking.project,
        "entity": context.tracking.entity,
        "group": context.study,
        "job_type": stage,
        "name": context.label,
        "folder": context.folder,
        "config": config | provenance(),
        "job": hashlib.sha256(json.dumps([context.label, config], sort_keys=True).encode()).hexdigest(),
        "timeout_s": INIT_TIMEOUT_S,
    }
    tracker = Tracker(context.tracking.mode, start)
    try:
        yield tracker
        tracker.finish()
    finally:
        tracker.abandon()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
