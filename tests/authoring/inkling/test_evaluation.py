"""What functions compute, against plain Python."""

import math
import operator
import random

import pytest
from programs import rewards

from hideseek import InputError

A, B = [-2.0, -0.5, 0.0, 1.0, 3.0], [1.5, 0.0, 2.0, -1.0, 3.0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-3 ** 2", 9),
        ("not 0 < 1", 0),
        ("not 3 + 1", 1),
        ("2 ** 3 ** 2", 512),
        ("2 ** -1", 0.5),
        ("8 - 4 - 2", 2),
        ("1 + 2 * 3 ** 2", 19),
        ("-1 % 3", 2),
        ("1 < 2 == 1", 1),
        ("1 or 0 and 0", 1),
        ("true + true", 2),
        ("(1 < 2) + (1 < 3)", 2),
        ("1e-1 + .5 + 2.", 2.6),
        ("Math.ArcTan2(1, 0) / Math.Pi + Math.Log(Math.E)", 1.5),
        ("[[1, 2], [3, 4],][1][0]", 3),
        ("{p: {q: 5}, r: 1,}.p.q", 5),
    ],
)
def test_precedence_and_literals(text, value):
    assert rewards(f"return {text}", a=[0]) == pytest.approx([value])


def test_the_published_reward_vector():
    helper = "function IsUpright(angle: number) { return angle > 85 and angle < 95 }"
    assert rewards("if IsUpright(s.a) { return 1.0 } return -0.01", helper, a=[90, 85, 95, 0]) == [
        1,
        -0.01,
        -0.01,
        -0.01,
    ]


def test_constants_come_in_any_order_and_named_values_read_back():
    top = "const Late = Early * 2 const Early: number<0..4> = Kind.Two type Kind number <One = 1, Two = 2, >"
    assert rewards("return Late + `odd name`[1].x", f"{top} const `odd name` = [{{x: 1}}, {{x: 3}}]", a=[0]) == [7]


def test_arrays_index_by_variables_and_the_first_size_is_the_first_index():
    grid = [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]
    assert rewards("return s.grid[s.a][2]", a=[1, 0], grid=grid) == [6, 9]
    assert rewards("if s.a < 2 { return [5, 6][s.a] } return 0", a=[0, 1, 2]) == [5, 6, 0]
    with pytest.raises(InputError, match=r"test\.ink:10:"):
        rewards("return [5, 6][s.a]", a=[0, 2])


def test_parameters_can_be_assigned_and_named_like_keywords():
    top = """function F(action: number, state: number, config: number) {
        action = action + 1 var step = 2 var weight = 0
        weight = state step = step + weight return action * step * config
    }"""
    assert rewards("return F(s.a, 1, 10)", top, a=[1]) == [60]


def test_a_range_clips_and_a_stepped_one_rounds():
    assert rewards("var x: number<0 .. 8 step 3> = s.a return x", a=[-1, 1.4, 1.6, 100]) == [0, 0, 3, 6]
    assert rewards("var x: Number.Int64 = s.a return x", a=[-1.2, 2.7]) == [-1, 3]


def test_an_equals_sign_may_touch_the_end_of_a_constraint():
    body = "var x: number<0..1>= s.a var y: number<0, 1>=s.a>=Half return x + y"
    assert rewards(body, "const Half: number<0..1>=0.5", a=[0.25, 0.5, 3]) == [0.25, 1.5, 2]


def test_a_fault_counts_only_where_the_program_gets_to_it():
    assert rewards("if s.a == 0 { return 9 } return 1 / s.a", a=[0, 2]) == [9, 0.5]
    assert rewards("return s.a > 0 and Math.Log(s.a) > 0", a=[-1, 2]) == [0, 1]
    with pytest.raises(InputError, match=r"no finite value for 1 and 0.*\n.*\n {42}\^"):
        rewards("return 3 < 1 / s.a", a=[2, 0])


