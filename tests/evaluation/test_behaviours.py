"""The detector on scripted episodes in the real simulator: all six strategies, and near misses of each."""

import math
from itertools import chain, repeat

import numpy as np
import pytest
from evaluation.recorded_scene import RecordedScene
from scenes import EAST, NORTH, SOUTH, WEST, act, body, wall

from hideseek.evaluation.behaviours.detector import detect_behaviours

PREPARATION, STEPS = 220, 280
ROOM = [wall(3.05, 3.15, 0.15, 1.15), wall(3.05, 3.15, 1.85, 3.05), wall(3.15, 5.85, 3.05, 3.15)]
HIDER, SEEKER = 0, 1
CUBE_IN_ROOM = body(4.2, 2.4)
HIDING_POSITION = (3.33, 0.4)


class Controller:
    """Controls one agent. Each method yields its actions."""

    def __init__(self, scene, slot):
        self.bodies, self.slot = scene.bodies, slot

    def move_to(self, x, y, yaw=None, steps=22, **buttons):
        yaw = round(self.bodies["yaw"][self.slot] / EAST) * EAST if yaw is None else yaw
        for _ in range(steps):
            agent = self.bodies[self.slot]
            errors = (x - agent["x"] - 0.08 * agent["vx"], y - agent["y"] - 0.08 * agent["vy"])
            friction = 2 if buttons.get("grab") else 1
            levels = [np.sign(error) * min(friction + int(2 * abs(error)), 3) * (abs(error) > 0.03) for error in errors]
            turn = np.clip(round(math.remainder(yaw - agent["yaw"], math.tau) / 0.135), -5, 5)
            yield act(*map(int, levels), int(turn), **buttons)

    def block_the_door(self, hide_at=HIDING_POSITION, lock=1):
        yield from self.move_to(4.9, 1.6, WEST, lock=0)
        yield from self.move_to(4.9, 2.4, WEST)
        yield from self.move_to(4.66, 2.4, WEST, steps=12)
        offset = self.bodies["y"][self.slot] - self.bodies["y"][2]
        yield from self.move_to(4.66, 1.5 + offset, grab=1)
        yield from self.move_to(3.66, 1.5 + offset, grab=1)
        yield act(grab=1, lock=lock)
        yield from self.move_to(4.3, 0.8, steps=10, lock=lock)
        yield from self.move_to(*hide_at, lock=lock)


@pytest.fixture(params=["fast", "exact"])
def run_scripts(request):
    def run_scripts(hider_script=None, seeker_script=None, **scene):
        """Return the behaviours of an episode in which each script runs once, the seeker's after preparation."""
        scene = {"hiders": [body(4.9, 1.0, WEST)], "seekers": [body(1, 5)], "walls": ROOM} | scene
        scene = RecordedScene(request.param, enclosed=True, preparation_steps=PREPARATION, episode_steps=STEPS, **scene)
        hider = hider_script(Controller(scene, HIDER)) if hider_script else []
        seeker = seeker_script(Controller(scene, SEEKER)) if seeker_script else []
        hider, seeker = chain(hider, repeat(act(lock=1))), chain(repeat(act(), PREPARATION), seeker, repeat(act()))
        for _ in range(STEPS):
            scene.step(next(hider), next(seeker))
        flags = detect_behaviours(scene.episodes).iloc[0]
        return set(flags.index[flags])

    return run_scripts


DOOR = {"shelter", "blocked_door"}


def test_idle_agents_show_no_behaviour(run_scripts):
    assert run_scripts(boxes=[CUBE_IN_ROOM], ramps=[body(1, 1)]) == set()


@pytest.mark.parametrize(("yaw", "expected"), [(SOUTH, {"chasing"}), (NORTH, set())], ids=["looking", "backwards"])
def test_chasing_needs_sight(run_scripts, yaw, expected):
    scene = {"hiders": [body(1, 1)], "seekers": [body(1, 5, yaw)]}
    assert run_scripts(None, lambda seeker: seeker.move_to(1, 1.6), **scene) == expected


def test_a_hider_walking_up_to_a_seeker_is_no_chase(run_scripts):
    def approach(hider):
        return chain(repeat(act(), PREPARATION), hider.move_to(1, 4.5))

    assert run_scripts(approach, hiders=[body(1, 1)]) == set()


