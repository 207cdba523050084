"""Rewards, terminals, goals and lessons written in Python."""

import numpy as np
import pytest
from programs import CARTPOLE, program_text, walk, walker

import hideseek
from hideseek import Box, InputError, Lesson, Range, RangeAbove, RangeBelow, Sphere, Task
from hideseek.authoring.regions import as_points


def endings(steps):
    return "".join("T" if each.terminated[0] else "t" if each.truncated[0] else "." for each in steps)


def test_a_reward_reads_the_new_state_and_the_action():
    steps = walk(Task(walker(), reward=lambda state, action: 10 * state.a + action + state.steps / 10), [1, 1, -1])
    assert [each.reward.item() for each in steps] == pytest.approx([11.1, 21.2, 9.3])


def test_a_terminal_overrides_the_simulators_and_the_limit_truncates():
    assert endings(walk(Task(walker(ends_at=1)), [1, 1, 1])) == ".T."
    assert endings(walk(Task(walker(ends_at=1), terminal=lambda state: state.a > 3), [1] * 5)) == "...T."
    assert endings(walk(Task(walker(), terminal=lambda state: state.a > 2, episode_steps=3), [1] * 3)) == "..T"
    steps = walk(Task(walker(), episode_steps=3), [1] * 3)
    assert endings(steps) == "..t" and steps[-1].ended.statistics["agent_return"] == 21
    assert (steps[-1].ended.observation.actor.vector[0, 0, 0], steps[-1].observation.actor.vector[0, 0, 0]) == (3, 0)


@pytest.mark.parametrize(
    ("objective", "moves", "ending", "success"),
    [
        (lambda a: hideseek.avoid("x", a, RangeAbove(2)), [1, 1], ".T", False),
        (lambda a: hideseek.avoid("x", a, RangeAbove(2)), [1, 0, 0, 0], "...t", True),
        (lambda a: hideseek.reach("x", a, Range(2, 3)), [1, 1], ".T", True),
        (lambda a: hideseek.reach("x", a, Range(2, 3)), [1, 0, 0, 0], "...t", False),
        (lambda a: hideseek.drive("x", a, Range(2, 2)), [1, 1, 0, 0], "...t", True),
        (lambda a: hideseek.drive("x", a, Range(2, 2)), [1, 1, 0, 1], "...t", False),
        (lambda a: hideseek.drive("x", a, Range(2, 2), within=2), [1, 1, 1, -1], "...t", True),
        (lambda a: hideseek.drive("x", a, Range(2, 2), within=2), [1, 0], ".T", False),
        (lambda a: hideseek.drive("x", a, Range(1, 1), within=2), [1, 1, 0], "..T", False),
        (lambda a: hideseek.minimize("x", a, RangeBelow(0.5)), [1, 0, -1, 0], "...t", True),
        (lambda a: hideseek.minimize("x", a, RangeBelow(0.5)), [1, 0, 0, -1], "...t", False),
        (lambda a: hideseek.maximize("x", a, RangeAbove(2.5)), [1, 1, 1, 1], "...t", True),
        (lambda a: hideseek.maximize("x", a, RangeAbove(2.5)), [1, 1, 1, 0], "...t", False),
    ],
)
def test_each_kind_of_objective_ends_and_succeeds_by_its_rule(objective, moves, ending, success):
    steps = walk(Task(walker(), goals=lambda state: [objective(state.a)], episode_steps=4), moves)
    statistics = steps[-1].ended.statistics
    assert (endings(steps), statistics["success/x"][0], statistics["success"][0]) == (ending, success, success)


def test_the_reward_from_goals_by_hand():
    def goals(state):
        return [hideseek.reach("far", state.a, Range(2, 6)), hideseek.avoid("back", state.a, RangeBelow(-1), weight=3)]

    task = Task(walker(), goals=goals)
    # 1 away from a range of half-width 2 scores 0.5 / 1.5. Success adds 0.99 / 0.01.
    assert [each.reward.item() for each in walk(task, [1, 1])] == pytest.approx([(1 / 3 + 3) / 4, 1 + 99])
    assert walk(task, [-1])[0].reward.item() == 0


