"""Straight-line NumPy code over all worlds. Both sides of a branch run, and `where` picks between them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from hideseek.authoring.inkling.syntax import Node, Source
from hideseek.authoring.inkling.types import ANY_NUMBER, BOOL, Key, Number, Text

FAULTS: dict[str, Any] = {"divide": "raise", "invalid": "raise", "over": "raise", "under": "ignore"}
CAN_FAULT = (np.divide, np.mod, np.power, np.sqrt, np.log, np.arcsin, np.arccos)  # so they run even if unused

# Registers, and what each holds in the worlds where the program really gets to an instruction.
Guards = tuple[tuple[int, bool], ...]


class Scalar(NamedTuple):
    """A number or string of each world: a constant, or what a register will hold."""

    kind: Number | Text
    constant: Any = None
    register: int | None = None
    is_flag: bool = False  # held as booleans, not floats

    @classmethod
    def of(cls, constant: Any) -> "Scalar":
        if isinstance(constant, str):
            return cls(Text((str(constant),)), np.str_(constant))
        if isinstance(constant, bool | np.bool_):
            return cls(Number.of(float(constant)), np.bool_(constant), is_flag=True)
        return cls(Number.of(float(constant)), np.float64(constant))


class _Instruction(NamedTuple):
    operation: Callable[..., Any]
    arguments: tuple[int, ...]
    result: int
    guards: Guards
    node: Node


class Tape:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._registers: list[Any] = []
        self._inputs: dict[int, Key] = {}
        self._instructions: list[_Instruction] = []
        self._guards: Guards = ()

    def input(self, key: Key, kind: Number | Text) -> Scalar:
        self._inputs[register := self._register(None)] = key
        return Scalar(kind, register=register)

    def emit(
        self,
        node: Node,
        operation: Callable[..., Any],
        *arguments: Scalar,
        kind: Number | Text = ANY_NUMBER,
        is_flag: bool = False,
    ) -> Scalar:
        if all(each.register is None for each in arguments):
            try:
                with np.errstate(**FAULTS):
                    return Scalar.of(np.asarray(operation(*(each.constant for each in arguments)))[()])
            except FloatingPointError:
                pass  # a fault only if the program gets here
        registers = tuple(map(self._held, arguments))
        self._instructions.append(_Instruction(operation, registers, self._register(None), self._guards, node))
        return Scalar(kind, register=self._instructions[-1].result, is_flag=is_flag)

    def test(self, node: Node, operation: Callable[..., Any], *arguments: Scalar) -> Scalar:
        return self.emit(node, operation, *arguments, kind=BOOL, is_flag=True)

    @contextmanager
    def only_if(self, condition: Scalar, holds: bool) -> Iterator[None]:
        before, self._guards = self._guards, (*self._guards, (self._held(condition), holds))
        yield
        self._guards = before

    def finish(self, results: list[Scalar]) -> "Routine":
        outputs = [self._register(each.constant.item()) if each.register is None else each.register for each in results]
        needed, kept = set(outputs), []
        for instruction in reversed(self._instructions):
            if instruction.result in needed or instruction.operation in CAN_FAULT:
                needed.update(instruction.arguments, (register for register, _ in instruction.guards))
                kept.append(instruction)
        inputs = [(register, key) for register, key in self._inputs.items() if register in needed]
        return Routine(self._source, self._registers, inputs, kept[::-1], outputs)

    def _held(self, scalar: Scalar) -> int:
        return self._register(scalar.constant) if scalar.register is None else scalar.register

    def _register(self, initial: Any) -> int:
        self._registers.append(initial)
        return len(self._registers) - 1


class Routine:
    """Takes named arrays with a row per world, and returns a flat list of arrays or constants."""

    def __init__(
        self,
        source: Source,
        registers: list[Any],
        inputs: list[tuple[int, Key]],
        code: list[_Instruction],
        outputs: list[int],
    ) -> None:
        self._source, self._registers, self._outputs = source, registers, outputs
        # After the argument's position, a whole number indexes the axis that follows the worlds.
        self._inputs = [
            (register, (key[0], *(np.s_[:, part] if isinstance(part, int) else part for part in key[1:])))
            for register, key in inputs
        ]
        self._code = [(each.operation, _fetcher(each.arguments), each.result, each) for each in code]

    @np.errstate(**FAULTS)
    def __call__(self, *arguments: Any) -> list[Any]:
        registers = self._registers.copy()
        for register, path in self._inputs:
            value: Any = arguments
            for part in path:
                value = value[part]
            registers[register] = value.astype(float) if value.dtype.kind in "biu" else value
        for operation, fetch, result, instruction in self._code:
            try:
                registers[result] = operation(*fetch(registers))
            except FloatingPointError as fault:
                registers[result] = self._survive(instruction, registers, fault)
        return [registers[register] for register in self._outputs]

    def check_without_inputs(self) -> None:
        """Raise the fault, if one is what keeps a constant expression from having a value."""
        if not self._inputs:
            self()

    @np.errstate(all="ignore")
    def _survive(self, instruction: _Instruction, registers: list[Any], fault: FloatingPointError) -> Any:
        arguments = [registers[register] for register in instruction.arguments]
        result = instruction.operation(*arguments)
        bad = met = ~np.isfinite(result)
        for register, holds in instruction.guards:
            met = met & (registers[register] == holds)
        if not met.any():
            return np.where(bad, 0.0, result)
        shown = " and ".join(f"{np.broadcast_to(each, met.shape).flat[met.argmax()]:g}" for each in arguments)
        raise self._source.error(
            instruction.node, f"this has no finite value for {shown} ({str(fault).split(' encountered')[0]})"
        )


def _fetcher(registers: tuple[int, ...]) -> Callable[[list[Any]], Any]:
    return itemgetter(*registers) if len(registers) > 1 else itemgetter(slice(registers[0], registers[0] + 1))
