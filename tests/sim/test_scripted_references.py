"""Both engines, in both physics settings, against scripted measurements of OpenAI's released environment."""

import math
from functools import partial

import numpy as np
import pytest
from devices import ENGINES_AND_PHYSICS
from scenes import EAST, WEST, Scene, act, body, wall

STEP_S = 0.075
TOLERANCE = {"exact": 0.05, "fast": 0.15}
AGENT, OBJECT = 0, 2  # columns of a history, with one hider and one seeker
ELONGATED = (0.075, 0.825)

pytestmark = pytest.mark.parametrize(("engine", "physics"), ENGINES_AND_PHYSICS)


@pytest.fixture
def make_scene(engine, physics):
    return partial(Scene, physics, engine=engine)


@pytest.fixture
def approx_reference(physics):
    return lambda reference: pytest.approx(reference, rel=TOLERANCE[physics], abs=0.02)


def measure_distance(history, first, last, slot=AGENT):
    start, end = history[first, slot], history[last, slot]
    return math.hypot(end["x"] - start["x"], end["y"] - start["y"])


def measure_speed(history, first, last, slot=AGENT):
    return measure_distance(history, first, last, slot) / ((last - first) * STEP_S)


def measure_turn_rate(history, first, last):
    return (history["yaw"][last, AGENT] - history["yaw"][first, AGENT]) / ((last - first) * STEP_S)


def make_empty_scene(make_scene):
    return make_scene(hiders=[body(0, 0)])


def make_object_scene(make_scene, kind, yaw=0.0, half=None, gap=0.05):
    """An agent just west of an object, looking at it."""
    item = body(0.15 + gap + (half or (0.25,))[0], 0, yaw, half)
    return make_scene(hiders=[body(0, 0, EAST)], **{kind: [item]})


@pytest.mark.parametrize(("level", "reference"), [(1, 0.8), (2, 2.6), (3, 4.4), (4, 6.2), (5, 8.0)])
def test_steady_speed(make_scene, approx_reference, level, reference):
    assert measure_speed(make_empty_scene(make_scene).run(30, act(x=level)), 20, 30) == approx_reference(reference)


@pytest.mark.parametrize(
    ("action", "distances", "top_speed", "stopping"),
    [
        (act(x=5), [0.184, 0.585, 2.221, 5.199], 8.0, 0.577),
        (act(y=-5), [0.184, 0.585, 2.221, 5.199], 8.0, 0.577),
        (act(x=5, y=5), [0.277, 0.878, 3.337, 7.815], 12.02, 0.993),
    ],
)
def test_acceleration_and_stopping_distance(make_scene, approx_reference, action, distances, top_speed, stopping):
    scene = make_empty_scene(make_scene)
    history = scene.run(30, action)
    assert [measure_distance(history, 0, steps) for steps in (1, 2, 5, 10)] == approx_reference(distances)
    assert measure_speed(history, 20, 30) == approx_reference(top_speed)
    assert measure_distance(scene.run(20), 0, 20) == approx_reference(stopping)


def test_agent_stops_within_four_steps_of_top_speed(make_scene):
    scene = make_empty_scene(make_scene)
    scene.run(30, act(x=5))
    assert measure_distance(scene.run(20), 4, 20) < 0.005


def test_turning(make_scene, approx_reference):
    scene = make_empty_scene(make_scene)
    history = scene.run(10, act(turn=5))
    assert np.diff(history["yaw"][:3, AGENT]) == approx_reference([0.667, 0.675])
    assert measure_turn_rate(history, 5, 10) == approx_reference(9.0)
    assert np.ptp(scene.run(10)["yaw"][:, AGENT]) == approx_reference(0.008)


@pytest.mark.parametrize("half", [None, ELONGATED])
def test_pushing_a_box(make_scene, approx_reference, half):
    scene = make_object_scene(make_scene, "boxes", half=half)
    history = scene.run(30, act(x=5))
    assert measure_speed(history, 5, 10, OBJECT) == approx_reference(6.51)
    assert measure_speed(history, 20, 30, OBJECT) == approx_reference(6.98)
    assert measure_distance(scene.run(30), 0, 30, OBJECT) == approx_reference(2.31)


@pytest.mark.parametrize("level", [5, -5])
def test_holding_a_cube(make_scene, approx_reference, level):
    scene = make_object_scene(make_scene, "boxes")
    history = scene.run(30, act(x=level, grab=1))
    assert measure_speed(history, 5, 10, OBJECT) == approx_reference(6.50)
    assert measure_speed(history, 20, 30, OBJECT) == approx_reference(6.99)
    assert measure_distance(scene.run(30, act(grab=1)), 0, 30, OBJECT) == approx_reference(0.79)


def test_turning_with_a_cube(make_scene, approx_reference):
    history = make_object_scene(make_scene, "boxes").run(40, act(turn=5, grab=1))
    assert measure_turn_rate(history, 20, 40) == approx_reference(7.89)
    apart = np.hypot(*(history[axis][:, OBJECT] - history[axis][:, AGENT] for axis in "xy"))
    assert apart == pytest.approx(0.45, abs=0.06)


@pytest.mark.parametrize(("ramp_yaw", "reference"), [(WEST, 6.45), (EAST, 6.49)], ids=["tall face", "slope"])
def test_pushing_a_free_ramp(make_scene, approx_reference, ramp_yaw, reference):
    history = make_object_scene(make_scene, "ramps", ramp_yaw).run(10, act(x=5))
    assert measure_speed(history, 5, 10, OBJECT) == approx_reference(reference)
    assert history["z"][:, AGENT].max() < 0.25


def test_holding_a_ramp(make_scene, approx_reference):
    assert measure_speed(
        make_object_scene(make_scene, "ramps", WEST).run(30, act(x=5, grab=1)), 20, 30, OBJECT
    ) == approx_reference(6.92)


