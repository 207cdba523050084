"""Banks: validated lists of layouts, stored in files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hideseek.config.jobs import BankJob
from hideseek.core.errors import InputError
from hideseek.core.serialization import load_arrays, save_arrays
from hideseek.layouts.records import Layouts, RoomPlanner
from hideseek.layouts.samplers import ProceduralLayoutSampler


@dataclass(frozen=True)
class Bank:
    """Layouts, and the job that generates them."""

    settings: BankJob
    layouts: Layouts

    @classmethod
    def generate(cls, job: BankJob, room_planner: RoomPlanner | None = None) -> "Bank":
        """Generate and validate the layouts of `job`, with the placement bounds of `job.layouts_version`.

        An invalid layout raises an InputError if its walls come from `room_planner`, and otherwise a RuntimeError.
        """
        from hideseek.layouts.validation import detect_overlaps, detect_unreachable_rooms  # deferred: imports SciPy

        sampler = ProceduralLayoutSampler(job.arena, job.seed, job.split, room_planner, version=job.layouts_version)
        layouts = sampler.take(0, job.size)
        for defect, detect in (
            ("overlapping bodies", detect_overlaps),
            ("an unreachable room", detect_unreachable_rooms),
        ):
            invalid_mask = detect(layouts)
            if invalid_mask.any():
                message = f"world {np.argmax(invalid_mask)} of the {job.split} bank has {defect}"
                raise InputError(f"{job.arena.rooms}: {message}") if room_planner else RuntimeError(message)
        return cls(job, layouts)

    def save(self, path: Path) -> None:
        """Write the bank to the safetensors file `path`."""
        save_arrays(path, "bank", self.layouts.to_arrays(), self.settings.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> "Bank":
        """Read a bank that `save` wrote to `path`."""
        arrays, metadata = load_arrays(path, "bank")
        return cls(BankJob.model_validate(metadata), Layouts.from_arrays(arrays))
