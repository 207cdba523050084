"""A curriculum's lessons and training parameters."""

import math
from functools import partial
from typing import Any

import numpy as np

from hideseek.authoring.inkling.functions import Tracer
from hideseek.authoring.inkling.syntax import Node, name_of, only, parts
from hideseek.authoring.inkling.types import Key, Number, Structure, Text, Type, leaves, spelled
from hideseek.authoring.inkling.values import built, stacked
from hideseek.authoring.lessons import ASSESSMENT_WINDOW, PATIENCE_STEPS, Lesson
from hideseek.config.task import EPISODE_STEPS, INKLING_STEPS
from hideseek.core.errors import suggest_name

# Each limit's argument of a Task, and its default.
LIMITS = {
    "EpisodeIterationLimit": ("episode_steps", EPISODE_STEPS),
    "TotalIterationLimit": ("total_steps", INKLING_STEPS),
    "NoProgressIterationLimit": ("patience_steps", PATIENCE_STEPS),
}
BY_REWARD, BY_SUCCESS, WINDOW = "LessonRewardThreshold", "LessonSuccessThreshold", "LessonAssessmentWindow"
OF_A_LESSON = (BY_REWARD, BY_SUCCESS, WINDOW)


def read_schedule(tracer: Tracer, curriculum: Node, config: Structure) -> dict[str, Any]:
    threshold = BY_SUCCESS if parts(curriculum, "goal") else BY_REWARD
    shared = _parameters(tracer, curriculum, (*LIMITS, *OF_A_LESSON), threshold)
    lessons: dict[str, Lesson] = {}
    for node in parts(curriculum, "lesson"):
        if (name := name_of(node.children[0])) in lessons:
            raise tracer.source.error(node.children[0], f"there are two lessons named {name!r}")
        own = shared | _parameters(tracer, node, OF_A_LESSON, threshold)
        scenario = _scenario(tracer, only(tracer.source, node, "scenario"), config)
        lessons[name] = Lesson(name, scenario, own.get(threshold), own.get(WINDOW, ASSESSMENT_WINDOW))
    whole = Lesson("all", {}, shared.get(threshold), shared.get(WINDOW, ASSESSMENT_WINDOW))
    limits = {argument: shared.get(name, default) for name, (argument, default) in LIMITS.items()}
    return limits | {"lessons": list(lessons.values()) or [whole]}


def _parameters(tracer: Tracer, owner: Node, allowed: tuple[str, ...], threshold: str) -> dict[str, Any]:
    source, found = tracer.source, dict[str, Any]()
    block = only(source, owner, "training")
    for token, given in (entry.children for entry in (block.children[0].children if block else ())):
        if (name := name_of(token)) not in allowed:
            problem = (
                "it belongs in the curriculum's block" if name in LIMITS else suggest_name(name, allowed, "there are")
            )
            raise source.error(token, f"{name!r} is not a training parameter here; {problem}")
        if name in found:
            raise source.error(token, f"{name} is given twice")
        if name in (BY_REWARD, BY_SUCCESS) and name != threshold:
            raise source.error(token, f"this curriculum's lessons advance by {threshold}")
        found[name] = tracer.constant(given) if name == threshold else tracer.whole(given)
        if name == BY_SUCCESS and not 0 <= found[name] <= 1:
            raise source.error(given, f"{name} is from 0 to 1, not {found[name]:g}")
    return found


def _scenario(tracer: Tracer, clause: Node | None, config: Structure) -> dict[str, Any]:
    if clause is None:
        return {}
    source, node = tracer.source, clause.children[0]
    scenario, allowed = tracer.type(node), leaves(config)
    if not isinstance(scenario, Structure):
        raise source.error(node, "a scenario must be a structure")
    places = {name_of(entry.children[0]): entry for entry in parts(node, "entry")}
    for key, kind in leaves(scenario).items():
        name, place = spelled(key), places.get(str(key[0]), node)
        if key not in allowed:
            hint = suggest_name(name, map(spelled, allowed), "it has")
            raise source.error(place, f"the simulator's config has no {name!r}; {hint}")
        if type(kind) is not type(allowed[key]) or not allowed[key].covers(kind):  # type: ignore[arg-type]
            raise source.error(place, f"{name}: {kind} does not narrow the config's {allowed[key]}")
        if kind.members is None and (isinstance(kind, Text) or not math.isfinite(kind.high - kind.low)):
            raise source.error(place, f"{name}: to be drawn from, {kind} needs a range or a list of values")
    return {name: partial(_draw, kind, leaves(config.fields[name])) for name, kind in scenario.fields.items()}


def _draw(kind: Type, declared: dict[Key, Number | Text], rng: np.random.Generator, count: int) -> Any:
    def leaf(key: Key, own: Number | Text) -> Any:
        if isinstance(own, Text) or own.members is not None:
            drawn = rng.choice(np.array(own.members), count)
        elif own.step:
            drawn = own.nearest(own.low + own.step * np.floor(rng.random(count) * own.count))
        else:
            drawn = rng.uniform(own.low, own.high, count)
        is_whole = any(
            isinstance(each, Number) and each.step and each.step % 1 == each.low % 1 == 0
            for each in (own, declared[key])
        )
        return drawn.astype(int) if is_whole and abs(drawn).max() < 2**63 else drawn

    return stacked(built(kind, leaf), count)