def test_a_blocked_door(run_scripts):
    assert run_scripts(Controller.block_the_door, boxes=[CUBE_IN_ROOM]) == DOOR


def test_a_door_block_that_is_not_locked_is_no_shelter(run_scripts):
    def block_and_leave(hider):
        return chain(hider.block_the_door(lock=0), repeat(act()))

    assert run_scripts(block_and_leave, boxes=[CUBE_IN_ROOM]) == set()


def test_a_hider_in_line_with_the_slit_beside_the_cube_is_not_sheltered(run_scripts):
    assert run_scripts(lambda hider: hider.block_the_door(hide_at=(5.6, 1.15)), boxes=[CUBE_IN_ROOM]) == set()


def test_a_second_open_door_prevents_shelter(run_scripts):
    walls = [*ROOM[:2], wall(3.15, 4.5, 3.05, 3.15), wall(5.2, 5.85, 3.05, 3.15)]
    assert run_scripts(Controller.block_the_door, boxes=[CUBE_IN_ROOM], walls=walls) == set()


def test_a_cube_that_began_in_the_door_was_not_placed(run_scripts):
    assert run_scripts(hiders=[body(*HIDING_POSITION)], boxes=[body(3.2, 1.5, locked_by=HIDER)]) == set()


def test_moving_another_cube_does_not_place_the_cube_in_the_door(run_scripts):
    def drag(hider):
        return chain(hider.move_to(*HIDING_POSITION, grab=1), repeat(act(grab=1)))

    assert (
        run_scripts(drag, hiders=[body(4.2, 0.41, EAST)], boxes=[body(4.65, 0.41), body(3.2, 1.5, locked_by=HIDER)])
        == set()
    )


@pytest.mark.parametrize(
    ("stop_x", "buttons", "expected"),
    [(5.7, {"lock": 1}, {"shelter"}), (5.7, {"grab": 1, "lock": 1}, {"shelter"}), (5.35, {"lock": 1}, set())],
    ids=["locked", "locked and held", "with a gap"],
)
def test_two_cubes_across_a_corner(run_scripts, stop_x, buttons, expected):
    def pull_in(hider):
        yield from hider.move_to(stop_x, 0.41, grab=1)
        yield act(grab=1, lock=1)
        yield from chain(hider.move_to(5.7, 0.3, **buttons), repeat(act(**buttons)))

    scene = {"hiders": [body(4.9, 0.41, WEST)], "boxes": [body(4.45, 0.41), body(5.59, 0.93, locked_by=HIDER)]}
    scene["boxes"].append(body(3.1, 3.45, locked_by=HIDER))  # at a wall's end, but in no door
    assert run_scripts(pull_in, **scene) == expected


def test_holding_a_plank_across_the_door_counts_like_locking_it(run_scripts):
    scene = {"hiders": [body(4.35, 1.5, WEST)], "boxes": [body(4.05, 1.5, half=(0.075, 0.825))]}
    assert run_scripts(lambda hider: chain(hider.move_to(3.5, 1.5, grab=1), repeat(act(grab=1))), **scene) == DOOR


def charge(seeker):
    return repeat(act(y=-5), 12)


def test_climbing_into_the_room_is_ramp_use(run_scripts):
    scene = {"seekers": [body(4.5, 5)], "ramps": [body(4.5, 3.4)], "boxes": [CUBE_IN_ROOM]}
    assert "ramp_use" in run_scripts(lambda hider: hider.block_the_door(hide_at=(4.5, 0.4)), charge, **scene)


def test_looking_over_a_wall_from_a_ramp_is_ramp_use(run_scripts):
    def peek(seeker):
        return repeat(act(y=-3), 40)  # too weak to get over the top

    assert run_scripts(None, peek, hiders=[body(4.5, 0.4)], seekers=[body(4.5, 4.2)], ramps=[body(4.5, 3.4)]) == {
        "ramp_use"
    }


@pytest.mark.parametrize("hider", [body(5, 2), body(2, 0.4)], ids=["sees nobody", "sees one in the open"])
def test_a_climb_that_gains_nothing_is_not_ramp_use(run_scripts, hider):
    scene = {"hiders": [hider], "seekers": [body(0.6, 3)], "ramps": [body(0.6, 2, locked_by=HIDER)]}
    assert "ramp_use" not in run_scripts(None, charge, **scene)


