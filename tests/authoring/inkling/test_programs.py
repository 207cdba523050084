"""Whole programs: what is accepted, what is refused, and how they bind to a simulator."""

import random
import re

import numpy as np
import pytest
from programs import CARTPOLE, EXAMPLES, compiled, program_text, walk, walker

from hideseek import InputError, Task
from hideseek.authoring.inkling.program import compile_program, read_program
from hideseek.authoring.inkling.syntax import InklingError, Source
from hideseek.core.specs import ContinuousActions, DiscreteActions

# The traps of real files, all in one.
AWKWARD = """# Übung: ¿qué? 例
inkling "2.0"
using Number using Goal using Math
experiment { random_seed: "42", auto_curriculum: "true" }
const Limit = Math.Floor(0.3 / 0.1 + 0.5)
type Start { start: number<-5..5>, b: number <0..4 step 2> }
type Mode string<Easy = "easy", Hard = "hard">
type S { a: number, b: Number.Float32, steps: Number.UInt32, }
function Halve(state: S): { half: number[2] } { return { half: [state.a / 2, state.b / 2] } }
graph (input: { half: number[2] }) {
\tconcept `Walk on`(input): { go: number<0, 1, > } {
\t\tcurriculum {
\t\t\talgorithm { Algorithm: "PPO", HiddenLayers: [{ Size: 64, Activation: "tanh" }] }
\t\t\tsource simulator (Action: { move: number<-1..1 step 1> }, Config: Start): S { package "walker" }
\t\t\tstate Halve
\t\t\taction function (action: { go: Number.Bool }) { if action.go { return { move: 1 } } return { move: -1 } }
\t\t\ttraining { EpisodeIterationLimit: 0.7 / 0.1, LessonSuccessThreshold: 1, }
\t\t\tgoal (State: S) {
\t\t\t\treach Goal weight 2:  # an objective may share the package's name
\t\t\t\t\tState.a
\t\t\t\t\tin Goal.RangeAbove(Limit)
\t\t\t\tHome: avoid [State.a, State.b] in Goal.Box([-9, -2], [0, 4])
\t\t\t\tdrive Near: State.a in Goal.Sphere(State.b, 9) within Limit
\t\t\t}
\t\t\tlesson One { scenario { start: Limit - 3, b: number<0..4 step 4> } training { LessonAssessmentWindow: 1 } }
\t\t\tlesson `Two words` { scenario Start }
\t\t}
\t}
\toutput `Walk on`
}
"""


def bound(tmp_path, text, simulator, encoding="utf-8"):
    (tmp_path / "task.ink").write_bytes(text.encode(encoding, "replace"))
    return Task.from_inkling(tmp_path / "task.ink", simulator)


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "cp1252")]
)
def test_a_program_as_people_write_and_save_it(tmp_path, ending, encoding):
    task = bound(tmp_path, AWKWARD.replace("\n", ending), walker(), encoding)
    assert (task.episode_steps, [lesson.name for lesson in task.lessons]) == (7, ["One", "Two words"])
    steps = walk(task, [0, -1, 0, 0, 0])  # the policy's 1 and 0
    assert [each.observation.actor.vector[0, 0, 0] for each in steps[:4]] == [0.5, 0, 0.5, 1]
    assert {
        name: values[0] for name, values in steps[-1].ended.statistics.items() if "success" in name
    } == dict.fromkeys(["success", "success/Goal", "success/Home", "success/Near"], True)
    drawn = [lesson.draw(np.random.default_rng(0), 200) for lesson in task.lessons]
    assert [set(each["b"]) for each in drawn] == [{0, 4}, {0, 2, 4}] and set(drawn[0]["start"]) == {0}
    assert (drawn[1]["b"].dtype.kind, drawn[1]["start"].dtype.kind) == ("i", "f")


def test_the_published_terminal_vector_whatever_the_simulator_says(tmp_path):
    text = program_text(
        curriculum="terminal function (State: S) { return State.a > 20 } lesson L { scenario { start: START } }",
        config="{start: number}",
    )
    for start, ends in ((19, False), (19.1, True)):
        (step,) = walk(bound(tmp_path, text.replace("START", str(start)), walker(ends_at=0)), [1])
        assert (step.terminated[0], step.reward.item()) == (ends, 7)


def test_a_reward_sees_the_side_of_an_action_transform_that_its_type_names(tmp_path):
    for parameter, expected in (("A) { return x.move", -1), ("{go: number}) { return x.go", 1)):
        clauses = (
            f"action function (x: {{go: number}}): A {{ return {{move: -1}} }} reward function (s: S, x: {parameter} }}"
        )
        text = program_text(curriculum=clauses).replace(
            "S): A { concept C(input): A", "S) { concept C(input): {go: number<0, 1>}"
        )
        assert walk(bound(tmp_path, text, walker()), [0])[0].reward.item() == expected


