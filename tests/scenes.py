"""Hand-built worlds for scripted tests."""

import math

import numpy as np
import warp as wp

from hideseek.config.game import Game
from hideseek.envs.hide_and_seek.env import HideAndSeek
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.dimensions import OUTER_WALLS
from hideseek.layouts.records import Layouts, Slots, count_wall_slots
from hideseek.layouts.samplers import ProceduralLayoutSampler, StoredLayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE

# The yaw at which an agent faces, and a ramp rises towards, each direction.
SOUTH, EAST, NORTH, WEST = 0.0, math.pi / 2, math.pi, -math.pi / 2
FAR = (-5.5, -5.5)


def body(x, y, yaw=0.0, half=None, z=None, locked_by=-1):
    return {"x": x, "y": y, "yaw": yaw, "half": half, "z": z, "locked_by": locked_by}


def wall(low_x, high_x, low_y, high_y):
    return ((low_x + high_x) / 2, (low_y + high_y) / 2, (high_x - low_x) / 2, (high_y - low_y) / 2, 0.5, True)


def act(x=0, y=0, turn=0, grab=0, lock=0):
    """An action from force levels of -5 to 5."""
    return [x + 5, y + 5, turn + 5, grab, lock]


def capture_integration(sim_env):
    """Replay MuJoCo Warp's substeps from a CPU graph. With few worlds, launching them takes nearly all of a step."""
    backend = sim_env.simulator.backend
    with wp.ScopedCapture(sim_env.device, force_module_load=False) as capture:
        backend.integrate()
    backend.integrate = lambda: wp.capture_launch(capture.graph)


class Scene:
    """One world that holds exactly these bodies and inner walls. `bodies` is a live view of all its slots.

    MuJoCo Warp compiles kernels for each model size, so on that engine a scene always has a slot for a box and one
    for a ramp. `present_slots` lists the slots that are used.
    """

    def __init__(
        self,
        physics="fast",
        hiders=None,
        seekers=None,
        boxes=(),
        ramps=(),
        walls=(),
        enclosed=False,
        food=(),
        engine=DEFAULT_ENGINE,
        **settings,
    ):
        hiders, seekers = hiders or [body(*FAR)], seekers or [body(FAR[0] + 1, FAR[1], EAST)]
        if engine.name == "mujoco_warp":
            boxes, ramps = boxes or [None], ramps or [None]
        counts = {"hiders": len(hiders), "seekers": len(seekers), "boxes": len(boxes), "ramps": len(ramps)}
        defaults = {"preparation_steps": 0, "episode_steps": 1000, "lockable_ramps": True, "elongated_boxes": 0}
        game = Game(physics=physics, food=len(food), **counts, **(defaults | settings))
        poses = {slot: pose for slot, pose in enumerate([*hiders, *seekers, *boxes, *ramps]) if pose}
        layout = Layouts.empty(1, count_wall_slots(game), sum(counts.values()), game.food)
        if enclosed:
            layout.walls[0, :OUTER_WALLS] = ProceduralLayoutSampler(Game().arena, 0).take(0, 1).walls[0, :OUTER_WALLS]
        for slot, (x, y) in enumerate(food):
            layout.markers[0, slot] = (x, y, 0.05, 0.05, True)
        for slot, shape in enumerate(walls):
            layout.walls[0, OUTER_WALLS + slot] = shape
        for slot, pose in poses.items():
            default_half = (0.15, 0.15) if slot < Slots.from_config(game).agents else (0.25, 0.25)
            layout.starts[0, slot] = (pose["x"], pose["y"], *(pose["half"] or default_half), True)

        self.env = NumpyEnv(HideAndSeek(game, StoredLayoutSampler(layout), 1, engine))
        if engine.name == "mujoco_warp":
            capture_integration(self.env.sim_env)
        self.env.reset()
        state = self.env.get_state()
        for slot, pose in poses.items():
            for name in ("yaw", "z", "locked_by"):
                if pose[name] is not None:
                    state[f"bodies/{name}"][0, slot] = pose[name]
        self.observation = self.env.set_state(state)
        self.bodies, self.present_slots = self.env.state.bodies[0], list(poses)

    def step(self, *actions):
        """Give the first agents these actions; the others stand still."""
        idle = [act()] * (self.env.spec.agents - len(actions))
        step = self.env.step(np.array([[*actions, *idle]]))
        assert not step.unstable.any()
        self.observation = step.observation
        return step

    def run(self, steps, *actions):
        """Return the present bodies before the first step and after each: records of shape (steps + 1, bodies)."""
        history = [self.bodies[self.present_slots]]
        for _ in range(steps):
            self.step(*actions)
            history.append(self.bodies[self.present_slots])
        return np.stack(history)


def random_actions(env, rng):
    return rng.integers(0, env.spec.actions.sizes, (env.worlds, env.spec.agents, 5))


def reckless_actions(env, rng, steps, hold=6):
    """Full force, each direction held long enough to reach top speed, with much grabbing and locking."""
    for step in range(steps):
        if step % hold == 0:
            shape = (env.worlds, env.spec.agents)
            actions = np.dstack([rng.choice([0, 0, 5, 10, 10], (*shape, 3)), rng.random((*shape, 2)) < 0.6])
        yield actions