def test_several_reaches_end_only_once_all_are_met_and_maximize_keeps_paying():
    both = lambda state: [hideseek.reach("up", state.a, Range(1, 1)), hideseek.reach("down", state.a, Range(-1, -1))]  # noqa: E731
    assert endings(walk(Task(walker(), goals=both), [1, -1, -1, 1])) == "..T."
    more = Task(walker(), goals=lambda state: [hideseek.maximize("a", state.a, RangeAbove(1))])
    assert [each.reward.item() for each in walk(more, [1, 1, 1])] == pytest.approx([1 / 2, 3 / 4, 5 / 6])


def test_regions_hold_their_bounds_and_a_box_has_an_interval_per_dimension():
    points = as_points([np.array([0, 1, 4, 1.5]), np.array([10, 20, 24, 15])])
    assert (Box([0, 1], [10, 20]).distance(points) == 0).tolist() == [True, True, False, False]
    assert Sphere([1, 20], 2.5).distance(points)[1:3].tolist() == [0, 1]
    assert Sphere(np.array([[0, 10], [1, 20], [4, 24], [1.5, 15]]), 0).distance(points).tolist() == [0] * 4


def lessons_played(task, moves):
    return [int(each.ended.statistics["lesson"][0]) for each in walk(task, moves) if each.ended]


def test_lessons_advance_at_their_thresholds_and_set_the_scenario():
    lessons = [Lesson("one", threshold=0.5, window=2), Lesson("two", {"start": 10}, 11, 1), Lesson("three")]
    task = Task(walker(), reward=lambda state: state.a, lessons=lessons, episode_steps=1)
    assert lessons_played(task, [1, -1, 1, 0, 0, 1, 0]) == [1, 1, 1, 1, 2, 2, 3]


def test_quick_successes_cannot_pass_a_lesson_while_the_failures_still_run():
    def goals(state):
        return [hideseek.reach("there", state.a, RangeAbove(1))]

    env = Task(walker(), goals=goals, lessons=[Lesson("one", window=4), Lesson("two")], episode_steps=20).batch(4)
    env.reset()
    steps = [env.step(np.array([2, 2, 1, 1]).reshape(4, 1, 1)) for _ in range(19)]
    assert {lesson for each in steps for lesson in each.ended.statistics["lesson"]} == {1}


def test_a_task_stops_at_its_total_or_without_progress():
    for limits, steps in (({"total_steps": 5}, 5), ({"patience_steps": 3}, 11), ({"patience_steps": 15}, 16)):
        env = Task(walker(), episode_steps=1, lessons=[Lesson("only", window=1)], **limits).batch()
        env.reset()
        assert [env.step(np.zeros((1, 1, 1))) and env.finished for _ in range(steps)] == [False] * (steps - 1) + [True]


def test_a_plain_functions_info_is_state_and_its_keywords_are_the_scenario():
    def reset(prize=0.0):
        return 0, {"prize": prize, "note": "text"}

    env = hideseek.FunctionEnv(
        hideseek.NumericSpec(), hideseek.FiniteSetSpec([0, 1]), lambda action, info: (0, 0, False, info), reset
    )
    task = Task(env, reward=lambda state: state.prize, lessons=[Lesson("a", {"prize": hideseek.NumericSpec((), 2, 3)})])
    worlds = hideseek.vector_env(task, 50)
    worlds.reset()
    prizes = worlds.step(np.zeros(50, int))[1]
    assert 2 <= prizes.min() < 2.2 and 2.8 < prizes.max() <= 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goals": lambda state: [], "reward": lambda state: 0}, "no reward or terminal"),
        ({"goals": lambda state: [], "terminal": lambda state: False}, "no reward or terminal"),
        ({"goals": lambda state: []}, "a list of objectives"),
        ({"goals": lambda state: [hideseek.reach("x", state.a, Box([0, 1], [0, 1]))]}, r"expected 2 number"),
        ({"goals": lambda state: [hideseek.reach("x", state.a, Range(1, 0))]}, "from a low bound to a high"),
        ({"goals": lambda state: [hideseek.minimize("x", state.a, Sphere(0, 1))]}, "needs a Range"),
        ({"reward": lambda state: state.c}, "no field 'c'; the fields are"),
        ({"reward": lambda state: 1 if state.a > 0 else 0}, "np.where"),
        ({"reward": lambda state: state.a[:2]}, r"expected numbers of shape \(5,\)"),
        ({"reward": lambda state, action, more: 0}, r"\(state\) or \(state, action\)"),
        ({"terminal": lambda state: state.a}, "expected booleans"),
        ({"lessons": [Lesson("one", {"strat": 1})]}, "did you mean 'start'"),
        ({"act": lambda action: action * 2}, r"simulator's action: expected one of \[-1, 0, 1\]"),
        ({"reward": lambda state: np.linalg.norm([state.a, state.b])}, r"expected numbers of shape \(5,\)"),
        ({"terminal": lambda state: np.any(state.a > 0)}, "expected booleans"),
        ({"goals": lambda state: [hideseek.reach("x", state.a.sum(), Range(0, 1))]}, "a value for each of 5 worlds"),
        ({"goals": lambda state: [hideseek.reach("x", "a", Range(0, 1))]}, "got .*'a'"),
        ({"goals": lambda state: [hideseek.reach("x", state.a, Sphere(np.zeros(2), 1))]}, "vector as a list"),
        ({"lessons": [Lesson("one", {"start": lambda rng: 0})]}, "function .rng, count. for 'start'"),
        ({"lessons": [Lesson("one", {"start": lambda rng, count: [0, 1]})]}, "'start': expected a value for each of 5"),
        ({"lessons": [Lesson("one", {"start": lambda rng, count: None})]}, "5 worlds, got None"),
        ({"lessons": [Lesson("one", {"start": [[0], [0, 1]]})]}, "'start': expected lists of equal length"),
        ({"episode_steps": 0}, "at least 1"),
    ],
)
def test_a_bad_task_is_refused_when_it_is_made(arguments, message):
    with pytest.raises(InputError, match=message):
        Task(walker(), **arguments)


