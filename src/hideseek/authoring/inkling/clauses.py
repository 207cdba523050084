"""A curriculum's reward, terminal, goal and transforms, as the functions of a Task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from lark import Token

from hideseek.authoring.channels import Channel
from hideseek.authoring.goals import Objective
from hideseek.authoring.inkling.functions import Tracer
from hideseek.authoring.inkling.syntax import Node, name_of, only, parts
from hideseek.authoring.inkling.types import Number, Structure, Type, leaves, spelled
from hideseek.authoring.inkling.values import Area, Value, built, describe, mapped, scalars
from hideseek.authoring.specs import MOST_ELEMENTS, FiniteSetSpec, NumericSpec


class Signature(NamedTuple):
    state: Type  # the simulator's
    action: Type
    config: Structure
    seen: Type  # the policy's
    chosen: Type
    places: dict[str, Node]  # where each is written


class Clauses:
    """Each function takes the simulator's state, and the policy's action with a named channel for each number."""

    def __init__(self, tracer: Tracer, signature: Signature, curriculum: Node) -> None:
        self._tracer, self._source, self._signature = tracer, tracer.source, signature
        kinds = ("reward", "terminal", "state", "action", "goal")
        self._clauses = {kind: only(tracer.source, curriculum, kind) for kind in kinds}
        self.objectives: list[str] = []

    def arguments(self) -> dict[str, Any]:
        clauses, tracer = self._clauses, self._tracer
        if clauses["goal"] and (other := clauses["reward"] or clauses["terminal"]):
            raise self._source.error(
                other, f"a goal decides the reward and the end itself, so it takes no {other.data}"
            )
        arguments = {"action_spec": self._action_spec(), "observe": self._observe(), "act": self._act()}
        for kind, as_result in (("reward", tracer.number), ("terminal", tracer.flag)):
            if clause := clauses[kind]:
                function = self._function(clause)
                result = tracer.trace(function, self._inputs(function.children[1]), clause)
                arguments[kind] = self._finish(as_result(result, clause))
        return arguments | ({"goals": self._goals(clauses["goal"])} if clauses["goal"] else {})

    def _action_spec(self) -> dict[str, Channel]:
        spec: dict[str, Channel] = {}
        for key, kind in leaves(self._signature.chosen).items():
            name = spelled(key) or "action"
            if isinstance(kind, Number) and kind.count <= MOST_ELEMENTS:
                spec[name] = self._source.locate(self._signature.places["chosen"], FiniteSetSpec, kind.values())
            elif isinstance(kind, Number) and not kind.step and np.isfinite(kind.high - kind.low):
                spec[name] = NumericSpec((), kind.low, kind.high)
            else:
                problem = f"to be learned, {name!r} must be a range or up to {MOST_ELEMENTS:,} numbers, not {kind}"
                raise self._source.error(self._signature.places["chosen"], problem)
        if not spec:
            raise self._source.error(self._signature.places["chosen"], "the concept's output has no fields")
        return spec

    def _begin(self) -> tuple[Value, Value]:
        tracer = self._tracer
        (state,) = tracer.begin([self._signature.state])
        return state, built(
            self._signature.chosen, lambda key, kind: tracer.tape.input((1, spelled(key) or "action"), kind)
        )

    def _transformed(self, kind: str, value: Value, target: Type, place: Node) -> Value:
        if clause := self._clauses[kind]:
            value = self._tracer.trace(self._function(clause), [value], clause)
        return self._tracer.convert(value, target, clause or place)

    def _simulator_action(self, chosen: Value) -> Value:
        return self._transformed("action", chosen, self._signature.action, self._signature.places["chosen"])

    def _observe(self) -> Callable[[Any], Any]:
        place = self._signature.places["seen"]
        seen = self._transformed("state", self._begin()[0], self._signature.seen, place)
        numbers = [self._tracer.number(each, place) for each in scalars(seen)]
        if not numbers:
            raise self._source.error(place, "the graph's input has no fields")
        routine = self._tracer.tape.finish(numbers)
        names = list(map(spelled, leaves(self._signature.seen)))
        return lambda state: dict(zip(names, routine(state), strict=True))

    def _act(self) -> Callable[[Any], Any]:
        function = self._finish(self._simulator_action(self._begin()[1]))
        return lambda action: function(None, action)

    def _inputs(self, parameters: Node) -> list[Value]:
        """The state, and if asked for, the simulator's action, or the policy's if only that has the right type."""
        tracer, (state, chosen) = self._tracer, self._begin()
        kinds = tracer.parameters(parameters)
        if len(kinds) not in (1, 2):
            raise self._source.error(parameters, "expected the state, and perhaps the action")
        if len(kinds) == 1:
            return [state]
        fits = leaves(kinds[1]).keys() <= leaves(self._signature.action).keys()
        is_policys = kinds[1] == self._signature.chosen != self._signature.action
        return [state, self._simulator_action(chosen) if fits and not is_policys else chosen]

    def _function(self, clause: Node) -> Node:
        given = clause.children[0]
        function = self._tracer.lookup(given) if isinstance(given, Token) else given
        if getattr(function, "data", None) != "function":
            raise self._source.error(given, f"a {clause.data} must be a function")
        return function

    def _finish(self, value: Value) -> Callable[[Any, Any], Any]:
        """A function that returns the value, in its own shape."""
        routine = self._tracer.tape.finish(list(scalars(value)))
        if not isinstance(value, dict | list):
            return lambda state, action: routine(state, action)[0]

        def shaped(state: Any, action: Any) -> Any:
            results = iter(routine(state, action))
            return mapped(value, lambda _: next(results))

        return shaped

    def _goals(self, goal: Node) -> Callable[[Any, Any], list[Objective]]:
        tracer, (parameters, *body) = self._tracer, goal.children
        templates, values = [], []
        with tracer.entering(parameters, [(each, goal) for each in self._inputs(parameters)], goal, goal):
            for node in body:
                if node.data == "variable":
                    tracer.run([node])
                    continue
                template, value = self._objective(node)
                templates.append(template)
                values.append(value)
        if not values:
            raise self._source.error(goal, "a goal needs at least one objective")
        function = self._finish(values)

        def goals(state: Any, action: Any) -> list[Objective]:
            return [build(*own) for build, own in zip(templates, function(state, action), strict=True)]

        return goals

    def _objective(self, node: Node) -> tuple[Callable[..., Objective], Value]:
        tracer, source = self._tracer, self._source
        kind = str(parts(node, "kind")[0].children[0])
        token = next(each for each in node.children if isinstance(each, Token))
        if (name := name_of(token)) in self.objectives:
            raise source.error(token, f"there are two objectives named {name!r}")
        self.objectives.append(name)
        given, place = (
            each for each in node.children if getattr(each, "data", "kind") not in ("kind", "weight", "within")
        )
        weight, within = only(source, node, "weight"), only(source, node, "within")
        options = (tracer.constant(weight.children[0]) if weight else 1.0, within and tracer.whole(within.children[0]))
        value, area = tracer.value(given), tracer.value(place)
        if not isinstance(area, Area):
            raise source.error(place, f"expected a region such as Goal.Range(0, 1), got {describe(area)}")
        point = [tracer.number(each, given) for each in (value if isinstance(value, list) else [value])]
        if len(point) != area.dimensions:
            raise source.error(given, f"the region has {area.dimensions} dimension(s), but this has {len(point)}")

        def build(point: Any, arguments: list[Any]) -> Objective:
            return source.locate(
                node, Objective, kind, name, point, source.locate(place, area.build, *arguments), *options
            )

        build(0.0, mapped(area.arguments, lambda _: 0.0))  # checks the options now
        return build, [point, area.arguments]