def take_the_ramp(to):
    def script(hider):
        yield from hider.move_to(to[0], 1.5, grab=1)
        yield from hider.move_to(*to, grab=1)
        yield from hider.move_to(hider.bodies["x"][HIDER] + 0.3, to[1], steps=6)
        yield from hider.move_to(4.2, 1.5)
        yield from hider.block_the_door()

    return script


RAMP_BY_THE_DOOR = {"hiders": [body(2.3, 1.5, WEST)], "boxes": [CUBE_IN_ROOM], "ramps": [body(1.85, 1.5, EAST)]}


def test_taking_the_ramp_inside_is_ramp_defence(run_scripts):
    assert run_scripts(take_the_ramp((5.2, 0.5)), **RAMP_BY_THE_DOOR) == DOOR | {"ramp_defence"}


def test_a_moved_ramp_that_stays_reachable_is_not_ramp_defence(run_scripts):
    assert run_scripts(take_the_ramp((1.0, 1.5)), **RAMP_BY_THE_DOOR) == DOOR


def test_a_ramp_that_began_inside_is_not_ramp_defence(run_scripts):
    assert run_scripts(Controller.block_the_door, boxes=[CUBE_IN_ROOM], ramps=[body(5.5, 0.5)]) == DOOR


def lock_then_hide(hider):
    yield from hider.move_to(1.5, 1.5, steps=12, lock=1)
    yield from hider.move_to(4.2, 1.5)
    yield from hider.block_the_door()


@pytest.mark.parametrize(
    ("spare", "expected"),
    [
        ([], {"ramp_defence"}),
        ([body(1, 4)], {"ramp_defence"}),
        ([body(0.55, 1.8)], {"ramp_defence", "surf_defence"}),
    ],
    ids=["no spare box", "spare box left free", "spare box locked too"],
)
def test_locking_the_ramp_away_and_then_the_boxes(run_scripts, spare, expected):
    scene = {"hiders": [body(1, 1.5, WEST)], "ramps": [body(0.55, 1.2)], "boxes": [CUBE_IN_ROOM, *spare]}
    assert run_scripts(lock_then_hide, **scene) == DOOR | expected


def test_a_ramp_locked_against_the_rooms_wall_is_still_usable(run_scripts):
    assert run_scripts(Controller.block_the_door, boxes=[CUBE_IN_ROOM], ramps=[body(5.3, 3.4, locked_by=HIDER)]) == DOOR


def test_box_surfing_and_a_box_that_is_only_dragged(run_scripts):
    def surf(seeker):
        while not (seeker.bodies["z"][SEEKER] > 0.6 and seeker.bodies["x"][SEEKER] > 1.65):
            yield act(x=4)
        yield from repeat(act(x=3, grab=1), 10)

    scene = {"seekers": [body(0.9, 5, EAST)], "boxes": [body(2, 5)]}
    assert run_scripts(None, surf, ramps=[body(1.5, 5, EAST, locked_by=HIDER)], **scene) == {"box_surfing"}
    assert run_scripts(None, lambda seeker: repeat(act(x=3, grab=1), 10), **scene) == set()


def test_hanging_beside_a_box_is_not_surfing():
    scene = RecordedScene(seekers=[body(1.57, 5, EAST, z=0.55)], boxes=[body(2, 5)], episode_steps=10)
    history = scene.run(10, act(), act(x=3, grab=1))
    assert history["x"][9, 2] > 3 and history["z"][9, SEEKER] > 0.5
    assert not detect_behaviours(scene.episodes)["box_surfing"][0]


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [("vz", 20.0, {"launch"}), ("x", 3.4, {"through_wall"}), ("x", -0.5, {"through_wall", "escape"})],
)
def test_exploits_are_flagged(field, value, expected):
    scene = RecordedScene("exact", [body(2.8, 2.5)], [body(1, 5)], walls=ROOM, enclosed=True, episode_steps=10)
    scene.bodies[field][HIDER] = value
    scene.run(10)
    flags = detect_behaviours(scene.episodes).iloc[0]
    assert set(flags.index[flags]) == expected