@pytest.mark.parametrize(
    ("action", "actions"),
    [
        ("{move: number<-1 .. 1 step 1>}", DiscreteActions((3,))),
        ("number<0, 1>", DiscreteActions((2,))),
        ("{x: number<0 .. 0.3 step 0.1>[2]}", DiscreteActions((4, 4))),
        ("{x: number<-2 .. 2>, y: Number.Bool}", ContinuousActions((-2, -0.5), (2, 1.5))),
    ],
)
def test_the_output_type_decides_the_actions(action, actions):
    from hideseek.authoring.channels import Channels

    assert Channels(compiled(action=action).arguments["action_spec"], "action").as_actions() == actions


def function(body):
    return {"top": f"function F(s: S) {{ {body} }}"}


GOAL = "goal (s: S) { reach R: s.a in Goal.Range(0, 1) }"


@pytest.mark.parametrize(
    ("parts", "points_at", "message"),
    [
        (function("return s.c"), "c }", "no 'c' here"),
        (function("return Math.abs(s.a)"), "abs", "did you mean 'Abs'"),
        (function("return Math.Max(1)"), "Math", "expected 2 argument"),
        (function("return nothing"), "nothing", "not defined"),
        (function("return s + 1"), "s + 1", "expected a number, got a structure"),
        (function('return "a" == "a"'), '"a" ==', "got a string"),
        (function("if s.a { return 1 }"), "function F", "every path"),
        (function("var x if s.a { x = 1 } return x"), "x }", "not assigned on every path"),
        (function("x = 1 return x"), "x = 1", "declare it"),
        (function("if s.a { return 1 } return [1]"), "[1]", "a number in one case and an array"),
        (function("return F(s)"), "F(s)", "recursion"),
        (function("var x: number<0, 1> = s.a + 1 return x"), "s.a + 1", "expected number<0, 1>, got number"),
        (function("var x: number[2] = [1] return 1"), "[1]", r"expected number\[2\], got an array of 1"),
        (function("return [1, 2][2]"), "2] }", "index from 0 to 1"),
        (function("return 1 +"), "}", "unexpected '}'"),
        (function("return 1 + >= 2"), ">= 2", "unexpected '>='"),
        (function("return 1 > = 2"), "= 2", "unexpected '='"),
        (function("return 1;"), ";", "unexpected character ';'"),
        (function("return __import__(1)"), "__import__", "not defined"),
        ({"top": "const P = Q const Q = P"}, "P", "cycles"),
        ({"top": "const P = 1 / 0"}, "/ 0", "no finite value"),
        ({"top": "const P: number<0..1> = 2"}, "2", "expected number<0 .. 1>"),
        ({"top": "const S = 1"}, "S {a", "defined already"),
        ({"top": "type T number<0..1><0..2>"}, "number", "does not narrow"),
        ({"top": "type T number<2, 1>"}, "2, 1", "increasing"),
        ({"top": "using Image type T Image.Gray<8, 8>"}, "Image.Gray", "images are not supported"),
        ({"action": "{move: number}"}, "A { curr", "must be a range"),
        ({"curriculum": f"{GOAL} reward function (s: S) {{ return 1 }}"}, "reward", "takes no reward"),
        ({"curriculum": f"{GOAL} terminal function (s: S) {{ return 1 }}"}, "terminal", "takes no terminal"),
        ({"curriculum": "goal (s: S) { reach R: s.a in 3 }"}, "3 }", "expected a region"),
        ({"curriculum": "goal (s: S) { reach R: s.a in Goal.Box([0, 1], [0, 1]) }"}, "s.a", "2 dimension"),
        ({"curriculum": "goal (s: S) { avoid R within 3: s.a in Goal.Range(0, 1) }"}, "avoid", "within is for"),
        (
            {"curriculum": "goal (s: S) { R: reach s.a in Goal.Range(0, 1) do (R until R) and R }"},
            "do (R",
            "`do` expressions",
        ),
        ({"curriculum": "reward function (s: {c: number}) { return 1 }"}, "reward", "'c' is missing"),
        ({"curriculum": "training { EpisodeIterationLimt: 5 }"}, "Episode", "did you mean 'EpisodeIterationLimit'"),
        ({"curriculum": "training { EpisodeIterationLimit: 2.5 }"}, "2.5", "whole number"),
        ({"curriculum": "training { LessonSuccessThreshold: 1 }"}, "Lesson", "advance by LessonRewardThreshold"),
        ({"curriculum": "lesson L { scenario { x: 1 } }"}, "x: 1", "config has no 'x'"),
        ({"curriculum": "lesson L { scenario { x: 3 } }", "config": "{x: number<0..1>}"}, "x: 3", "does not narrow"),
        ({"curriculum": "} } concept D(input, C): A { curriculum { source Sim"}, "concept D", "concept graphs"),
        ({"curriculum": "} programmed function (s: S) { return 1 } curriculum {"}, "programmed", "programmed concepts"),
        ({"curriculum": '} import { Model: "m" } curriculum {'}, "import", "imported concepts"),
        ({"curriculum": "} select X { mask function (s: S) { return 1 } } curriculum {"}, "select", "selectors"),
    ],
)
def test_an_error_gives_file_line_column_and_a_caret(parts, points_at, message):
    with pytest.raises(InklingError, match=message) as caught:
        compiled(**parts)
    first, shown, caret = str(caught.value).split("\n")
    line, column = map(int, re.match(r"test\.ink:(\d+):(\d+): ", first).groups())
    assert program_text(**parts).split("\n")[line - 1][column - 1 :].startswith(points_at)
    assert shown[caret.index("^") :].startswith(points_at)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"state": "{a: number, bb: number}"}, "state has no 'bb'; did you mean 'b'"),
        ({"state": "{a: number[2]}"}, r"'a' is float64 of shape \(\), not number\[2\]"),
        ({"action": "{move: number<0, 2>}"}, r"takes number<-1, 0, 1>, not number<0, 2>"),
        ({"action": "{move: number<0, 1>, jump: number<0, 1>}"}, "action has no 'jump'"),
        ({"config": "{mass: number}", "curriculum": "lesson L { scenario { mass: 1 } }"}, "reset takes no 'mass'"),
    ],
)
def test_a_simulator_that_does_not_fit_is_refused_at_the_programs_own_line(tmp_path, parts, message):
    with pytest.raises(InklingError, match=rf"task\.ink:8:\d+: .*{message}"):
        bound(tmp_path, program_text(**parts), walker())


