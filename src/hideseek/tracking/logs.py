"""W&B's local logs, each with a note of which job wrote it and whether that job finished."""

import json
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from hideseek.core.serialization import write_text


class Note(NamedTuple):
    job: str  # the same for every attempt at a job
    started: float
    finished: bool

    def save(self, run_folder: Path) -> None:
        write_text(run_folder / "hideseek.json", json.dumps(self._asdict()))

    @classmethod
    def load(cls, run_folder: Path) -> "Note | None":
        path = run_folder / "hideseek.json"
        return cls(**json.loads(path.read_text())) if path.exists() else None


def writing(run_folder: Path) -> FileLock:
    """Held for as long as the log may grow."""
    return FileLock(run_folder / "hideseek.lock", timeout=0)
