"""Scripted solutions of the transfer tests, against rewards worked out by hand."""

import math

import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scenes import act, reckless_actions, wall
from scipy import ndimage, stats

import hideseek
from hideseek.config.transfer import build_test_config
from hideseek.envs.registry import TRANSFER_TESTS
from hideseek.envs.transfer.shelter import ORIGINS_M
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.records import Layouts
from hideseek.layouts.samplers import ProceduralLayoutSampler, StoredLayoutSampler
from hideseek.layouts.validation import detect_overlaps, detect_unreachable_rooms
from hideseek.sim.model import RAY_TRANSPARENT_GROUP

ALONG_X, ALONG_Y = (0.825, 0.075), (0.075, 0.825)


class Script:
    """One episode of a test, with its bodies at (x, y) or (x, y, half sizes), and the inner walls given."""

    def __init__(self, test, positions, walls=(), sites=(), locked=(), physics="fast"):
        layout = ProceduralLayoutSampler(build_test_config(test, physics).arena, 0).take(0, 1)
        layout.walls[0, 4:] = layout.markers[0] = 0
        for slot, shape in enumerate(walls):
            layout.walls[0, 4 + slot] = shape
        for slot, (x, y, *half) in enumerate(positions):
            layout.starts[0, slot] = (x, y, *(half[0] if half else (0.25, 0.25) if slot else (0.15, 0.15)), True)
        for slot, (x, y) in enumerate(sites):
            layout.markers[0, slot] = (x, y, 0.25, 0.25, True)
        history = []

        class RecordedTest(TRANSFER_TESTS[test]):
            def advance(self):
                super().advance()
                history.append(self.state.bodies[0].copy())

        self.env = NumpyEnv(RecordedTest(build_test_config(test, physics), StoredLayoutSampler(layout), 1))
        self.env.reset()
        state = self.env.state
        self.bodies, self.agent = state.bodies[0], state.bodies[0, 0]
        self.bodies["locked_by"][list(locked)] = 0
        self.rewards, self.history, self.ended = [], history, None

    def apply_action(self, steps=1, **action):
        for _ in range(steps):
            if not self.ended:
                step = self.env.step(np.array([[act(**action)]]))
                self.rewards.append(float(step.reward[0, 0]))
                self.ended = step.ended and {name: values[0] for name, values in step.ended.statistics.items()}

    def move_to(self, axis, goal, min_level=1, **bits):
        """Along one axis, and stop there."""
        while not self.ended and (abs(left := goal - self.agent[axis]) > 0.04 or abs(self.agent[f"v{axis}"]) > 0.3):
            ahead = left - 0.07 * min_level * self.agent[f"v{axis}"]
            level = 0 if abs(ahead) < 0.04 else math.copysign(min(4, max(min_level, 2.5 * abs(ahead))), ahead)
            self.apply_action(**{axis: int(level)}, **bits)

    def finish_episode(self, **bits):
        self.apply_action(self.env.spec.episode_steps, **bits)
        return self.ended

    def measure_distance(self, x, y):
        return math.hypot(self.agent["x"] - x, self.agent["y"] - y)


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_lock_and_return(physics):
    door = [wall(0.15, 3.6, 3.95, 4.05), wall(4.4, 5.85, 3.95, 4.05)]
    script = Script("lock_and_return", [(3, 5), (4, 2)], door, physics=physics)
    script.move_to("x", 4)
    script.move_to("y", 2.45)
    script.apply_action(lock=1)
    assert script.rewards[-1] == pytest.approx(5 + 0.5 * 0.45, abs=0.03)
    from_home = script.measure_distance(3, 5)
    script.move_to("y", 5, lock=1)
    script.move_to("x", 3, lock=1)
    ended = script.finish_episode(lock=1)
    home_distances = [math.hypot(frame["x"][0] - 3, frame["y"][0] - 5) for frame in script.history[10:]]
    steps_at_home = sum(distance < 0.1 for distance in home_distances)
    assert steps_at_home > 50 and ended["success"] == 1 and len(script.rewards) == 120
    expected = 0.5 * math.hypot(1, 3) + 5 + 0.5 * (from_home - home_distances[-1]) + steps_at_home
    assert ended["agent_return"] == pytest.approx(expected) == pytest.approx(sum(script.rewards), abs=1e-3)


def test_unlocking_and_ending_unlocked_are_penalised():
    script = Script("lock_and_return", [(3, 2.45), (3, 2)])
    script.apply_action(lock=1)
    script.apply_action(lock=0)
    assert script.rewards == pytest.approx([5 + 0.225 + 1, -5 - 0.225], abs=1e-3)
    assert script.finish_episode()["agent_return"] == pytest.approx(1 - 5, abs=1e-3)


ROOMS = [wall(0.15, 5.85, 2.95, 3.05), wall(2.95, 3.05, 3.05, 5.85)]
RAMPS = [(1.5, 3.5), (5, 5), (0.6, 2.5)]


