"""A batch of worlds without rules: start from layouts, apply commands, and know who sees what."""

import numpy as np
import warp as wp

from hideseek.config.game import SimConfig
from hideseek.core.arrays import Array
from hideseek.core.errors import require_integer
from hideseek.layouts.samplers import LayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE, Engine, create_backend
from hideseek.sim.layout_queue import LayoutQueue
from hideseek.sim.manipulation import grab_and_lock
from hideseek.sim.runtime import get_device, record_launch
from hideseek.sim.state import RecordTypes, SimState
from hideseek.sim.visibility import update_visibility


class Simulator:
    """`step`, `reset_masked` and `refresh_masked` only launch kernels, so a CUDA graph can capture them."""

    def __init__(
        self,
        config: SimConfig,
        sampler: LayoutSampler,
        worlds: int,
        engine: Engine = DEFAULT_ENGINE,
        task_records: RecordTypes | None = None,
    ) -> None:
        """`task_records` are stored in each world's row, after its walls, bodies and markers."""
        require_integer("worlds", worlds, minimum=1)
        require_integer("threads", engine.threads, minimum=1)
        device = get_device(engine.device)
        self.state = state = SimState(config, worlds, device, task_records or {})
        self.mask = wp.zeros(worlds, dtype=bool, device=device)  # selects the worlds of the *_masked methods
        self.all_worlds = wp.ones(worlds, dtype=bool, device=device)
        self.backend = create_backend(config, state, self.mask, engine)
        self.layouts = LayoutQueue(config, state, self.mask, sampler)
        agents = (worlds, state.slots.agents)
        self._grab_and_lock = record_launch(grab_and_lock, worlds, (state.arrays,), device)
        self._update_visibility = record_launch(update_visibility, agents, (state.arrays, self.all_worlds), device)
        self._update_masked_visibility = record_launch(update_visibility, agents, (state.arrays, self.mask), device)

    def step(self) -> None:
        """Apply `state.arrays.commands` for one step, and write `state.arrays.unstable`."""
        self._grab_and_lock()
        self.backend.write_inputs()
        self.backend.integrate()
        self.backend.read_outputs()
        self._update_visibility()

    def reset_masked(self) -> None:
        """Start the masked worlds from the next layouts. Call `layouts.prefetch` first."""
        self.layouts.load_layouts()
        self.refresh_masked()

    def refresh_masked(self) -> None:
        """Update all that is derived from the masked worlds' rows, after the rows were replaced."""
        self.backend.write_shapes()
        self._update_masked_visibility()

    def select_worlds(self, indices: Array | slice) -> None:
        """Set `mask` to the worlds with these indices."""
        mask = np.zeros(self.state.worlds, bool)
        mask[indices] = True
        self.mask.assign(mask)

    def load_records(self, records: Array, indices: Array | slice = slice(None)) -> None:
        """Replace the rows of the worlds with these indices by `records`, and leave them selected in `mask`."""
        all_records = self.state.read_records()
        all_records[indices] = records
        bodies = all_records["bodies"]
        # The heading is derived from yaw. A value that already agrees is kept, so that a saved state loads exactly.
        for name, heading in (("cos", np.cos(bodies["yaw"])), ("sin", np.sin(bodies["yaw"]))):
            np.copyto(bodies[name], heading, where=abs(bodies[name] - heading) > 1e-6)
        self.state.write_records(all_records)
        self.select_worlds(indices)
        self.refresh_masked()