def far(state):
    return [hideseek.drive("x", state.x, Range(0.01, 1), within=15)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Task(f"{CARTPOLE}:plain", goals=far, lessons=[Lesson("a", threshold=0, window=5), Lesson("b")]),
        lambda: Task(f"{CARTPOLE}:batched", lessons=[Lesson("a", {"pole_mass": hideseek.NumericSpec((), 0.1, 1)})]),
        lambda: Task("gymnasium:FrozenLake-v1"),
        lambda: Task("mujoco", reward=lambda state: state.box_x - state.target_x, episode_steps=9),
    ],
    ids=["plain", "batched", "gymnasium", "mujoco"],
)
def test_a_saved_batch_continues_exactly(make):
    task = make()
    env, fresh = task.batch(4, seed=1), task.batch(4, seed=2)
    actions = task.actions.sample(np.random.default_rng(0), 60 * 4).reshape(60, 4, 1, -1)
    env.reset()
    for each in actions[:25]:
        env.step(each)
    fresh.set_state(env.get_state())
    for each in actions[25:]:
        ours, theirs = env.step(each), fresh.step(each)
        assert np.array_equal(ours.observation.critic.vector, theirs.observation.critic.vector)
        assert np.array_equal(ours.reward, theirs.reward) and np.array_equal(ours.truncated, theirs.truncated)


def test_the_mujoco_worlds_state_is_in_si_units():
    lesson = Lesson("near", {"target_distance": 0.7})
    env = Task("mujoco", reward=lambda state: 0, lessons=[lesson]).batch(64)
    env.reset()
    start = env.state()
    edges = np.minimum(start.agent_x, start.agent_y), 6 - np.maximum(start.agent_x, start.agent_y)
    assert start.wall_distance == pytest.approx(np.minimum(*edges) - 0.3)
    assert np.median(np.hypot(start.target_x - start.box_x, start.target_y - start.box_y)) == pytest.approx(0.7)
    clear = (abs(start.box_y - start.agent_y) > 0.5) & (start.agent_x < 5)
    assert start.lidar[clear, 0] == pytest.approx(5.85 - start.agent_x[clear], abs=1e-3)
    env.step(np.tile([90.0, 0, 0, 0, 0], (64, 1, 1)))
    assert (env.state().agent_x - start.agent_x)[clear] == pytest.approx(0.184, rel=0.15)  # the reference's first step


def test_a_simulator_that_stops_early_is_no_success():
    def goals(state):
        return [hideseek.avoid("x", state.a / state.steps, RangeAbove(9))]

    for limit, success in ((5, False), (2, True)):
        last = walk(Task(walker(ends_at=1), goals=goals, episode_steps=limit), [1, 1])[-1]
        assert (last.terminated[0], last.ended.statistics["success"][0], last.reward.item()) == (True, success, success)