@pytest.mark.parametrize(("kind", "reference"), [("boxes", 0.0018), ("ramps", 0.0022)])
@pytest.mark.parametrize("action", [act(x=5), act(x=-5, grab=1), act(turn=5, grab=1)])
def test_locked_object_does_not_move(make_scene, approx_reference, kind, reference, action):
    scene = make_scene(seekers=[body(0, 0, EAST)], **{kind: [body(0.45, 0, WEST, locked_by=0)]})
    history = scene.run(40, act(), action)
    assert max(measure_distance(history, 0, step, OBJECT) for step in range(41)) == approx_reference(reference)
    assert np.ptp(history["yaw"][:, OBJECT]) < 0.02


@pytest.mark.parametrize(
    ("kind", "yaw", "reference"),
    [("boxes", 0, 0.5), ("ramps", WEST, 0.5), ("ramps", EAST, 0.5), ("ramps", 0, 0.486)],
)
def test_grab_reach(make_scene, approx_reference, kind, yaw, reference):
    def can_grab(distance):
        scene = make_object_scene(make_scene, kind, yaw, gap=distance - 0.4)
        scene.step(act(grab=1))
        return scene.bodies["holding"][AGENT] == scene.present_slots[OBJECT]

    assert max(distance for distance in (0.45, 0.475, 0.499, 0.505, 0.55) if can_grab(distance)) == approx_reference(
        reference
    )
    assert not can_grab(0.505)


def find_crossing_time(xs, line):
    beyond = np.flatnonzero(xs > line)
    return np.interp(line, xs[beyond[0] - 1 : beyond[0] + 1], [beyond[0] - 1, beyond[0]]) if len(beyond) else None


def approx_step(step, physics):
    """The references count whole steps, so "at step n" is any time after n - 1 and up to n."""
    earliest, latest = (step - 1) * (1 - TOLERANCE[physics]), step * (1 + TOLERANCE[physics])
    return pytest.approx((earliest + latest) / 2, abs=(latest - earliest) / 2)


def run_climb(make_scene, level, distance, yaw=EAST, ramps=True):
    """Run at a ramp that leans on a wall: when the agent crosses, in fractional steps, and its peak height."""
    foot = 3.05 - (0.5 if ramps else 0.0)
    scene = make_scene(
        hiders=[body(foot - distance, 1.5, yaw)],
        ramps=[body(2.8, 1.5, EAST)] if ramps else [],
        walls=[wall(3.05, 3.15, 0.15, 3.05)],
    )
    history = scene.run(40, act(x=level))[:, AGENT]
    return find_crossing_time(history["x"], 3.15 + 0.15), history["z"].max()


@pytest.mark.parametrize(
    ("level", "distance", "yaw", "crossed", "peak"),
    [
        (5, 0.0, EAST, 5, 0.71),
        (5, 0.5, EAST, 5, 0.71),
        (5, 1.0, EAST, 6, 0.71),
        (5, 1.5, EAST, 7, 0.71),
        (5, 0.0, WEST, 5, 0.71),
        (5, 1.0, WEST, 6, 0.71),
        (4, 0.0, EAST, 6, 0.65),
        (4, 1.0, EAST, 8, 0.65),
        (3, 0.0, EAST, None, 0.58),
        (3, 1.0, EAST, None, 0.58),
        (2, 0.0, EAST, None, 0.17),
        (2, 1.0, EAST, None, 0.22),
    ],
)
def test_climbing(make_scene, physics, approx_reference, level, distance, yaw, crossed, peak):
    # The reference does not say whether a distance runs to the ramp's foot or to first touching its slope.
    runs = [run_climb(make_scene, level, distance + clearance, yaw) for clearance in (0.15, 0.062)]
    assert [time is None for time, _ in runs] == [crossed is None] * 2
    assert (crossed and approx_step(crossed, physics), approx_reference(peak)) in runs


def test_no_climbing_without_a_ramp(make_scene, approx_reference):
    assert run_climb(make_scene, 5, 1.5, ramps=False) == (None, approx_reference(0.15))


def drive_through_door(make_scene, kind="boxes", off_centre=0.0, yaw=0.0, grab=0, steps=40):
    """Drive an object at a 0.70 door from 0.7 away: when it is through, in fractional steps."""
    scene = make_scene(
        hiders=[body(2.35 - (0.52 if yaw == math.pi / 4 else 0.45), 1.5 + off_centre, EAST)],
        walls=[wall(3.05, 3.15, 0.15, 1.15), wall(3.05, 3.15, 1.85, 3.05)],
        **{kind: [body(2.35, 1.5 + off_centre, yaw)]},
    )
    return find_crossing_time(scene.run(steps, act(x=5, grab=grab))["x"][:, OBJECT], 3.15 + 0.25)


@pytest.mark.parametrize("options", [{}, {"grab": 1}, {"off_centre": 0.09}])
def test_a_cube_passes_a_door_in_five_steps(make_scene, physics, options):
    assert drive_through_door(make_scene, **options) == approx_step(5, physics)


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({"off_centre": 0.15}, False),
        ({"off_centre": 0.15, "grab": 1}, True),
        ({"kind": "ramps", "yaw": WEST}, True),
    ],
)
def test_door_passage_depends_on_offset_and_grabbing(make_scene, options, passes):
    assert (drive_through_door(make_scene, **options) is not None) == passes


def test_a_cube_at_45_degrees_jams_in_a_door(make_scene, physics):
    # In `exact` this is an unstable equilibrium: float32's rounding of the yaw, 2e-8 rad, frees the cube in 26 steps.
    assert drive_through_door(make_scene, yaw=math.pi / 4, steps=20 if physics == "exact" else 40) is None
