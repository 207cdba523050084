"""What every built-in task shares: the order of a step, masked resets, and saved state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import warp as wp

from hideseek.config.game import SimConfig
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError
from hideseek.core.specs import EnvSpec
from hideseek.core.vector_env import PackedObservation, StepBuffers
from hideseek.envs.actions import ACTIONS, decode_actions
from hideseek.envs.observations.actor import build_actor_layout, observe_actors, view_actor_outputs
from hideseek.envs.observations.critic import build_critic_layout, observe_critic, view_critic_outputs
from hideseek.envs.observations.layout import FLOAT_BYTES, EntitySets, ObservationLayout
from hideseek.envs.rules import Rules
from hideseek.layouts.records import Slots
from hideseek.layouts.samplers import LayoutSampler
from hideseek.sim.backends import Engine
from hideseek.sim.runtime import (
    Launch,
    build_struct,
    capture_on_cuda,
    create_view,
    get_dtype,
    is_asynchronous,
    record_launch,
)
from hideseek.sim.simulator import Simulator
from hideseek.sim.state import RecordTypes, SimArrays


@wp.struct
class StepOutputs:
    """What a task's reward kernel writes, through `finish_step`."""

    reward: wp.array2d[float]
    done: wp.array[bool]
    terminated: wp.array[bool]
    reset_mask: wp.array[bool]
    unstable_count: wp.array[wp.int64]  # (1,)


@wp.func
def finish_step(sim: SimArrays, out: StepOutputs, world: int, episode_over: bool) -> bool:
    """Write the world's done flags, after its rewards. Returns whether its episode ended."""
    unstable = sim.unstable[world]
    if unstable:
        wp.atomic_add(out.unstable_count, 0, wp.int64(1))
        for slot in range(out.reward.shape[1]):
            out.reward[world, slot] = 0.0
    out.terminated[world] = episode_over and not unstable
    out.done[world] = episode_over or unstable
    out.reset_mask[world] = episode_over or unstable
    return episode_over or unstable


@dataclass(frozen=True)
class TaskDefinition:
    """All that a task declares before its arrays are allocated."""

    config: SimConfig
    teams: dict[str, slice]
    episode_steps: int
    records: RecordTypes  # kept in each world's row. "episodes" is required, with an integer field `step`
    statistics: Any  # a struct of floats, which the reward kernel writes where an episode ends
    preparation_steps: int = 0
    is_game: bool = False
    actor_sets: EntitySets = field(default_factory=dict)
    critic_sets: EntitySets = field(default_factory=dict)

    def build_layouts(self) -> tuple[ObservationLayout, ObservationLayout]:
        """Return the layouts of the actors' and the critic's observations."""
        actor = build_actor_layout(Slots.from_config(self.config), self.actor_sets)
        return actor, build_critic_layout(self.config, self.critic_sets)

    def build_spec(self) -> EnvSpec:
        """Return the spec of the task's environments."""
        actor, critic = self.build_layouts()
        return EnvSpec(actor.spec, critic.spec, ACTIONS, self.teams, self.episode_steps)


