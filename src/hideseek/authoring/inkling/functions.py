"""Tracing a program's names, statements and functions. A call is traced in place, since there is no recursion."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from lark import Tree

from hideseek.authoring.inkling.expressions import Expressions
from hideseek.authoring.inkling.library import BUILT_IN, PACKAGES
from hideseek.authoring.inkling.syntax import Node, Source, name_of
from hideseek.authoring.inkling.tape import Scalar, Tape
from hideseek.authoring.inkling.types import Type
from hideseek.authoring.inkling.values import Area, Value, built
from hideseek.core.errors import suggest_name

MOST_OPERATIONS = 200_000
DEEPEST_TRACE = 150
DEFINITIONS = ("using", "constant", "type_definition", "function", "simulator")


@dataclass
class _Path:
    """What is known at a point in a function."""

    declared: dict[str, Type | None] = field(default_factory=dict)  # shared by all paths: scope is the function
    assigned: dict[str, Value] = field(default_factory=dict)
    result_type: Type | None = None
    result: Value = None
    returned: Scalar = Scalar.of(False)  # noqa: RUF009
    always_returns: bool = False


class Tracer(Expressions):
    def __init__(self, source: Source, tree: Node) -> None:
        super().__init__(source)
        self.definitions: dict[str, Node] = {}
        for node in tree.children:
            if isinstance(node, Tree) and node.data in DEFINITIONS:
                token = node.children[0]
                if token is None:
                    raise source.error(node, f"a {node.data} at the top level needs a name")
                earlier = self.definitions.get(name_of(token))
                if name_of(token) in BUILT_IN or (earlier and not earlier.data == node.data == "using"):
                    raise source.error(token, f"{name_of(token)!r} is defined already")
                self.definitions[name_of(token)] = node
        self._meanings: dict[str, Value] = dict(BUILT_IN)
        self._path, self._under_way = _Path(), list[Node]()
        self._depth = self._operations = 0

    def check_definitions(self) -> None:
        for node in self.definitions.values():
            self.lookup(node.children[0])
            if node.data == "function":
                self.trace(node, self.begin(self.parameters(node.children[1])))
            elif node.data == "simulator":
                self.parameters(node.children[1])
                self.type(node.children[2])

    def begin(self, kinds: list[Type]) -> list[Value]:
        """Start a new tape, and return its arguments."""
        self.tape = Tape(self.source)
        return [built(kind, self.tape.input, (at,)) for at, kind in enumerate(kinds)]

    def parameters(self, node: Node) -> list[Type]:
        return [self._written_type(each.children[1]) for each in node.children]

    def _written_type(self, node: Node) -> Type:
        """A type sees no variables, so `Action: Action` leaves the type's name alone."""
        with self._scope(node):
            return self.type(node)

    def trace(self, function: Node, arguments: list[Value], node: Node = None) -> Value:
        return self.call(function, [(each, node or function) for each in arguments], node or function)

    def evaluate(self, node: Node) -> Value:
        with self._counted(node):
            return super().evaluate(node)

    def convert(self, value: Value, kind: Type, node: Node, key: tuple[str | int, ...] = ()) -> Value:
        with self._counted(node):
            return super().convert(value, kind, node, key)

    def choose(self, condition: Scalar, first: Value, second: Value, node: Node) -> Value:
        with self._counted(node):
            return super().choose(condition, first, second, node)

    def lookup(self, token: Node) -> Value:
        name, path = name_of(token), self._path
        if name in path.declared:
            if name not in path.assigned:
                raise self.source.error(token, f"{name!r} is not assigned on every path to here")
            return path.assigned[name]
        if name not in self._meanings:
            if name not in self.definitions:
                known = [*path.declared, *self.definitions]
                hint = f"add `using {name}`" if name in PACKAGES else suggest_name(name, known, "the names here are")
                raise self.source.error(token, f"{name!r} is not defined; {hint}")
            with self._scope(self.definitions[name], token):
                self._meanings[name] = self._define(self.definitions[name])
        return self._meanings[name]

    def call(self, function: Value, arguments: list[tuple[Value, Node]], node: Node, inlined: bool = False) -> Value:
        if not isinstance(function, Tree) or function.data != "function":
            raise self.source.error(node, "only a function can be called")
        _, parameters, result, body = function.children
        with self.entering(parameters, arguments, node, function):
            self._path.result_type, self.is_inlining = self._written_type(result) if result else None, inlined
            self.run(body.children)
            if not self._path.always_returns:
                raise self.source.error(function, "this function does not return a value on every path")
            return self._path.result

    @contextmanager
    def entering(
        self, parameters: Node, arguments: list[tuple[Value, Node]], node: Node, owner: Node
    ) -> Iterator[None]:
        kinds = self.parameters(parameters)
        if len(arguments) != len(kinds):
            raise self.source.error(node, f"expected {len(kinds)} argument(s), got {len(arguments)}")
        values = [self.convert(value, kind, place) for (value, place), kind in zip(arguments, kinds, strict=True)]
        with self._scope(owner, node):
            for parameter, kind, value in zip(parameters.children, kinds, values, strict=True):
                self._declare(parameter.children[0], kind)
                self._path.assigned[name_of(parameter.children[0])] = value
            yield

    def run(self, statements: list[Node]) -> None:
        for statement in statements:
            if self._path.always_returns:
                return
            with self._counted(statement), self.tape.only_if(self._path.returned, holds=False):
                getattr(self, f"_run_{statement.data}")(statement, *statement.children)

    def _define(self, node: Node) -> Value:
        token, *rest = node.children
        if node.data == "using":
            if name_of(token) not in PACKAGES:
                raise self.source.error(
                    token, f"unknown package; {suggest_name(name_of(token), PACKAGES, 'there are')}"
                )
            return PACKAGES[name_of(token)]
        if node.data == "type_definition":
            return self.type(rest[0])
        if node.data != "constant":
            return node
        # A constant outlives the tape of whichever function first names it.
        outer, self.tape = self.tape, Tape(self.source)
        value = self.value(rest[1])
        self.fixed(value.arguments if isinstance(value, Area) else value, rest[1])
        value = self.convert(value, self.type(rest[0]), rest[1]) if rest[0] else value
        self.tape = outer
        return value

    def _declare(self, token: Node, kind: Type | None) -> None:
        name, declared = name_of(token), self._path.declared
        if name in self._path.assigned:
            raise self.source.error(token, f"{name!r} is defined already")
        declared[name] = kind

    def _run_variable(self, node: Node, token: Node, kind: Node, given: Node) -> None:
        value = given and self.value(given)
        self._declare(token, kind and self._written_type(kind))
        if given:
            self._assign(token, value, given)

    def _run_assignment(self, node: Node, token: Node, given: Node) -> None:
        if name_of(token) not in self._path.declared:
            raise self.source.error(token, f"{name_of(token)!r} is not a variable; declare it with `var`")
        self._assign(token, self.value(given), given)

    def _assign(self, token: Node, value: Value, node: Node) -> None:
        path, name = self._path, name_of(token)
        if kind := path.declared[name]:
            value = self.convert(value, kind, node)
        elif name in path.assigned:
            self.choose(Scalar.of(True), value, path.assigned[name], node)  # a variable keeps its shape
        path.assigned[name] = value

    def _run_result(self, node: Node, given: Node) -> None:
        path, value = self._path, self.value(given)
        if path.result_type:
            value = self.convert(value, path.result_type, given)
        path.result = value if path.result is None else self.choose(path.returned, path.result, value, given)
        path.returned, path.always_returns = Scalar.of(True), True

    def _run_choice(self, node: Node, test: Node, then: Node, otherwise: Node) -> None:
        condition, before, ends = self.flag(self.value(test), test), self._path, []
        for holds, branch in ((True, then), (False, otherwise)):
            self._path = replace(before, assigned=dict(before.assigned))
            if branch is not None:
                with self.tape.only_if(condition, holds):
                    self.run(branch.children if branch.data == "block" else [branch])
            ends.append(self._path)
        first, second = ends
        self._path = after = replace(before, always_returns=first.always_returns and second.always_returns)
        if first.always_returns or second.always_returns:
            after.assigned = second.assigned if first.always_returns else first.assigned
        else:
            both = [name for name in first.assigned if name in second.assigned]
            after.assigned = {
                name: self.choose(condition, first.assigned[name], second.assigned[name], node) for name in both
            }
        if first.result is None or second.result is None:
            after.result = second.result if first.result is None else first.result
        else:
            after.result = self.choose(condition, first.result, second.result, node)
        constants = first.returned.constant, second.returned.constant
        after.returned = (
            condition
            if constants == (np.True_, np.False_)
            else self.choose(condition, first.returned, second.returned, node)
        )

    @contextmanager
    def _scope(self, owner: Node, node: Node = None) -> Iterator[None]:
        if any(each is owner for each in self._under_way):
            raise self.source.error(node or owner, "this refers to itself; recursion and cycles are not allowed")
        outer, self._path, self.is_inlining = (self._path, self.is_inlining), _Path(), False
        self._under_way.append(owner)
        with self._counted(node or owner):
            yield
        self._under_way.pop()
        self._path, self.is_inlining = outer

    @contextmanager
    def _counted(self, node: Node) -> Iterator[None]:
        self._depth, self._operations = self._depth + 1, self._operations + 1
        if self._depth > DEEPEST_TRACE:
            raise self.source.error(
                node, f"with its calls and constants, this nests deeper than {DEEPEST_TRACE} levels"
            )
        if self._operations > MOST_OPERATIONS:
            raise self.source.error(
                node, f"with its calls written out, the program exceeds {MOST_OPERATIONS:,} operations"
            )
        yield
        self._depth -= 1
