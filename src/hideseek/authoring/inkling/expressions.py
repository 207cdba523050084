"""Tracing expressions. Types are expressions too, so one walk gives a value or a type."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hideseek.authoring import regions
from hideseek.authoring.inkling import constraints
from hideseek.authoring.inkling.library import ARITHMETIC, COMPARISONS, Package, RegionMaker
from hideseek.authoring.inkling.syntax import Node, name_of
from hideseek.authoring.inkling.tape import Scalar
from hideseek.authoring.inkling.types import DEEPEST_TYPE, MOST_NUMBERS, Number, Sequence, Structure, Text, Type
from hideseek.authoring.inkling.values import Area, Converter, Value, describe, mapped, scalars
from hideseek.core.errors import suggest_name


class Expressions(Converter):
    """Subclasses say what a name means, and what calling a program's own function does."""

    def lookup(self, token: Node) -> Value:
        raise NotImplementedError

    def call(self, function: Value, arguments: list[tuple[Value, Node]], node: Node, inlined: bool = False) -> Value:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Value:
        rule: Callable[..., Value] = getattr(self, f"_{node.data}")
        return rule(node, *node.children)

    def value(self, node: Node) -> Value:
        value = self.evaluate(node)
        if not all(isinstance(each, Scalar | Area) for each in scalars(value)):
            raise self.source.error(node, "expected a value, got a type or a function")
        return value

    def type(self, node: Node) -> Type:
        return self.type_of(self.evaluate(node), node, constants_only=True)

    def type_of(self, value: Value, node: Node, constants_only: bool = False) -> Type:
        kind: Type
        if isinstance(value, dict):
            kind = Structure({name: self.type_of(part, node, constants_only) for name, part in value.items()})
        elif isinstance(value, list):
            kind = Sequence(tuple(self.type_of(part, node, constants_only) for part in value))
        elif isinstance(value, Scalar):
            kind = self.fixed(value, node).kind if constants_only else value.kind
        elif isinstance(value, Type):
            kind = value
        else:
            raise self.source.error(node, "a function, a package or a region cannot be used here")
        if kind.size > MOST_NUMBERS or kind.depth > DEEPEST_TYPE:
            raise self.source.error(node, f"a value may hold {MOST_NUMBERS:,} numbers and nest {DEEPEST_TYPE} levels")
        return kind

    def fixed(self, value: Value, node: Node) -> Value:
        """The value, which must be known before training."""
        if any(each.register is not None for each in scalars(value) if isinstance(each, Scalar)):
            self.tape.finish([each for each in scalars(value) if isinstance(each, Scalar)]).check_without_inputs()
            raise self.source.error(node, "this must be a constant")
        return value

    def constant(self, node: Node) -> float:
        return float(self.fixed(self.number(self.value(node), node), node).constant)

    def whole(self, node: Node) -> int:
        """Limits are often worked out by dividing by 0.1, so a number may be a rounding error from whole."""
        number = self.constant(node)
        if abs(number - round(number)) > 1e-6 or round(number) < 1:
            raise self.source.error(node, f"expected a whole number of at least 1, got {number:g}")
        return round(number)

    def _number(self, node: Node, token: Node) -> Value:
        if not np.isfinite(float(token)):
            raise self.source.error(node, "this number is too large")
        return Scalar.of(float(token))

    def _string(self, node: Node, token: Node) -> Value:
        return Scalar.of(re.sub(r"\\(.)", r"\1", token[1:-1]))

    def _name(self, node: Node, token: Node) -> Value:
        return self.lookup(token)

    def _group(self, node: Node, inner: Node) -> Value:
        return self.evaluate(inner)

    def _array(self, node: Node, *elements: Node) -> Value:
        values = [self.value(each) for each in elements]
        self.type_of(values, node)
        for value, element in zip(values, elements, strict=True):
            self.choose(Scalar.of(True), values[0], value, element)  # refuses elements of different shapes
        return values

    def _structure(self, node: Node, *entries: Node) -> Value:
        fields = {}
        for token, part in (entry.children for entry in entries):
            if name_of(token) in fields:
                raise self.source.error(token, f"the field {name_of(token)!r} is given twice")
            fields[name_of(token)] = self.evaluate(part)
        self.type_of(fields, node)
        return fields

    def _ranged(self, node: Node, base: Node, _: Node, low: Node, high: Node, step: Node, __: Node) -> Value:
        return constraints.ranged(self, node, base, low, high, step)

    def _enumerated(self, node: Node, base: Node, _: Node, *members: Node) -> Value:
        return constraints.enumerated(self, node, base, members[:-1])

    def _unary(self, node: Node, operator: Node, inner: Node) -> Value:
        if operator == "not":
            return self.tape.test(node, np.logical_not, self.flag(self.value(inner), inner))
        number = self.number(self.value(inner), inner)
        return self.tape.emit(node, np.negative, number) if operator == "-" else number

    def _binary(self, node: Node, left: Node, operator: Node, right: Node) -> Value:
        if operator in ("and", "or"):
            first = self.flag(self.value(left), left)
            with self.tape.only_if(first, holds=operator == "and"):
                second = self.flag(self.value(right), right)
            if first.register is None and bool(first.constant) != (operator == "and"):
                return first
            return self.tape.test(operator, np.logical_and if operator == "and" else np.logical_or, first, second)
        operands = [self.number(self.value(each), each) for each in (left, right)]
        if operator in COMPARISONS:
            return self.tape.test(operator, COMPARISONS[operator], *operands)
        return self.tape.emit(operator, ARITHMETIC[operator], *operands)

    def _field(self, node: Node, base: Node, token: Node) -> Value:
        whole, name = self.evaluate(base), name_of(token)
        members: Mapping[str, Value]
        if isinstance(whole, Package) and whole.name == "Image":
            raise self.source.error(node, "images are not supported")
        if isinstance(whole, Number | Text) and whole.names and whole.members:
            members = dict(zip(whole.names, map(Scalar.of, whole.members), strict=True))
        elif isinstance(whole, Package):
            members = whole.members
        elif isinstance(whole, Structure | dict):
            members = whole if isinstance(whole, dict) else whole.fields
        else:
            raise self.source.error(token, f"{describe(whole)} has no fields")
        if name not in members:
            raise self.source.error(token, f"there is no {name!r} here; {suggest_name(name, members, 'there are')}")
        return members[name]

    def _index(self, node: Node, base: Node, place: Node) -> Value:
        whole = self.evaluate(base)
        if not all(isinstance(each, Scalar) for each in scalars(whole)):
            return constraints.array_type(self, node, whole, self.whole(place))
        if not isinstance(whole, list):
            raise self.source.error(base, f"expected an array, got {describe(whole)}")
        at = self.number(self.value(place), place)
        if at.register is None and at.constant in range(len(whole)):
            return whole[int(at.constant)]
        if at.register is None and not self.is_inlining:
            raise self.source.error(place, f"expected an index from 0 to {len(whole) - 1}, got {at.constant:g}")
        at = self.tape.emit(place, _checked_index, at, Scalar.of(len(whole)))
        value = whole[0]
        for index, element in enumerate(whole[1:], 1):
            value = self.choose(self.tape.test(node, np.equal, at, Scalar.of(index)), element, value, node)
        return value

    def _call(self, node: Node, base: Node, *given: Node) -> Value:
        function = self.evaluate(base)
        arguments = [(self.value(each), each) for each in given]
        if isinstance(function, RegionMaker):
            return self._area(function, [value for value, _ in arguments], node)
        if not isinstance(function, np.ufunc):
            return self.call(function, arguments, node, inlined=True)
        if len(given) != function.nin:
            raise self.source.error(node, f"expected {function.nin} argument(s), got {len(given)}")
        return self.tape.emit(node, function, *(self.number(*each) for each in arguments))

    def _area(self, maker: RegionMaker, arguments: list[Value], node: Node) -> Value:
        sizes = [len(each) if isinstance(each, list) else 0 for each in arguments]
        expected = {regions.Box: [2] * max(1, len(sizes)), regions.Sphere: [*sizes[:1], 0], regions.Range: [0, 0]}
        if sizes != expected.get(maker.build, [0]) or (maker.build is regions.Sphere and len(sizes) != 2):
            raise self.source.error(node, f"write {maker.usage}")
        numbers = [
            [self.number(part, node) for part in each] if isinstance(each, list) else self.number(each, node)
            for each in arguments
        ]
        if all(each.register is None for each in scalars(numbers)):
            self.source.locate(node, maker.build, *mapped(numbers, lambda each: each.constant))
        return Area(maker.build, numbers, len(sizes) if maker.build is regions.Box else max(1, sizes[0]))


def _checked_index(index: Any, size: Any) -> Any:
    """Faults, as a division by zero does, where the index is not in the array."""
    return index / ((index >= 0) & (index < size) & (index == np.floor(index)))
