import math

import numpy as np
import pytest
from scenes import EAST, Scene, act, body, reckless_actions

import hideseek


def label_features(spec, values):
    return dict(zip(spec.features, values, strict=True))


@pytest.mark.parametrize("name", ["quadrant", "full"])
def test_actor_observation_is_independent_of_unseen_entities(name):
    """Scramble all that an agent cannot see. Only the lidar, which the rules allow, may change."""
    env = hideseek.make(name, worlds=128, seed=1, preparation_steps=0)
    env.reset()
    rng = np.random.default_rng(0)
    for actions in reckless_actions(env, rng, 20):
        before = env.step(actions).observation
    state, visible = env.get_state(), env.state.visible.copy()

    for agent in range(env.spec.agents):
        unseen = ~visible[:, agent] & state["bodies/present"]
        unseen[:, agent] = False
        scrambled = {key: values.copy() for key, values in state.items()}
        for field in ("x", "y", "z", "yaw", "vx", "vy", "vz", "spin"):
            scrambled[f"bodies/{field}"][unseen] += rng.uniform(0.01, 0.05, unseen.sum())
        scrambled["bodies/locked_by"][unseen & state["bodies/lockable"]] = agent
        scrambled["bodies/holding"][unseen & (state["bodies/team"] >= 0)] = env.spec.agents
        after = env.set_state(scrambled)

        same_visibility = (env.state.visible[:, agent] == visible[:, agent]).all(axis=1) & unseen.any(axis=1)
        assert same_visibility.sum() > 60
        old, new = before.actor[same_visibility, agent], after.actor[same_visibility, agent]
        assert np.array_equal(old.vector[:, :-30], new.vector[:, :-30])
        for kind in old.entities:
            assert np.array_equal(old.masks[kind], new.masks[kind])
            assert np.array_equal(old.entities[kind], new.entities[kind])
            assert not new.entities[kind][~new.masks[kind]].any()
        assert not np.array_equal(before.critic.entities["boxes"], after.critic.entities["boxes"])


def test_features_match_computed_values():
    scene = Scene(hiders=[body(1, 2, EAST)], seekers=[body(4, 6, math.pi)], preparation_steps=4, episode_steps=10)
    view, spec = scene.step().observation.actor[0, 0], scene.env.spec.actor
    features = dict(zip(spec.vector, view.vector, strict=True))
    expected = {"x": -1, "y": -0.5, "heading_cos": 1, "heading_sin": 0, "is_hider": 1}
    expected |= {"preparing": 1, "preparation_clock": 0.25, "episode_clock": -0.8}
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-6)

    other = label_features(spec.entities["agents"], view.entities["agents"][0])  # 3 east and 4 north
    expected = {"x": 0.5, "y": 1.5, "heading_sin": 1, "nearness": 1 / 3, "toward_x": 1, "toward_y": 4 / 3}
    expected |= {"bearing_cos": 0.6, "bearing_sin": 0.8, "is_opponent": 1}
    assert {name: other[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_lock_flags_are_relative_to_the_viewer():
    hiders, seekers = [body(-0.45, 0, EAST), body(-2, 1, EAST)], [body(-2, -1, EAST)]
    scene = Scene(hiders=hiders, seekers=seekers, boxes=[body(0, 0)])
    boxes = scene.step(act(lock=1, grab=1)).observation.actor.entities["boxes"][0, :, 0]
    flags = ("in_reach", "held_by_me", "locked", "locked_by_me", "locked_by_my_team")
    seen = [[label_features(scene.env.spec.actor.entities["boxes"], box)[flag] for flag in flags] for box in boxes]
    assert seen == [[1, 1, 1, 1, 1], [0, 0, 1, 0, 1], [0, 0, 1, 0, 0]]


def test_absent_agents_have_zero_observations_and_rewards():
    env = hideseek.make("full", worlds=32, preparation_steps=0)
    env.reset()
    step = env.step(np.full((32, 6, 5), [10, 10, 10, 1, 1]))
    absent = ~step.observation.present
    assert absent.any()
    assert not step.observation.actor.vector[absent].any() and not step.reward[absent].any()
    assert (abs(step.reward[~absent]) == 1).all()
