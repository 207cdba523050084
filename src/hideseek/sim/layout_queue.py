"""Upcoming layouts on the simulation's device, and the masked reset that starts worlds from them."""

import math

import numpy as np
import warp as wp

from hideseek.config.game import SimConfig
from hideseek.core.arrays import Array
from hideseek.layouts.dimensions import AGENT_RADIUS_M, OBJECT_HALF_M
from hideseek.layouts.records import AGENT, BOX, NO_INDEX, RAMP, Slots
from hideseek.layouts.samplers import LayoutSampler
from hideseek.sim.runtime import build_struct, get_dtype, is_asynchronous, record_launch
from hideseek.sim.state import Body, Marker, SimArrays, SimState, Wall

wp.set_module_options({"enable_backward": False})

# Of an endless sequence on an asynchronous device, per world: how many layouts are kept ready, and how many are
# generated in each step while the device is busy.
READY_LAYOUTS, TOP_UP_LAYOUTS = 8, 1 / 32


@wp.struct
class _QueueArrays:
    """Layout number n of the sampler's sequence is in row n % capacity."""

    walls: wp.array2d[Wall]
    starts: wp.array2d[Marker]
    markers: wp.array2d[Marker]
    used_count: wp.array[wp.int64]  # (1,)
    reset_flags: wp.array[int]  # (worlds,): the mask as integers
    reset_ranks: wp.array[int]  # (worlds,): its inclusive prefix sum
    initial_bodies: wp.array[Body]  # (body slots,): at rest, without position or size


class LayoutQueue:
    """Worlds that reset together take consecutive layouts in the order of their indices, on every device."""

    def __init__(self, config: SimConfig, state: SimState, mask: wp.array, sampler: LayoutSampler) -> None:
        self._sampler, self._state, device, worlds = sampler, state, state.device, state.worlds
        self._is_asynchronous = is_asynchronous(device)
        self._capacity = (sampler.period or READY_LAYOUTS * worlds) if self._is_asynchronous else worlds
        sim = state.arrays
        self._arrays = build_struct(
            _QueueArrays,
            walls=wp.zeros((self._capacity, sim.walls.shape[1]), dtype=Wall, device=device),
            starts=wp.zeros((self._capacity, sim.bodies.shape[1]), dtype=Marker, device=device),
            markers=wp.zeros((self._capacity, sim.markers.shape[1]), dtype=Marker, device=device),
            used_count=wp.zeros(1, dtype=wp.int64, device=device),
            reset_flags=wp.zeros(worlds, dtype=int, device=device),
            reset_ranks=wp.zeros(worlds, dtype=int, device=device),
            initial_bodies=wp.array(_build_initial_bodies(config), dtype=Body, device=device),
        )
        self._flag_resets = record_launch(_flag_resets, worlds, (self._arrays, mask), device)
        self._load_layouts = record_launch(_load_layouts, worlds, (sim, self._arrays), device)
        self._count_used = record_launch(_count_used, 1, (self._arrays,), device)
        self.seek(0)

    @property
    def used_count(self) -> int:
        """How many layouts have been taken. On CUDA this waits for the device."""
        return int(self._arrays.used_count.numpy()[0])

    def seek(self, used_count: int) -> None:
        """Continue from layout number `used_count` of the sequence."""
        self._arrays.used_count.fill_(used_count)
        self._min_used = self._max_used = used_count  # bounds that the host knows without waiting for the device
        self._uploaded_end = used_count  # the number of the first layout that is not on the device
        if self._is_asynchronous:
            self._upload(self._capacity)

    def reseed(self, seed: int) -> None:
        """Continue from the start of this seed's sequence."""
        self._sampler = self._sampler.with_seed(seed)
        self.seek(0)

    def prefetch(self, count: int) -> None:
        """Ensure that the next `load_layouts` finds up to `count` layouts. It cannot be part of a CUDA graph."""
        if self._is_asynchronous and self._sampler.period:
            return  # the whole bank is on the device
        if self._is_asynchronous:
            self._upload(math.ceil(TOP_UP_LAYOUTS * self._state.worlds))
        if self._max_used + count > self._uploaded_end:
            self._min_used = self._max_used = self.used_count
            self._upload(self._max_used + count - self._uploaded_end)
        self._max_used += count

    def load_layouts(self) -> None:
        """Start the masked worlds from the next layouts."""
        self._flag_resets()
        wp.utils.array_scan(self._arrays.reset_flags, self._arrays.reset_ranks)
        self._load_layouts()
        self._count_used()

    def _upload(self, count: int) -> None:
        """Append up to `count` layouts, without overwriting any that may be unused."""
        end = min(self._uploaded_end + count, self._min_used + self._capacity)
        while self._uploaded_end < end:
            first_row = self._uploaded_end % self._capacity
            layouts = self._sampler.take(self._uploaded_end, min(end - self._uploaded_end, self._capacity - first_row))
            for name in ("walls", "starts", "markers"):
                if (target := getattr(self._arrays, name)).size:
                    records = getattr(layouts, name).astype(get_dtype(target.dtype))
                    target[first_row : first_row + len(layouts)].assign(records)
            self._uploaded_end += len(layouts)


def _build_initial_bodies(config: SimConfig) -> Array:
    slots = Slots.from_config(config)
    bodies = np.zeros(sum(slots), get_dtype(Body))
    bodies["kind"], bodies["team"], bodies["cos"] = slots.kinds, slots.teams, 1.0
    bodies["z"] = np.where(slots.kinds == AGENT, AGENT_RADIUS_M, OBJECT_HALF_M)
    bodies["holding"] = bodies["locked_by"] = NO_INDEX
    bodies["lockable"] = (slots.kinds == BOX) | ((slots.kinds == RAMP) & config.lockable_ramps)
    return bodies


@wp.kernel
def _flag_resets(queue: _QueueArrays, mask: wp.array[bool]) -> None:
    world = wp.tid()
    queue.reset_flags[world] = int(mask[world])


@wp.kernel
def _load_layouts(sim: SimArrays, queue: _QueueArrays) -> None:
    world = wp.tid()
    if queue.reset_flags[world] == 0:
        return
    row = int((queue.used_count[0] + wp.int64(queue.reset_ranks[world] - 1)) % wp.int64(queue.walls.shape[0]))
    for slot in range(sim.walls.shape[1]):
        sim.walls[world, slot] = queue.walls[row, slot]
    for slot in range(sim.markers.shape[1]):
        sim.markers[world, slot] = queue.markers[row, slot]
    for slot in range(sim.bodies.shape[1]):
        start = queue.starts[row, slot]
        body = queue.initial_bodies[slot]
        body.x = start.x
        body.y = start.y
        body.half_x = start.half_x
        body.half_y = start.half_y
        body.present = start.present
        sim.bodies[world, slot] = body


@wp.kernel
def _count_used(queue: _QueueArrays) -> None:
    queue.used_count[0] += wp.int64(queue.reset_ranks[queue.reset_ranks.shape[0] - 1])
