import numpy as np
import pytest
from scenes import EAST, NORTH, WEST, Scene, act, body, wall

HIDER, TEAMMATE, SEEKER, BOX = range(4)
LOCK, UNLOCK = act(lock=1), act()


def make_surrounded_box_scene(**settings):
    hiders, seekers = [body(-0.45, 0, EAST), body(0, -0.46, NORTH)], [body(0.47, 0, WEST)]
    return Scene(hiders=hiders, seekers=seekers, boxes=[body(0, 0)], **settings)


@pytest.mark.parametrize(
    ("steps", "owner"),
    [
        ([(LOCK, LOCK, LOCK)], HIDER),  # the nearest
        ([(UNLOCK, UNLOCK, LOCK)], SEEKER),
        ([(LOCK, LOCK, UNLOCK), (LOCK, LOCK, UNLOCK)], HIDER),  # the other team cannot unlock
        ([(LOCK, LOCK, UNLOCK), (LOCK, LOCK, LOCK)], HIDER),  # nor take over
        ([(LOCK, LOCK, UNLOCK), (LOCK, UNLOCK, UNLOCK)], -1),  # a teammate's 0 wins over a 1
        ([(UNLOCK, UNLOCK, LOCK), (LOCK, LOCK, UNLOCK)], -1),
    ],
)
def test_lock_owner(steps, owner):
    scene = make_surrounded_box_scene()
    for actions in steps:
        scene.step(*actions)
    assert scene.bodies["locked_by"][BOX] == owner


def test_seekers_neither_lock_grab_nor_move_during_preparation():
    scene = make_surrounded_box_scene(preparation_steps=3)
    history = scene.run(4, act(), act(), act(y=5, turn=5, grab=1, lock=1))
    assert history["locked_by"][:, BOX].tolist() == [-1, -1, -1, -1, SEEKER]
    assert history["holding"][:, SEEKER].tolist() == [-1, -1, -1, -1, BOX]
    assert history["y"][3, SEEKER] == pytest.approx(0, abs=1e-6)


def test_an_inactive_seeker_can_be_pushed():
    scene = Scene(hiders=[body(0, 0)], seekers=[body(0.4, 0)], preparation_steps=10)
    assert scene.run(5, act(x=5))["x"][-1, 1] > 0.8


@pytest.mark.parametrize(
    "scene",
    [
        {"hiders": [body(-0.45, 0, WEST)]},
        {"hiders": [body(-0.51, 0, EAST)]},
        {"hiders": [body(-0.499, 0, EAST)], "walls": [wall(-0.34, -0.26, -1, 1)]},
    ],
    ids=["looking away", "out of reach", "behind a wall"],
)
@pytest.mark.parametrize("locked_by", [-1, 0])
def test_nothing_changes_out_of_reach_or_sight(scene, locked_by):
    scene = Scene(**scene, boxes=[body(0, 0, locked_by=locked_by)])
    scene.step(act(grab=1, lock=int(locked_by == -1)))
    assert (scene.bodies["holding"][0], scene.bodies["locked_by"][2]) == (-1, locked_by)


def test_grab_selects_the_nearest_object_and_lock_selects_all():
    scene = Scene(hiders=[body(0, 0, EAST)], boxes=[body(0.48, 0.26), body(0.42, -0.26)])
    scene.step(act(grab=1, lock=1))
    assert scene.bodies["holding"][0] == 3
    assert scene.bodies["locked_by"][2:].tolist() == [0, 0]
    scene.step(act(lock=1))
    assert scene.bodies["holding"][0] == -1


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_grabbing_keeps_any_relative_pose(physics):
    scene = Scene(physics, hiders=[body(0, 0, 1.2)], boxes=[body(0.47, -0.15, -0.4)])
    history = scene.run(10, act(grab=1))
    for field in ("x", "y", "yaw"):
        assert history[field][-1] == pytest.approx(history[field][0], abs=0.005)
    assert history["holding"][-1, 0] == 2


@pytest.mark.parametrize("lockable", [True, False])
def test_ramps_lock_only_where_the_game_allows(lockable):
    scene = Scene(hiders=[body(-0.45, 0, EAST)], ramps=[body(0, 0)], lockable_ramps=lockable)
    scene.step(LOCK)
    assert (scene.bodies["locked_by"][2] == 0) == lockable


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_locking_stops_a_sliding_box_and_unlocking_frees_it(physics):
    scene = Scene(physics, hiders=[body(-0.45, 0, EAST)], boxes=[body(0, 0)])
    scene.run(5, act(x=5))
    assert np.ptp(scene.run(5, act(x=5, lock=1))["x"][:, 2]) < 0.005
    assert np.ptp(scene.run(5, act(x=5))["x"][:, 2]) > 1


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_box_surfing(physics):
    """Climb a locked ramp onto a cube, grab the cube, and ride it away."""
    ramp, cube = body(0, 0, EAST, locked_by=1), body(0.5, 0)
    scene = Scene(physics, hiders=[body(-0.6, 0, EAST)], boxes=[cube], ramps=[ramp])
    for _ in range(40):
        on_top = scene.bodies["z"][0] > 0.6 and scene.bodies["x"][0] > 0.15
        scene.step(act(grab=1) if on_top else act(x=4))
        if scene.bodies["holding"][0] == 2:
            break
    history = scene.run(15, act(x=3, y=3, grab=1))
    assert history["y"][-1, 2] > 2
    assert history["z"][:, 0].min() > 0.55
