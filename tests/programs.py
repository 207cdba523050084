"""Small Inkling programs and simulators for tests."""

import numpy as np

import hideseek
from hideseek.authoring.inkling.program import compile_program
from hideseek.authoring.inkling.syntax import Source
from hideseek.config.files import workflow_root

EXAMPLES = workflow_root() / "config" / "tasks"
CARTPOLE = str(EXAMPLES / "cartpole.py")


def program_text(top="", curriculum="", state="{a: number, b: number}", action="{move: number<-1, 0, 1>}", config="{}"):
    return (
        f'inkling "2.0"\nusing Math\nusing Goal\nusing Number\n{top}\ntype S {state}\ntype A {action}\n'
        f"simulator Sim(action: A, config: {config}): S {{ }}\n"
        f"graph (input: S): A {{ concept C(input): A {{ curriculum {{ source Sim\n{curriculum}\n}} }} }}\n"
    )


def compiled(*arguments, **parts):
    return compile_program(Source("test.ink", program_text(*arguments, **parts)))


def rewards(body, top="", **fields):
    """The values of a reward function with this body, in worlds with these fields."""
    kinds = {name: "number" + "".join(f"[{size}]" for size in np.shape(own)[1:]) for name, own in fields.items()}
    state = "{" + ", ".join(f"{name}: {kind}" for name, kind in kinds.items()) + "}"
    function = compiled(top, f"reward function (s: S) {{ {body} }}", state).arguments["reward"]
    worlds = len(next(iter(fields.values())))
    return np.broadcast_to(
        function({name: np.array(own, float) for name, own in fields.items()}, None), worlds
    ).tolist()


def walker(ends_at=np.inf):
    """`a` moves by the action from `start`, and `b` stays. The reward is 7, and it is done beyond `ends_at`."""

    def reset(count, start=0.0, b=0.0):
        seen = {"a": np.zeros(count) + start, "b": np.zeros(count) + b}
        return seen, seen

    def step(move, info):
        seen = info | {"a": info["a"] + move}
        return seen, 7.0, seen["a"] > ends_at, seen

    observation = {"a": hideseek.NumericSpec(), "b": hideseek.NumericSpec()}
    return hideseek.BatchedFunctionEnv(observation, hideseek.FiniteSetSpec([-1, 0, 1], "move"), step, reset)


def walk(task, moves):
    """The steps of one world of a walker."""
    env = task.batch()
    env.reset()
    return [env.step(np.array([[[move + 1]]])) for move in moves]
