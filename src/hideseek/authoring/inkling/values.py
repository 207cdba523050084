"""Values while a program is traced: scalars, lists for arrays, dicts for structures. And converting between types."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hideseek.authoring.inkling.syntax import Node, Source
from hideseek.authoring.inkling.tape import Scalar, Tape
from hideseek.authoring.inkling.types import Key, Number, Sequence, Structure, Text, Type, spelled

Value = Any


class Area(NamedTuple):
    """A call of one of Goal's regions."""

    build: Callable[..., Any]
    arguments: list[Value]
    dimensions: int


def built(kind: Type, leaf: Callable[[Key, Any], Any], key: Key = ()) -> Value:
    """Nested lists and dicts in the shape of a type."""
    if isinstance(kind, Structure):
        return {name: built(part, leaf, (*key, name)) for name, part in kind.fields.items()}
    if isinstance(kind, Sequence):
        return [built(part, leaf, (*key, at)) for at, part in enumerate(kind.elements)]
    return leaf(key, kind)


def mapped(value: Value, change: Callable[[Any], Any]) -> Value:
    if isinstance(value, dict):
        return {name: mapped(part, change) for name, part in value.items()}
    return [mapped(part, change) for part in value] if isinstance(value, list) else change(value)


def scalars(value: Value) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from scalars(part)
    else:
        yield value


def stacked(value: Value, worlds: int) -> Any:
    """Nested lists and dicts of arrays or constants, as dicts of arrays with a row per world."""
    if isinstance(value, dict):
        return {name: stacked(part, worlds) for name, part in value.items()}
    return (
        _stack([stacked(part, worlds) for part in value]) if isinstance(value, list) else np.broadcast_to(value, worlds)
    )


def _stack(parts: list[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {name: _stack([part[name] for part in parts]) for name in parts[0]}
    return np.stack(parts, axis=1)


def describe(value: Value) -> str:
    if isinstance(value, Scalar):
        return "a string" if isinstance(value.kind, Text) else "a number"
    if isinstance(value, list | dict):
        return (
            f"an array of {len(value)}"
            if isinstance(value, list)
            else f"a structure of {', '.join(value) or 'nothing'}"
        )
    return "a region" if isinstance(value, Area) else "a type or a function"


class Converter:
    """Operations on values that check their types."""

    def __init__(self, source: Source) -> None:
        self.source, self.tape = source, Tape(source)
        self.warnings: dict[str, None] = {}  # in order, each once
        # Inside a call, a constant may be an argument's. The function's own text has been checked by itself.
        self.is_inlining = False

    def warn(self, node: Node, message: str) -> None:
        self.warnings[self.source.describe(node, message)] = None

    def number(self, value: Value, node: Node) -> Scalar:
        if not isinstance(value, Scalar) or not isinstance(value.kind, Number):
            raise self.source.error(node, f"expected a number, got {describe(value)}")
        return self.tape.emit(node, np.float64, value, kind=value.kind) if value.is_flag else value

    def flag(self, value: Value, node: Node) -> Scalar:
        if isinstance(value, Scalar) and value.is_flag:
            return value
        return self.tape.test(node, np.not_equal, self.number(value, node), Scalar.of(0))

    def convert(self, value: Value, kind: Type, node: Node, key: Key = ()) -> Value:
        where = f"{spelled(key)}: " if key else ""
        if isinstance(kind, Structure) and isinstance(value, dict):
            if missing := [name for name in kind.fields if name not in value]:
                raise self.source.error(node, f"{where}the field {missing[0]!r} is missing from {describe(value)}")
            return {name: self.convert(value[name], part, node, (*key, name)) for name, part in kind.fields.items()}
        if isinstance(kind, Sequence) and isinstance(value, list) and len(value) == len(kind.elements):
            return [self.convert(value[at], part, node, (*key, at)) for at, part in enumerate(kind.elements)]
        if not isinstance(value, Scalar) or type(value.kind) is not type(kind):
            raise self.source.error(node, f"{where}expected {kind}, got {describe(value)}")
        if kind.covers(value.kind):  # type: ignore[arg-type]
            return value
        if (
            not isinstance(kind, Number)
            or kind.members is not None
            or (value.register is None and not self.is_inlining)
        ):
            raise self.source.error(node, f"{where}expected {kind}, got {value.kind}")
        self.warn(node, f"{where}{value.kind} is clipped to {kind}")
        return self.tape.emit(node, kind.nearest, self.number(value, node), kind=kind)

    def choose(self, condition: Scalar, first: Value, second: Value, node: Node) -> Value:
        """`first` in the worlds where the condition holds, and `second` in the rest."""
        if first is second:
            return first
        if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
            return {name: self.choose(condition, first[name], second[name], node) for name in first}
        if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
            return [self.choose(condition, *pair, node) for pair in zip(first, second, strict=True)]
        if not (isinstance(first, Scalar) and isinstance(second, Scalar) and type(first.kind) is type(second.kind)):
            raise self.source.error(node, f"this is {describe(first)} in one case and {describe(second)} in another")
        if condition.register is None:
            return first if condition.constant else second
        kind = first.kind.joined(second.kind)  # type: ignore[arg-type]
        return self.tape.emit(
            node, np.where, condition, first, second, kind=kind, is_flag=first.is_flag and second.is_flag
        )
