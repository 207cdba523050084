import pytest
from scenes import EAST, WEST, Scene, act, body, wall


def make_one_hider_seen_scene(**settings):
    """One seeker sees one hider. The other hider is behind a wall, and the other seeker looks away."""
    hiders, seekers = [body(3, 1), body(3, 4)], [body(1, 1, EAST), body(1, 2, WEST)]
    return Scene(hiders=hiders, seekers=seekers, walls=[wall(0, 6, 3, 3.1)], **settings)


@pytest.mark.parametrize(
    ("sharing", "rewards"),
    [("team", [-1, -1, 1, 1]), ("individual", [-1, 1, 1, -1]), ("team_mean", [0, 0, 0, 0])],
)
def test_rewards_when_one_hider_is_seen(sharing, rewards):
    assert make_one_hider_seen_scene(reward=sharing).step().reward[0].tolist() == rewards


def test_hiders_win_when_none_is_seen():
    scene = Scene(hiders=[body(3, 1), body(3, 2)], seekers=[body(1, 1, WEST)])
    assert scene.step().reward[0].tolist() == [1, 1, -1]


def test_rewards_start_after_preparation():
    scene = make_one_hider_seen_scene(preparation_steps=32, episode_steps=80)
    steps = [scene.step() for _ in range(80)]
    assert [step.reward[0, 0] for step in steps] == [0] * 32 + [-1] * 48
    assert [step.observation.acting[0, 2] for step in steps[:79]] == [False] * 31 + [True] * 48
    statistics = steps[-1].ended.statistics
    assert [statistics[name][0] for name in ("hiders_return", "seekers_return", "seen_share")] == [-48, 48, 1]


@pytest.mark.parametrize(
    ("name", "x", "reward"),
    [("quadrant", 5.89, -1), ("quadrant", 5.91, -10), ("full", 11.9, -1), ("full", 12.1, -10)],
)
def test_only_the_out_of_bounds_agent_is_penalised(name, x, reward):
    scene = Scene(name=name, hiders=[body(x, 1), body(3, 1)], seekers=[body(1, 1, EAST)], preparation_steps=1)
    assert scene.step().reward[0].tolist() == [0, 0, 0]
    assert scene.step().reward[0].tolist() == [reward, -1, 1]


@pytest.mark.parametrize(("name", "rewards"), [("quadrant", [-10, -10]), ("full", [-1, 1])])
def test_out_of_bounds_object_penalises_all_agents_in_the_quadrant_only(name, rewards):
    scene = Scene(name=name, hiders=[body(3, 1)], seekers=[body(1, 1, EAST)], ramps=[body(3, -7)])
    assert scene.step().reward[0].tolist() == rewards


def test_movement_and_locks_are_recorded_after_preparation_and_at_episode_end():
    boxes = [body(1.45, 1), body(4, 4)]
    scene = Scene(hiders=[body(1, 1, EAST)], boxes=boxes, preparation_steps=6, episode_steps=30)
    moved = scene.run(6, act(x=3, grab=1))["x"][-1, 2] - 1.45
    further = scene.run(4, act(x=3, grab=1))["x"][-1, 2] - 1.45
    scene.run(19, act(lock=1))
    statistics = {name: values[0] for name, values in scene.step(act(lock=1)).ended.statistics.items()}
    assert further > moved > 0.5
    assert (statistics["preparation_box_move_m"], statistics["box_move_m"]) == pytest.approx((moved, further), abs=1e-3)
    assert (statistics["preparation_boxes_locked"], statistics["boxes_locked"], statistics["ramp_move_m"]) == (0, 1, 0)
