"""One agent in our MuJoCo world, as a simulator with no reward of its own. docs/tasks.md lists its state."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import warp as wp

from hideseek.authoring.channels import Channel, Channels
from hideseek.authoring.simulator import SOLO, Outcome, Scenario, Simulation, checked_numbers
from hideseek.authoring.specs import FiniteSetSpec, NumericSpec
from hideseek.config.game import SoloSimConfig
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng
from hideseek.envs.actions import FORCE_PER_LEVEL_N, STILL
from hideseek.layouts.dimensions import AGENT_RADIUS_M, FLOOR_M, LIDAR_RAYS
from hideseek.layouts.records import NO_INDEX
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.sim.backends import Engine
from hideseek.sim.lidar import measure_lidar
from hideseek.sim.runtime import record_launch
from hideseek.sim.simulator import Simulator
from hideseek.sim.state import MOTION_FIELDS

ACTION_FIELDS = ("force_x", "force_y", "torque", "grab", "lock")
STRONGEST_N = FORCE_PER_LEVEL_N * STILL
TARGET_MARGIN_M = 1.0  # from the edge of the floor
TARGET_RANGE_M = (TARGET_MARGIN_M, FLOOR_M - TARGET_MARGIN_M)
TARGET_DIRECTIONS = 64
EPISODE_STEPS = 120


class MujocoSimulator:
    agents: tuple[str, ...] = SOLO
    episode_steps: int | None = EPISODE_STEPS
    default_action: Mapping[str, float] = MappingProxyType(dict.fromkeys(ACTION_FIELDS, 0.0))
    has_reward = False

    def __init__(self, world: SoloSimConfig) -> None:
        self.world = world
        self.settings: list[str] | None = ["target_x", "target_y", "target_distance"]
        force, bit = NumericSpec((), -STRONGEST_N, STRONGEST_N), FiniteSetSpec([0, 1])
        self.actions = Channels(
            {"force_x": force, "force_y": force, "torque": force, "grab": bit, "lock": bit}, "action"
        )
        names = [f"agent_{name}" for name in (*MOTION_FIELDS, "holding")]
        for kind, most in (("box", world.boxes[1]), ("ramp", world.ramps[1])):
            for number in range(1, most + 1):
                names += [
                    f"{kind}{number if number > 1 else ''}_{name}" for name in (*MOTION_FIELDS, "locked", "present")
                ]
        specs: dict[str, Channel] = dict.fromkeys([*names, "target_x", "target_y", "wall_distance"], NumericSpec())
        self.observations = Channels(specs | {"lidar": NumericSpec(LIDAR_RAYS)}, "observation")

    def start(self, worlds: int, seed: int, threads: int) -> Simulation:
        return _Batch(self, worlds, seed, threads)


class _Batch:
    def __init__(self, simulator: MujocoSimulator, worlds: int, seed: int, threads: int) -> None:
        self._actions, self._seed = simulator.actions, seed
        sampler = ProceduralLayoutSampler(simulator.world.arena, seed)
        self._simulator = Simulator(simulator.world, sampler, worlds, Engine(threads=threads))
        self._state = state = self._simulator.state
        self._bodies, self._walls = state.bodies, state.walls
        self._commands, self._unstable = state.arrays.commands.numpy()[:, 0], state.arrays.unstable.numpy()
        self._commands["active"] = True
        distances = wp.zeros((worlds, 1, LIDAR_RAYS), dtype=float, device=state.device)
        self._measure_lidar = record_launch(measure_lidar, (worlds, 1), (state.arrays, distances), state.device)
        self._lidar = distances.numpy()[:, 0]
        self._targets = np.zeros((worlds, 2))
        self.observed = np.zeros((worlds, simulator.observations.width))

    def restart(self, worlds: Array, scenario: Scenario) -> None:
        count, rng = len(worlds), make_rng("targets", self._seed, self._simulator.layouts.used_count)
        given = {name: checked_numbers(values, count, f"scenario, {name}") for name, values in scenario.items()}
        self._simulator.select_worlds(worlds)
        self._simulator.layouts.prefetch(count)
        self._simulator.reset_masked()
        targets = rng.uniform(*TARGET_RANGE_M, (count, 2))
        if "target_distance" in given:
            origin = self._bodies[worlds, int(self._state.slots.boxes > 0)]  # the first box, or else the agent
            targets = _targets_at(given["target_distance"], np.stack([origin["x"], origin["y"]], axis=1), rng)
        for axis, name in enumerate(("target_x", "target_y")):
            self._targets[worlds, axis] = given.get(name, targets[:, axis])
        self._observe()

    def step(self, actions: Array) -> Outcome:
        for name, values in self._actions.decode(actions).items():
            self._commands[name] = values
        self._simulator.step()
        self._observe()
        unstable = self._unstable.copy()
        return Outcome(np.zeros((len(unstable), 1)), np.zeros_like(unstable), unstable, unstable)

    def hidden(self) -> Mapping[str, Any]:
        return {}

    def get_state(self) -> Arrays:
        state = {"layouts_used": np.array(self._simulator.layouts.used_count), "targets": self._targets.copy()}
        return state | self._state.encode_records(self._state.read_records())

    def set_state(self, state: Arrays) -> None:
        self._targets = state["targets"].copy()
        self._simulator.layouts.seek(int(state["layouts_used"]))
        self._simulator.load_records(self._state.decode_records(state, self._state.worlds))
        self._observe()

    def _observe(self) -> None:
        self._measure_lidar()
        walls, bodies = self._walls, self._bodies
        agent, objects = bodies[:, 0], bodies[:, 1:]
        motion = np.stack([bodies[name] for name in MOTION_FIELDS], axis=-1)
        motion[..., MOTION_FIELDS.index("yaw")] = np.arctan2(bodies["sin"], bodies["cos"])
        gaps = [np.maximum(abs(agent[axis][:, None] - walls[axis]) - walls[f"half_{axis}"], 0) for axis in "xy"]
        wall_distance = np.where(walls["present"], np.hypot(*gaps) - AGENT_RADIUS_M, FLOOR_M).min(axis=1)
        each_object = np.dstack([motion[:, 1:], objects["locked_by"] != NO_INDEX, objects["present"]])
        self.observed = np.column_stack(
            [
                motion[:, 0],
                agent["holding"] != NO_INDEX,
                each_object.reshape(len(bodies), -1),
                self._targets,
                wall_distance,
                self._lidar,
            ]
        )


def _targets_at(distances: Array, origins: Array, rng: np.random.Generator) -> Array:
    """In the first direction drawn that fits. The last resort is the farthest corner's, which has the most room."""
    if (distances < 0).any():
        raise InputError(f"scenario, target_distance: expected 0 or more, got {distances.min():g}")
    low, high = TARGET_RANGE_M
    spots = rng.uniform(low, high, (TARGET_DIRECTIONS, *origins.shape))
    spots[-1] = np.where(origins < FLOOR_M / 2, high, low)
    ways = spots - origins
    targets = origins + ways * (distances / np.linalg.norm(ways, axis=-1))[..., None]
    fits = ((low <= targets) & (targets <= high)).all(axis=-1)
    fits[-1] = True
    return targets[fits.argmax(axis=0), np.arange(len(origins))].clip(low, high)
