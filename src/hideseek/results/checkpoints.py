"""Checkpoints that continue a run exactly."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hideseek.core.arrays import Arrays
from hideseek.core.serialization import DamagedFileError, load_arrays, save_arrays

KEPT_CHECKPOINTS = 2

log = logging.getLogger(__name__)


def get_step_path(directory: Path, env_steps: int) -> Path:
    """Return the path of the checkpoint or policy in `directory` from after `env_steps` steps."""
    return directory / f"step-{env_steps:013d}.safetensors"


def list_saved_steps(directory: Path) -> list[int]:
    """Return the step counts of the files in `directory`, ascending."""
    return sorted(int(path.stem.removeprefix("step-")) for path in directory.glob("step-*.safetensors"))


def save_checkpoint(directory: Path, env_steps: int, state: Arrays, metadata: dict[str, Any]) -> None:
    """Write a checkpoint, and delete all but the newest KEPT_CHECKPOINTS."""
    save_arrays(get_step_path(directory, env_steps), "checkpoint", state, metadata)
    for old_steps in list_saved_steps(directory)[:-KEPT_CHECKPOINTS]:
        get_step_path(directory, old_steps).unlink()


def load_newest_checkpoint(directories: Iterable[Path], max_steps: int) -> tuple[Arrays, dict[str, Any]] | None:
    """Load the newest intact checkpoint up to `max_steps`. A damaged one is renamed, so that it displaces none."""
    candidates = [
        (steps, directory) for directory in directories for steps in list_saved_steps(directory) if steps <= max_steps
    ]
    for env_steps, directory in sorted(candidates, reverse=True):
        path = get_step_path(directory, env_steps)
        try:
            return load_arrays(path, "checkpoint")
        except DamagedFileError as error:
            log.warning("%s. Going back to the checkpoint before it.", error)
            path.replace(path.with_suffix(".damaged"))
    return None