def test_sequential_lock_over_a_wall():
    boxes = [(2.4, 4.6), (2.5, 0.8), (3.5, 0.8), (4.5, 0.8)]
    script = Script("sequential_lock", [(2.4, 5.5), *boxes, *RAMPS], ROOMS)
    expected = 0.0
    for index, (x, y) in enumerate(boxes):
        expected += 0.5 * script.measure_distance(x, y) + 5
        if index == 1:
            script.move_to("x", 1.5, lock=1)
            while script.agent["y"] > 2.8 and not script.ended:
                script.apply_action(y=-5)
        if index:
            script.move_to("y", 1.45, lock=1)
        script.move_to("x", x, lock=1)
        while script.bodies["locked_by"][1 + index] < 0 and not script.ended:
            script.apply_action(y=-1, lock=1)
    expected += 120 - len(script.rewards) + 1
    ended = script.finish_episode(lock=1)
    assert (ended["success"], ended["boxes_locked"]) == (1, 4) and max(frame["z"][0] for frame in script.history) > 0.6
    assert ended["agent_return"] == pytest.approx(expected)


def test_boxes_lock_only_in_an_order_hidden_from_the_actor():
    boxes = [(4.5, 0.8), (2.5, 0.8), (3.5, 0.8), (5.3, 0.8)]
    script = Script("sequential_lock", [(2.5, 1.25), *boxes, *RAMPS], ROOMS)
    script.apply_action(3, lock=1)
    assert (script.bodies["locked_by"] < 0).all() and script.rewards == pytest.approx([0] * 3, abs=1e-3)
    assert "sites" in script.env.spec.critic.entities and "sites" not in script.env.spec.actor.entities


def compute_blueprint_shaping(bodies, sites):
    square = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) @ [0.25, 0.25j]
    cubes = ((bodies["x"] + 1j * bodies["y"])[1:, None] + np.exp(1j * bodies["yaw"][1:, None]) * square).ravel()
    distances = abs((np.array([complex(*site) for site in sites])[:, None] + square).reshape(-1, 1) - cubes)
    return -0.05 * np.average(distances, axis=1, weights=np.exp(-1.5 * distances)).mean()


SPARE_CUBES = [(0.6 + 0.7 * index, 0.6) for index in range(6)]


def test_blueprint_ends_when_every_site_has_its_cube():
    sites = [(2, 3.5), (4, 2)]
    script = Script("blueprint", [(2, 5), (2, 4.55), (4, 2.6), *SPARE_CUBES], sites=sites)
    script.move_to("y", 3.95, min_level=2, grab=1)
    assert not script.ended
    script.apply_action()
    script.move_to("x", 4)
    script.move_to("y", 3.05)
    script.move_to("y", 2.45, min_level=2, grab=1)
    expected = [compute_blueprint_shaping(frame, sites) for frame in script.history]
    assert script.ended["success"] == 1 and len(expected) < 100
    assert script.rewards == pytest.approx([*expected[:-1], expected[-1] + 6], abs=1e-5)


@pytest.mark.parametrize(
    ("offset", "yaw", "done"), [(0.09, 0, True), (0.11, 0, False), (0, 0.3, False), (0, 1.6, True)]
)
def test_a_cube_must_be_near_its_site_and_square(offset, yaw, done):
    script = Script("blueprint", [(2, 5), (3 + offset, 3), (5, 5), *SPARE_CUBES], sites=[(3, 3)])
    script.bodies["yaw"][1] = yaw
    script.finish_episode()
    assert len(script.rewards) == (1 if done else 240)


def test_shelter_construction():
    """The gap in the north lets in 10 rays: those from 1.27 to 2.56 m to either side, at 0.224 m apart."""
    long = [(3, 4.9, ALONG_X), (2.17, 3, ALONG_Y), (3.83, 3, ALONG_Y)]
    cubes = [(2.5, 1.99), (3, 1.99), (3.5, 1.99), (2.75, 1.4), (3.3, 1.4)]
    script = Script("shelter_construction", [(3, 5.3), *long, *cubes], [(3, 3, 0.75, 0, 0.5, True)], locked=range(2, 9))
    script.apply_action()
    script.apply_action(30, y=-2)
    ended = script.finish_episode()
    assert script.rewards[0] == pytest.approx(-0.01) and script.rewards[30:] == [0] * 120
    assert ended["covered_share"] == 1 and ended["agent_return"] == pytest.approx(sum(script.rewards), abs=1e-5)


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_the_pillar_is_solid_and_its_rays_and_lidar_agree_with_mj_ray(physics):
    env = hideseek.make("shelter_construction", worlds=16, physics=physics)
    env.reset()
    state, pillars = env.state, env.state.walls[:, 4]
    for actions in reckless_actions(env, np.random.default_rng(0), 60):
        step = env.step(actions)
        gaps = np.hypot(*(state.bodies[axis] - pillars[axis][:, None] for axis in "xy")) - pillars["half_x"][:, None]
        assert gaps.min() > 0
    backend = env.sim_env.simulator.backend
    backend.write_inputs()
    groups, geom = np.uint8(np.arange(mujoco.mjNGROUP) != RAY_TRANSPARENT_GROUP), np.zeros(1, np.int32)
    for world, pillar in enumerate(pillars):
        model, data = backend.batch.get_model(world), backend.batch.get_data(world)
        model.geom_group[0] = RAY_TRANSPARENT_GROUP  # the rays start on the floor
        mujoco.mj_kinematics(model, data)
        hits = 0
        for x, y in ORIGINS_M:
            mujoco.mj_ray(model, data, [x, y, 1e-3], [pillar["x"] - x, pillar["y"] - y, 0.25], groups, True, -1, geom)
            hits += geom[0] == model.geom("wall4").id
        assert step.reward[world, 0] == pytest.approx(-0.001 * hits)
        directions = [[math.cos(angle), math.sin(angle), 0] for angle in np.arange(30) * math.pi / 15]
        lidar = [mujoco.mj_ray(model, data, data.xpos[1], direction, groups, True, 1, geom) for direction in directions]
        squashed = step.observation.actor.vector[world, 0, -30:]
        assert (2 + squashed) / (2 - squashed) == pytest.approx(lidar, abs=2e-3)


