"""Joining a program's `source` to a real simulator, by the names of their fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hideseek.authoring.inkling.program import Program
from hideseek.authoring.inkling.types import Number, Sequence, Structure, Text, Type, spelled
from hideseek.authoring.inkling.values import stacked
from hideseek.authoring.simulator import Simulator, State, state_of
from hideseek.authoring.specs import FiniteSetSpec, NumericSpec
from hideseek.core.errors import suggest_name
from hideseek.core.rng import make_rng


def bind(program: Program, simulator: Simulator) -> dict[str, Any]:
    """The arguments of a Task."""
    signature, source, arguments = program.signature, program.source, dict(program.arguments)
    for lesson in arguments["lessons"]:
        source.locate(signature.places["action"], lesson.require_fit, simulator)
    if not isinstance(signature.state, Structure):
        raise source.error(signature.places["state"], "to be bound to a simulator, the state must be a structure")
    simulation = simulator.start(1, 0, 1)
    simulation.restart(np.arange(1), arguments["lessons"][0].draw(make_rng("validation"), 1))
    _require_state(program, signature.state, state_of(simulator, simulation, np.zeros(1, int)), ())

    act, channels = arguments["act"], _match_action(program, simulator)

    def act_on_channels(action: State) -> Any:
        given = stacked(act(action), len(action[next(iter(action))]))
        fields = given if isinstance(given, dict) else {"": given}
        values = {
            name: np.stack([fields[each] for each in own], axis=1) if len(own) > 1 else fields[own[0]]
            for name, own in channels.items()
        }
        return values if simulator.actions.is_dict else values.popitem()[1]

    return arguments | {"act": act_on_channels}


def _require_state(program: Program, kind: Type, given: Any, key: tuple[str | int, ...]) -> None:
    def refuse(problem: str) -> Exception:
        return program.source.error(program.signature.places["state"], f"the simulator's state {problem}")

    if isinstance(kind, Structure) and isinstance(given, Mapping):
        for name, part in kind.fields.items():
            if name not in given:
                raise refuse(f"has no {spelled((*key, name))!r}; {suggest_name(name, given, 'it has')}")
            _require_state(program, part, given[name], (*key, name))
    elif isinstance(kind, Sequence) and isinstance(given, np.ndarray) and given.shape[1:2] == (len(kind.elements),):
        _require_state(program, kind.elements[0], given[:, 0], (*key, 0))
    elif not (
        isinstance(kind, Number | Text) and np.ndim(given) == 1 and isinstance(given[0], str) == isinstance(kind, Text)
    ):
        found = "a structure" if isinstance(given, Mapping) else f"{given.dtype} of shape {given.shape[1:]}"
        raise refuse(f"{spelled(key)!r} is {found}, not {kind}")


def _match_action(program: Program, simulator: Simulator) -> dict[str, list[str]]:
    """For each of the simulator's channels, the fields of the program's action that fill it."""
    kind, specs = program.signature.action, simulator.actions.specs
    fields = kind.fields if isinstance(kind, Structure) else {"": kind}

    def refuse(problem: str) -> Exception:
        return program.source.error(program.signature.places["action"], f"the simulator's action {problem}")

    channels = {name: list(getattr(spec, "fields", ())) or [name] for name, spec in specs.items()}
    if len(fields) == len(specs) == 1:  # there is nothing to mix up, so the names need not agree
        channels = {next(iter(specs)): list(fields)}
    channels = {name: own for name, own in channels.items() if name in fields or name not in simulator.default_action}
    wanted = [each for own in channels.values() for each in own]
    for name in fields:
        if name not in wanted:
            raise refuse(f"has no {name!r}; {suggest_name(name, [*wanted, *simulator.default_action], 'it has')}")
    if missing := [name for name in wanted if name not in fields]:
        raise refuse(f"also needs {', '.join(missing)}")
    for name, own in channels.items():
        spec, given = specs[name], fields[own[0]]
        if len(own) == spec.width == 1 and isinstance(given, Number):
            allowed = _as_number(spec)
            if allowed and not allowed.covers(given) and np.isfinite(given.high - given.low):
                raise refuse(f"{name!r} takes {allowed}, not {given}")
    return channels


def _as_number(spec: NumericSpec | FiniteSetSpec) -> Number | None:
    if isinstance(spec, NumericSpec):
        return Number(float(spec.least[0]), float(spec.most[0]))
    return Number.of(*spec.numbers.tolist()) if spec.numbers is not None and spec.numbers.ndim == 1 else None
