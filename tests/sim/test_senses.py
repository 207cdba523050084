"""Sight and lidar against MuJoCo's own ray caster."""

import math

import mujoco
import numpy as np
import pytest
import warp as wp
from scenes import EAST, Scene, body, reckless_actions, wall

import hideseek
from hideseek.layouts.dimensions import LIDAR_RAYS
from hideseek.sim.lidar import measure_lidar
from hideseek.sim.model import RAY_TRANSPARENT_GROUP

SEEN_GROUPS = np.array([group != RAY_TRANSPARENT_GROUP for group in range(mujoco.mjNGROUP)], np.uint8)


def make_perturbed_env(name, physics):
    """Return worlds after full-force actions, with half the agents raised so that rays pass over bodies."""
    env = hideseek.make(name, worlds=48, seed=3, physics=physics, preparation_steps=0)
    env.reset()
    rng = np.random.default_rng(3)
    for actions in reckless_actions(env, rng, 30):
        env.step(actions)
    state, agents = env.get_state(), (env.worlds, env.spec.agents)
    state["bodies/z"][:, : env.spec.agents] += rng.uniform(0, 0.7, agents) * (rng.random(agents) < 0.5)
    env.set_state(state)
    return env


def iterate_agents(env):
    """Yield the world index, slot, MjModel and MjData of each present agent."""
    backend = env.sim_env.simulator.backend
    backend.write_inputs()
    for world in range(env.worlds):
        model, data = backend.batch.get_model(world), backend.batch.get_data(world)
        model.geom_group[(model.geom_contype | model.geom_conaffinity) == 0] = RAY_TRANSPARENT_GROUP  # absent bodies
        mujoco.mj_kinematics(model, data)
        for agent in np.flatnonzero(env.state.bodies["present"][world, : env.spec.agents]):
            yield world, agent, model, data


def cast_ray(model, data, agent, direction):
    geom = np.zeros(1, np.int32)
    distance = mujoco.mj_ray(model, data, data.xpos[agent + 1], direction, SEEN_GROUPS, True, agent + 1, geom)
    return distance, geom[0]


@pytest.mark.parametrize("physics", ["fast", "exact"])
@pytest.mark.parametrize("name", ["quadrant", "full"])
def test_visibility_agrees_with_mj_ray(name, physics):
    env, outcomes = make_perturbed_env(name, physics), []
    for world, agent, model, data in iterate_agents(env):
        facing = data.xmat[agent + 1].reshape(3, 3) @ [0, -1, 0]
        for target, present in enumerate(env.state.bodies["present"][world]):
            expected = False
            if present and target != agent:
                offset = (data.xpos[target + 1] - data.xpos[agent + 1])[:2]
                in_cone = facing[:2] @ offset / np.linalg.norm(offset) >= math.cos(math.radians(67.5))
                geom = model.body_geomadr[target + 1]
                clear = cast_ray(model, data, agent, data.geom_xpos[geom] - data.xpos[agent + 1])[1] == geom
                expected = in_cone and clear
                outcomes.append((in_cone, clear))
            assert env.state.visible[world, agent, target] == expected
    assert outcomes.count((True, True)) > 100 and outcomes.count((True, False)) > 50


@pytest.mark.parametrize("physics", ["fast", "exact"])
@pytest.mark.parametrize("name", ["quadrant", "full"])
def test_lidar_agrees_with_mj_ray(name, physics):
    angles = np.arange(30) * 2 * math.pi / 30
    env = make_perturbed_env(name, physics)
    distances = wp.zeros((env.worlds, env.spec.agents, LIDAR_RAYS), dtype=float, device="cpu")
    wp.launch(measure_lidar, distances.shape[:2], [env.state.arrays, distances], device="cpu")
    for world, agent, model, data in iterate_agents(env):
        hits = np.array([cast_ray(model, data, agent, [math.cos(a), math.sin(a), 0])[0] for a in angles])
        assert distances.numpy()[world, agent] == pytest.approx(np.where(hits < 0, 6.0, hits), abs=1e-3)


@pytest.mark.parametrize(("degrees", "seen"), [(0, True), (67, True), (-67, True), (68, False), (-68, False)])
def test_visibility_cone_limits(degrees, seen):
    target = body(2 * math.cos(math.radians(degrees)), 2 * math.sin(math.radians(degrees)))
    assert Scene(hiders=[target], seekers=[body(0, 0, EAST)]).env.state.visible[0, 1, 0] == seen


@pytest.mark.parametrize(("height", "seen"), [(0.15, False), (0.5, False), (0.7, True)])
def test_visibility_over_a_wall_depends_on_height(height, seen):
    scene = Scene(hiders=[body(2, 0)], seekers=[body(-0.3, 0, EAST, z=height)], walls=[wall(0, 0.1, -1, 1)])
    assert scene.env.state.visible[0, 1, 0] == seen


def test_lidar_in_the_observation_is_fixed_to_the_world_and_not_clipped():
    scene = Scene(hiders=[body(0, 0, 1.0)], seekers=[body(0, -5)], boxes=[body(9.25, 0)])
    squashed = scene.observation.actor.vector[0, 0, -30:]
    assert (2 + squashed) / (2 - squashed) == pytest.approx([9.0] + [6.0] * 29, rel=1e-4)