BINARY = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "<": operator.lt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
UNARY = {"-": operator.neg, "not ": operator.not_, "Math.Abs": abs, "Math.Sqrt": math.sqrt, "Math.Floor": math.floor}


def expression(rng, depth):
    """Text, and a function of the variables that evaluates it one world at a time."""
    kind = rng.choice(["name", "number"] if depth == 0 else ["unary", "binary", "binary", "logic", "max", "name"])
    if kind == "name":
        name = rng.choice("xy")
        return name, lambda known: known[name]
    if kind == "number":
        number = rng.choice([0, 1, 2, 0.5, 7])
        return str(number), lambda known: number
    (left, first), (right, second) = expression(rng, depth - 1), expression(rng, depth - 1)
    if kind == "unary":
        sign = rng.choice(list(UNARY))
        return f"({sign}({left}))", lambda known: float(UNARY[sign](first(known)))
    if kind == "max":
        return f"Math.Max({left}, {right})", lambda known: max(first(known), second(known))
    if kind == "logic" and rng.random() < 0.5:
        return f"({left} and {right})", lambda known: float(bool(first(known) and second(known)))
    if kind == "logic":
        return f"({left} or {right})", lambda known: float(bool(first(known) or second(known)))
    sign = rng.choice(list(BINARY))
    return f"({left} {sign} {right})", lambda known: float(BINARY[sign](first(known), second(known)))


def block(rng, depth):
    """Text, and a function that runs it and gives what it returns, or None."""
    texts, steps = [], []
    for _ in range(rng.randint(0, 3)):
        kind, (text, value) = rng.choice(["assign", "assign", "return"] + ["if"] * 3 * (depth > 0)), expression(rng, 2)
        if kind == "if":
            (then, first), (otherwise, second) = block(rng, depth - 1), block(rng, depth - 1)
            texts.append(f"if {text} {{ {then} }} else {{ {otherwise} }}")
            steps.append(lambda known, test=value, paths=(second, first): paths[bool(test(known))](known))
        elif kind == "assign":
            texts.append(f"{(name := rng.choice('xy'))} = {text}")
            steps.append(lambda known, name=name, value=value: known.update({name: value(known)}))
        else:
            texts.append(f"return {text}")
            steps.append(value)
    return "\n".join(texts), lambda known: next((got for step in steps if (got := step(known)) is not None), None)


def test_random_functions_agree_with_a_plain_evaluation_world_by_world():
    compared = refused = 0
    for seed in range(200):
        rng = random.Random(seed)
        (text, run), (last, value) = block(rng, 2), expression(rng, 3)
        body = f"var x = s.a var y = s.b {text} return {last}"
        expected = {}
        for a, b in zip(A, B, strict=True):
            try:
                got = run(known := {"x": a, "y": b})
                expected[a, b] = value(known) if got is None else got
            except (ZeroDivisionError, ValueError):
                with pytest.raises(InputError, match="no finite value"):
                    rewards(body, a=[a], b=[b])
                refused += 1
        if expected:
            a, b = zip(*expected, strict=True)
            assert rewards(body, a=a, b=b) == pytest.approx(list(expected.values())), body
            compared += len(expected)
    assert compared > 500 and refused > 50


def test_steps_are_the_decimals_that_a_program_writes():
    body = "var x: number<-0.3 .. 0.3 step 0.1> = s.a return x == 0 or x == 0.1 or x == 0.3"
    assert rewards(body, a=[0.01, 0.11, 0.29, 0.2]) == [1, 1, 1, 0]
    assert rewards("var x: number<0 .. 9 step Math.Pi> = s.a return x == Math.Pi", a=[3]) == [1]


def test_a_constant_argument_is_treated_like_any_other():
    top = "type T number<0..1> function F(T: number): T { return T * 2 }"
    top += "function G(i: number) { if i < 1 { return [3, 4][i + 1] } return 0 }"
    assert rewards("return F(0.7) + G(0) + G(1)", top, a=[0]) == [5]
