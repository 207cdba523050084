"""Nothing passes through a wall or a locked box, however hard it is driven."""

import math
from functools import partial

import numpy as np
import pytest
from devices import ENGINES_AND_PHYSICS
from scenes import EAST, Scene, act, body, reckless_actions, wall

from hideseek.api import make_sim_env
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.dimensions import OUTER_WALLS

pytestmark = pytest.mark.parametrize(("engine", "physics"), ENGINES_AND_PHYSICS)
RUN_UPS = np.linspace(4.0, 4.6, 13)  # so that impact falls at every phase of a substep


@pytest.fixture
def make_scene(engine, physics):
    return partial(Scene, physics, engine=engine)


@pytest.mark.parametrize("action", [act(x=5), act(x=5, y=5), act(x=5, y=-3, turn=5)])
def test_an_agent_at_top_speed_stops_at_a_wall(make_scene, action):
    scene = make_scene(hiders=[body(0, 0)], walls=[wall(0, 0.1, -50, 50)])
    for run_up in RUN_UPS:
        scene.bodies["x"][0] = -run_up
        scene.bodies["y"][0] = 0
        assert -0.2 < scene.run(14, action)["x"][:, 0].max() < 0


def test_an_agent_at_diagonal_top_speed_stops_at_a_thin_locked_box(make_scene):
    for run_up in RUN_UPS:
        box = body(0, 0, math.pi / 4, (0.075, 0.825), locked_by=1)
        history = make_scene(hiders=[body(-run_up, -run_up)], boxes=[box]).run(14, act(x=5, y=5))
        assert -0.3 < (history["x"] + history["y"])[:, 0].max() / math.sqrt(2) < -0.075


@pytest.mark.parametrize("grab", [0, 1])
def test_a_thin_box_driven_broadside_stops_at_a_wall(make_scene, grab):
    for run_up in RUN_UPS:
        box = body(-run_up, 0, half=(0.075, 0.825))
        scene = make_scene(hiders=[body(-run_up - 0.3, 0, EAST)], boxes=[box], walls=[wall(0, 0.1, -5, 5)])
        assert -0.1 < scene.run(16, act(x=5, grab=grab))["x"][:, 2].max() < 0


def test_a_fast_spinning_thin_box_does_not_tunnel(make_scene):
    scene = make_scene(boxes=[body(4, 3, half=(0.075, 0.825))], walls=[wall(5.85, 5.95, -5, 9)], episode_steps=2000)
    rng, box = np.random.default_rng(0), scene.bodies[2:]
    for _ in range(600):
        box["x"], box["y"], box["yaw"] = 5.85 - rng.uniform(0.7, 1.3), 3, rng.uniform(-0.6, 0.6)
        box["vx"], box["vy"], box["spin"] = 13, 0, rng.uniform(-9, 9)  # as off the arm of a running, spinning agent
        assert scene.run(3, act())["x"][:, 2].max() < 5.9


@pytest.mark.parametrize("name", ["quadrant", "full"])
def test_full_force_actions_cause_no_tunnelling(engine, physics, name):
    env = NumpyEnv(make_sim_env(name, 128 if physics == "fast" else 32, 1, engine, physics=physics))
    env.reset()
    bodies, walls = env.state.bodies, env.state.walls[:, None, :]
    before = bodies.copy()[:, :, None]
    sunk = np.zeros((*bodies.shape, walls.shape[-1]), bool)
    for actions in reckless_actions(env, np.random.default_rng(1), env.spec.episode_steps - 1):
        env.step(actions)
        after = bodies.copy()[:, :, None]
        low = after["present"] & walls["present"] & (np.maximum(before["z"], after["z"]) < 0.3)
        crossed = np.zeros_like(low)
        for across, along in ("xy", "yx"):
            changed_side = (before[across] < walls[across]) != (after[across] < walls[across])
            # Far enough from the wall's ends that going round them in one step is ruled out.
            beside = [abs(frame[along] - walls[along]) < walls[f"half_{along}"] - 0.1 for frame in (before, after)]
            crossed |= low & changed_side & beside[0] & beside[1]
        # A hurled box can sink into an outer wall, which puts it back in the next step.
        assert not crossed[..., OUTER_WALLS:].any()
        assert not (sunk & ~crossed).any()
        sunk ^= crossed
        assert np.hypot(bodies["vx"], bodies["vy"]).max() < 25
        before = after
    assert env.unstable_episodes == 0