def test_a_tasks_own_randomness_is_seeded_too():
    def observe(state):
        return state.a + np.random.normal(size=len(state.a))  # noqa: NPY002

    task = Task(walker(), reward=lambda state, rng: rng.normal(size=len(state.a)), observe=observe)
    first, again = (
        [(each.reward.item(), each.observation.actor.vector.item()) for each in walk(task, [0, 0])] for _ in "12"
    )
    assert first == again and len(set(np.ravel(first))) == 4


@pytest.mark.parametrize(
    ("objective", "region", "scores"),
    [
        (hideseek.maximize, Range(1, 2), {0.5: 1 / 4, 1: 1 / 2, 1.5: 3 / 4, 2: 5 / 6, 2.5: 1 / 4, 10: 1 / 34}),
        (hideseek.minimize, Range(1, 2), {2.5: 1 / 4, 2: 1 / 2, 1.5: 3 / 4, 1: 5 / 6, 0.5: 1 / 4, -7: 1 / 34}),
        (hideseek.maximize, RangeBelow(2), {1: 1 / 3, 2: 1 / 2, 4: 1 / 4}),
        (hideseek.minimize, Range(-np.inf, np.inf), {-1: 3 / 4, 1: 1 / 4}),
    ],
)
def test_merit_falls_beyond_the_far_bound(objective, region, scores):
    for value, score in scores.items():
        goals = lambda state: [objective("a", state.a, region)]  # noqa: E731
        task = Task(walker(), goals=goals, lessons=[Lesson("at", {"start": value})])
        assert walk(task, [0])[0].reward.item() == pytest.approx(score)


@pytest.mark.parametrize("distance", [1.5, 3, 4, 9])
def test_the_target_is_at_its_distance_wherever_there_is_room(distance):
    env = Task("mujoco", reward=lambda state: 0, lessons=[Lesson("far", {"target_distance": distance})]).batch(200)
    env.reset()
    state = env.state()
    room = np.max([np.hypot(x - state.box_x, y - state.box_y) for x in (1, 5) for y in (1, 5)], axis=0)
    assert np.hypot(state.target_x - state.box_x, state.target_y - state.box_y) == pytest.approx(room.clip(0, distance))
    assert abs(np.array([state.target_x, state.target_y]) - 3).max() <= 2
    with pytest.raises(InputError, match="target_distance: expected 0 or more"):
        Task("mujoco", reward=lambda state: 0, lessons=[Lesson("behind", {"target_distance": -distance})])


def starts(draw):
    env = hideseek.FunctionEnv(
        hideseek.NumericSpec(), hideseek.FiniteSetSpec([0]), lambda _, at: (at, 0, False, at), lambda at=0: (at, at)
    )
    return hideseek.vector_env(Task(env, lessons=[Lesson("a", {"at": draw})]), 3).reset(seed=0)[0].ravel().tolist()


def test_a_scenarios_function_is_seeded_and_may_return_a_list_or_a_number():
    assert starts(lambda rng, count: list(range(count))) == [0, 1, 2]
    assert starts(lambda rng, count: 4) == starts(lambda rng, count: rng.integers(4, 5)) == [4, 4, 4]
    first, again = (starts(lambda rng, count: np.random.random(count)) for _ in "12")  # noqa: NPY002
    assert first == again and len(set(first)) == 3


@pytest.mark.parametrize("name", ["keys", "items", "values", "get"])
def test_a_field_may_share_its_name_with_a_method_of_dicts(name, tmp_path):
    spec = {name: hideseek.FiniteSetSpec([-1, 0, 1])}
    env = hideseek.FunctionEnv(spec, spec, lambda action, _: (action, 0, False, None), lambda: ({name: 0}, None))
    reward = lambda state, action: 10 * getattr(state, name) + getattr(action, name)  # noqa: E731
    task = Task(env, reward=reward, observe=lambda state: state, act=lambda action: action)
    assert [each.reward.item() for each in walk(task, [1, -1])] == [11, -11]
    clause = f"reward function (s: S) {{ return s.{name} }}"
    (tmp_path / "a.ink").write_text(program_text("", clause, f"{{{name}: number}}", f"{{{name}: number<-1, 0, 1>}}"))
    assert [each.reward.item() for each in walk(Task.from_inkling(tmp_path / "a.ink", env), [1, -1])] == [1, -1]