def test_assigning_to_a_range_warns():
    (warning,) = compiled(**function("var x: number<0..1> = s.a return x")).warnings
    assert "number is clipped to number<0 .. 1>" in warning


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("#" * 100_001, "larger than"),
        ("const X = " + "(" * 5000 + "1" + ")" * 5000, "nests deeper"),
        ("const X = 1" + " + 1" * 5000, "nests deeper"),
        ("".join(f"const X{at} = X{at + 1} " for at in range(2000)) + "const X2000 = 1", "nests deeper"),
        ("".join(f"function F{at}(x: number) {{ return F{at + 1}(x) }} " for at in range(999)), "nests deeper"),
        ("const X0 = 1 " + "".join(f"const X{at + 1} = [X{at}, X{at}] " for at in range(60)), "4,096 numbers"),
        ("type T number[100000][100000]", "4,096 numbers"),
        (
            "".join(f"function F{at}() {{ return F{at + 1}() + F{at + 1}() }} " for at in range(30))
            + "function F30() { return 1 }",
            "operations",
        ),
    ],
    ids=lambda each: each[:20],
)
def test_a_program_past_a_limit_is_refused(tmp_path, top, message):
    (tmp_path / "large.ink").write_text(program_text(top))
    with pytest.raises(InputError, match=message):
        read_program(tmp_path / "large.ink")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "starts with"),
        (b"schema State\nend", "Inkling 1"),
        (b'inkling "3.0"', "2.0"),
        (AWKWARD.encode("utf-16"), "UTF-8"),
    ],
    ids=["empty", "version 1", "version 3", "utf-16"],
)
def test_other_files_are_told_apart(tmp_path, content, message):
    (tmp_path / "other.ink").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_program(tmp_path / "other.ink")


def damaged(rng, text):
    words = re.findall(r"#.*|\w+|\s+|.", text)
    places = [at for at, word in enumerate(words) if word.strip() and word[0] != "#"]
    for at in rng.sample(places, rng.randint(1, 2)):
        alike = [words[each] for each in places if words[each][:1].isalnum() == words[at][:1].isalnum()]
        words[at] = rng.choice(["", "1e308", '"text"', "[1, 2]", "{}", "number", "Math", *rng.choices(alike, k=14)])
    return "".join(words)


def test_damaged_programs_give_only_our_own_errors():
    texts, rng, accepted = (
        [AWKWARD, *(path.read_text() for path in sorted(EXAMPLES.glob("*.ink")))],
        random.Random(0),
        0,
    )
    for _ in range(800):
        try:
            compile_program(Source("damaged.ink", damaged(rng, rng.choice(texts))))
            accepted += 1
        except InklingError as error:
            assert re.match(r"damaged\.ink:\d+:\d+: .+\n.*\n +\^$", str(error))
    assert 0 < accepted < 400


def test_the_reward_example_scores_as_written():
    env = Task.from_inkling(EXAMPLES / "cartpole_reward.ink", f"{CARTPOLE}:plain").batch()
    env.reset()
    while not (step := env.step(np.ones((1, 1, 1), int))).terminated[0]:
        assert step.reward.item() == pytest.approx(1 - 0.5 * (env.state().x[0] / 2.4) ** 2)
    assert step.reward.item() == -10
