"""Hide-and-seek self-play on MuJoCo, and tasks of your own. Each name loads its libraries when first used."""

import importlib
from typing import Any

_HOMES = {
    "api": "make parallel_env gymnasium_env vector_env load_agent",
    "authoring.specs": "NumericSpec FiniteSetSpec",
    "authoring.function_env": "FunctionEnv MultiAgentFunctionEnv",
    "authoring.batched_env": "BatchedFunctionEnv",
    "authoring.task": "Task mujoco_world",
    "authoring.lessons": "Lesson",
    "authoring.goals": "avoid reach drive minimize maximize",
    "authoring.regions": "Range RangeAbove RangeBelow Box Sphere",
    "core.errors": "InputError",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'hideseek' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hideseek.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
