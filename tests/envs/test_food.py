import math

import numpy as np
import pytest
from scenes import EAST, Scene, act, body

DISTANT_SEEKER = [body(5, 5, EAST)]  # it faces away from every hider


def collect_hider_rewards(scene, steps):
    return np.array([scene.step().reward[0, :-1] for _ in range(steps)])


def test_a_pellet_gives_forty_bites_after_preparation_then_nothing_for_five_steps():
    scene = Scene(hiders=[body(1, 1, EAST)], seekers=DISTANT_SEEKER, food=[(1.3, 1)], preparation_steps=2)
    assert collect_hider_rewards(scene, 49)[:, 0].tolist() == [0] * 2 + [2] * 40 + [1] * 5 + [2] * 2


def test_bites_are_shared_among_hiders_and_cost_seekers_nothing():
    hiders = [body(1, 1, EAST), body(1, 3, EAST)]
    step = Scene(hiders=hiders, seekers=DISTANT_SEEKER, food=[(1.3, 1), (1.3, 1.2), (1.3, 0.8)], episode_steps=1).step()
    assert step.reward.tolist() == [[2.5, 2.5, -1]]
    assert (step.ended.statistics["bites"], step.ended.statistics["hiders_return"]) == (3, 2.5)


def test_the_last_bites_are_not_given_twice():
    hiders = [body(1, 1, EAST), body(1.8, 1, -EAST), body(1.4, 1.4)]
    rewards = collect_hider_rewards(Scene(hiders=hiders, seekers=DISTANT_SEEKER, food=[(1.4, 1)]), 15)
    assert rewards[:, 0] == pytest.approx([2] * 13 + [1 + 1 / 3, 1])


@pytest.mark.parametrize(
    ("changes", "reward"),
    [
        ({}, 2),
        ({"food": [(1.51, 1)]}, 1),
        ({"hiders": [body(1, 1, -EAST)]}, 1),
        ({"seekers": [body(1, 4)]}, -1),
        ({"boxes": [body(1.25, 1, half=(0.075, 0.825))]}, 1),
    ],
    ids=["eats", "too far", "behind it", "seen", "behind a box"],
)
def test_eating_requires_reach_visibility_and_being_unseen(changes, reward):
    scene = Scene(**{"hiders": [body(1, 1, EAST)], "seekers": DISTANT_SEEKER, "food": [(1.45, 1)]} | changes)
    assert scene.step(act()).reward[0, 0] == reward


def test_actor_observes_only_visible_pellets():
    scene = Scene(hiders=[body(1, 1, EAST)], seekers=DISTANT_SEEKER, food=[(3, 1), (0.5, 1)])
    actor, critic = scene.observation.actor, scene.observation.critic
    assert actor.masks["food"][0].tolist() == [[True, False], [False, False]] and critic.masks["food"].all()
    assert not actor.entities["food"][0, 0, 1].any()
    seen = dict(zip(scene.env.spec.actor.entities["food"].features, actor.entities["food"][0, 0, 0], strict=True))
    assert (seen["x"], seen["y"], seen["amount"], seen["bearing_cos"]) == pytest.approx((0, -1, 1, math.cos(0)))