def test_counting_boxes_are_visible_only_while_departing():
    env = hideseek.make("counting", worlds=128)
    first = env.reset().actor.vector[:, 0, :5]
    going_left = (env.state.markers["x"] > 3).sum(axis=1)
    seen_going, any_box_visible = np.zeros((128, 6), bool), []
    for actions in reckless_actions(env, np.random.default_rng(0), 120):
        step = env.step(actions)
        view = (step.ended or step).observation.actor
        seen_going |= view.masks["boxes"][:, 0] & (abs(env.state.bodies["vx"][:, 1:]) > 0.5)
        any_box_visible.append(view.masks["boxes"].any())
    assert (
        seen_going.all() and not any(any_box_visible[80:]) and view.vector[:, 0, :5] == pytest.approx(first, abs=0.01)
    )
    assert step.ended.statistics["went_left"].tolist() == going_left.tolist()
    assert stats.binomtest(int(going_left.sum()), 6 * 128).pvalue > 0.01
    lidar, across = view.vector[:, 0, -30:], abs(np.sin(np.arange(30) * math.pi / 15))
    reaches_y = 3 + 2 * view.vector[:, 0, 1:2] - ((2 + lidar) / (2 - lidar) * across)[:, 16:]
    assert ((reaches_y > 3.94) | (reaches_y < 0.16)).all()  # the screen or the far wall, and never a box


def sample_layouts(test, count=256):
    return ProceduralLayoutSampler(build_test_config(test, "fast").arena, 0).take(0, count)


@pytest.mark.parametrize("test", TRANSFER_TESTS)
def test_bodies_start_apart_and_only_sequential_lock_has_closed_rooms(test):
    layouts = sample_layouts(test)
    assert not detect_overlaps(layouts).any() and layouts.starts["present"].all()
    assert set(detect_unreachable_rooms(layouts)) == {test == "sequential_lock"}


def test_each_closed_room_has_a_ramp():
    layouts, grid = sample_layouts("sequential_lock", 64), np.arange(0.175, 5.85, 0.05)
    for walls, starts in zip(layouts.walls, layouts.starts, strict=True):
        free = np.ones((len(grid), len(grid)), bool)
        for shape in walls[4:]:
            free[np.ix_(abs(grid - shape["x"]) < shape["half_x"], abs(grid - shape["y"]) < shape["half_y"])] = False
        rooms, count = ndimage.label(free)
        ramp_rooms = rooms[np.searchsorted(grid, starts["x"][5:]), np.searchsorted(grid, starts["y"][5:])]
        assert count == 3 and sorted(ramp_rooms) == [1, 2, 3]


def test_sites_and_pillars_are_sampled_within_bounds():
    blueprint, shelter = sample_layouts("blueprint"), sample_layouts("shelter_construction")
    assert set(blueprint.markers["present"].sum(axis=1)) == {1, 2, 3, 4}
    together = np.concatenate([blueprint.starts, blueprint.markers], axis=1)
    assert not detect_overlaps(Layouts(blueprint.walls, together, blueprint.markers)).any()
    pillars = shelter.walls[:, 4:]
    assert 0.75 <= pillars["half_x"].min() < 0.76 and 0.99 < pillars["half_x"].max() <= 1
    gaps = (np.maximum(abs(shelter.starts[axis] - pillars[axis]) - shelter.starts[f"half_{axis}"], 0) for axis in "xy")
    assert (np.hypot(*gaps) >= pillars["half_x"]).all()


def test_a_transfer_test_is_a_gymnasium_environment():
    check_env(hideseek.gymnasium_env("blueprint"), skip_render_check=True)
    vector = hideseek.vector_env("lock_and_return", worlds=3)
    vector.reset(seed=0)
    assert vector.step(vector.action_space.sample())[0] in vector.observation_space