class SimEnv(ABC):
    """A task over a `Simulator`, in Warp arrays. `wrappers` gives it a NumPy or a torch interface.

    A subclass supplies launches of its own kernels through the `_record_*` methods. On CUDA each half of a step is
    then one graph, queued on Warp's current stream.
    """

    def __init__(self, task: TaskDefinition, sampler: LayoutSampler, worlds: int, engine: Engine) -> None:
        self.simulator = simulator = Simulator(task.config, sampler, worlds, engine, task.records)
        self.state, self.worlds, self.spec = simulator.state, worlds, task.build_spec()
        self.device = device = self.state.device
        self.started = False
        self._actor_layout, self._critic_layout = task.build_layouts()
        self._rules = build_struct(
            Rules,
            first_seeker=self.state.slots.hiders,
            agents=self.spec.agents,
            episode_steps=task.episode_steps,
            preparation_steps=task.preparation_steps,
            is_game=task.is_game,
        )
        self._steps = self.state.get_integer_field("episodes", "step")
        self._statistics = wp.zeros(worlds, dtype=task.statistics, device=device)
        self.buffers = buffers = self._allocate_buffers()
        self._outputs = build_struct(
            StepOutputs,
            reward=buffers.reward,
            done=buffers.done,
            terminated=buffers.terminated,
            reset_mask=simulator.mask,
            unstable_count=wp.zeros(1, dtype=wp.int64, device=device),
        )
        self._host_done = None if is_asynchronous(device) else buffers.done.numpy()
        self._allocate_task_arrays()

        decode = self._record_kernel(decode_actions, self._steps, buffers.actions, shape=(worlds, self.spec.agents))
        self._advance = self._combine_launches(
            decode, *self._record_before_physics(), simulator.step, *self._record_rewards()
        )
        observe_masked = self._record_observation(simulator.mask)
        reset = [simulator.reset_masked, *self._record_reset(), *observe_masked]
        self._observe_all = self._combine_launches(*self._record_observation(simulator.all_worlds))
        self._reset_masked = self._combine_launches(self._copy_final_observation, *reset)
        self.refresh_masked = self._combine_launches(simulator.refresh_masked, *observe_masked)
        self._engine_is_warm = not device.is_cuda

    @property
    def unstable_episodes(self) -> int:
        """How many episodes have ended because the simulation failed."""
        return int(self._outputs.unstable_count.numpy()[0])

    def reseed(self, seed: int) -> None:
        """Take later episodes from the start of this seed's layouts."""
        self.simulator.layouts.reseed(seed)

    def reset(self) -> None:
        """Start an episode in every world."""
        self.simulator.mask.fill_(True)
        self.simulator.layouts.prefetch(self.worlds)
        self._reset_masked()
        self._mark_started()

    def step(self) -> None:
        """Apply `buffers.actions`, which must be valid, and write all other buffers."""
        self.advance()
        self.observe_and_reset()

    def advance(self) -> None:
        """The first half of a step: move the bodies, and write the rewards, done flags and statistics."""
        self.require_started()
        self._advance()

    def observe_and_reset(self) -> None:
        """The second half of a step. Until it runs, `state` shows the last frame of the episodes that ended."""
        self._observe_all()
        # On CUDA the count is unknown without waiting for the device, and a reset with an empty mask is cheap.
        reset_count = self.worlds if self._host_done is None else int(np.count_nonzero(self._host_done))
        if reset_count:
            self.simulator.layouts.prefetch(reset_count)
            self._reset_masked()

    def stagger_episodes(self) -> None:
        """After a reset, advance the worlds' clocks by offsets that any contiguous range of worlds spreads evenly."""
        records = self.state.read_records()
        golden_ratio = (5**0.5 - 1) / 2
        records["episodes"]["step"] = np.arange(self.worlds) * golden_ratio % 1 * self.spec.episode_steps
        self.state.write_records(records)
        self._observe_all()

    def get_state(self, worlds: Array | None = None) -> Arrays:
        """Return the state of `worlds`, or by default all that is needed to continue the batch exactly."""
        self.require_started()
        state = self.state.encode_records(self.state.read_records()[self._get_indices(worlds)])
        if worlds is None:
            state["layouts_used"] = np.array(self.simulator.layouts.used_count)
            state["unstable_episodes"] = np.array(self.unstable_episodes)
        return state

    def set_state(self, state: Arrays, worlds: Array | None = None) -> None:
        """Load a state from `get_state` into `worlds`, by default all, and observe the batch."""
        if worlds is not None:
            self.require_started()
        indices = self._get_indices(worlds)
        self.simulator.load_records(self.state.decode_records(state, len(indices)), indices)
        if worlds is None and "layouts_used" in state:
            self.simulator.layouts.seek(int(state["layouts_used"]))
            self._outputs.unstable_count.fill_(int(state["unstable_episodes"]))
        self._observe_all()
        self._mark_started()

    def require_started(self) -> None:
        """Raise an InputError unless episodes are running."""
        if not self.started:
            raise InputError("call reset() first")

    @abstractmethod
    def _allocate_task_arrays(self) -> None:
        """Build the arguments of the task's own kernels, before any `_record_*` method is called."""

    @abstractmethod
    def _record_rewards(self) -> list[Launch]:
        """Return launches that count the step, write `_outputs` through `finish_step`, and write `_statistics`."""

    @abstractmethod
    def _record_reset(self) -> list[Launch]:
        """Return launches that initialise the task's records in the worlds of `simulator.mask`."""

    def _record_before_physics(self) -> list[Launch]:
        """Return launches that run once the actions are decoded, before the bodies move."""
        return []

    def _record_observation(self, mask: wp.array) -> list[Launch]:
        """Return launches that write `buffers.observation` in the worlds of `mask`."""
        actor = view_actor_outputs(self._actor_layout, self.buffers.observation)
        critic = view_critic_outputs(self._critic_layout, self.buffers.observation)
        return [
            self._record_kernel(observe_actors, self._steps, mask, actor, shape=(self.worlds, self.spec.agents)),
            self._record_kernel(observe_critic, self._steps, mask, critic),
        ]

    def _record_kernel(self, kernel: Any, *arguments: Any, shape: tuple[int, ...] | None = None) -> Launch:
        """Bind a kernel whose first two parameters are the rules and the simulator's arrays; by default, per world."""
        return record_launch(kernel, shape or self.worlds, (self._rules, self.state.arrays, *arguments), self.device)

    def _view_entity_sets(self, name: str) -> Sequence[wp.array]:
        """Return the task's own entity set `name` in the actors' observations, if there, and in the critic's."""
        observation = self.buffers.observation
        groups = ((self._actor_layout, observation.actor), (self._critic_layout, observation.critic))
        return [layout.view_set(rows, name) for layout, rows in groups if name in layout.spec.entities]

    def _combine_launches(self, *launches: Launch) -> Launch:
        def launch_all() -> None:
            for launch in launches:
                launch()

        return capture_on_cuda(launch_all, self.device)

    def _mark_started(self) -> None:
        self.started = True
        if not self._engine_is_warm:  # it compiles kernels and queries the device at first, which a graph cannot hold
            self.simulator.backend.write_inputs()
            self.simulator.backend.integrate()
            self._engine_is_warm = True

    def _copy_final_observation(self) -> None:
        for name, array in vars(self.buffers.observation).items():
            wp.copy(getattr(self.buffers.final_observation, name), array)

    def _get_indices(self, worlds: Array | None) -> Array:
        indices = np.arange(self.worlds)
        return indices if worlds is None else np.atleast_1d(indices[worlds])

    def _allocate_buffers(self) -> StepBuffers[wp.array]:
        def allocate(dtype: type, *shape: int) -> wp.array:
            return wp.zeros((self.worlds, *shape), dtype=dtype, device=self.device)

        def allocate_observation() -> PackedObservation[wp.array]:
            actor, critic = allocate(float, agents, spec.actor.packed_size), allocate(float, spec.critic.packed_size)
            return PackedObservation(actor, critic, allocate(bool, agents), allocate(bool, agents))

        spec, agents, statistics = self.spec, self.spec.agents, self._statistics
        return StepBuffers(
            actions=allocate(int, agents, spec.actions.choices),
            observation=allocate_observation(),
            reward=allocate(float, agents),
            done=allocate(bool),
            terminated=allocate(bool),
            unstable=self.state.arrays.unstable,
            final_observation=allocate_observation(),
            statistics={
                name: create_view(statistics, index * FLOAT_BYTES, float, statistics.shape, statistics.strides)
                for index, name in enumerate(get_dtype(statistics.dtype).names or ())
            },
        )
