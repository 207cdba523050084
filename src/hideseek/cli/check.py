"""Checking a study, a task or an Inkling program without training."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ruamel.yaml import YAML

from hideseek.cli.studies import checked_plan
from hideseek.config.sources import INKLING_SUFFIX
from hideseek.core.errors import InputError

if TYPE_CHECKING:
    from hideseek.authoring.task import Task


def check(given: str, settings: list[str] | None = None) -> None:
    is_program, is_file = given.lower().endswith(INKLING_SUFFIX), given.endswith(".py")
    is_name = ":" in given and not Path(given).exists()
    if settings and (is_program or is_file or is_name):
        raise InputError(f"--set changes a study, which {given} is not; name it in a study's `task`")
    if is_program:
        _check_program(Path(given))
    elif is_file:
        _check_file(given)
    elif is_name:
        from hideseek.authoring.task import as_task

        print(f"{given}: {_summary(as_task(given))}")
    else:
        plan = checked_plan(given, settings or [])
        yaml = YAML(typ="safe", pure=True)
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.width = 100
        yaml.dump(plan.study.model_dump(mode="json", exclude_none=True), sys.stdout)


def _check_program(path: Path) -> None:
    from hideseek.authoring.inkling.program import read_program

    program = read_program(path)
    for warning in program.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    own = [key for key in ("reward", "terminal") if key in program.arguments]
    facts = {
        "sees": program.signature.seen,
        "chooses": program.signature.chosen,
        "learns from": ", ".join(program.objectives) or " and ".join(own) or "the simulator's reward",
        "lessons": ", ".join(lesson.name for lesson in program.arguments["lessons"]),
        "episode limit": program.arguments["episode_steps"],
    }
    print(
        f"{path}: concept {program.concept} is valid", *(f"  {key}: {value}" for key, value in facts.items()), sep="\n"
    )


def _check_file(file: str) -> None:
    from hideseek.authoring.references import load_source
    from hideseek.authoring.simulator import Simulator
    from hideseek.authoring.task import Task, as_task

    defined = vars(load_source(file, Path())).items()
    found = {name: each for name, each in defined if isinstance(each, Task | Simulator) and not isinstance(each, type)}
    if not found:
        raise InputError(
            f"{file} has no environment or Task at its top level; name a function that makes one as {file}:name"
        )
    for name, each in found.items():
        if isinstance(each, Task) or each.has_reward:
            print(f"{file}:{name}: {_summary(as_task(each))}")
        else:
            print(f"{file}:{name}: valid, but has no reward of its own; give its task a reward or goals")


def _summary(task: "Task") -> str:
    from hideseek.envs.wrappers.spaces import build_action_space

    spec = task.batch().spec
    return (
        f"valid. {spec.agents} agent(s) seeing {len(spec.actor.vector)} number(s) and acting in "
        f"{build_action_space(spec.actions)}, for up to {spec.episode_steps} steps"
    )
