"""Checks of the settings that name other runs."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from hideseek.config.game import LayoutConfig
from hideseek.config.study import Run, TaskRun
from hideseek.config.transfer import SCRATCH, Transfer
from hideseek.core.errors import InputError, suggest_name

# A run that continues another takes over its networks and count of steps, and is judged on the same worlds.
KEPT_WHEN_CONTINUING = (
    *(f"game.{key}" for key in (*LayoutConfig.model_fields, "reward")),
    *(f"ppo.{key}" for key in ("worlds", "rollout_steps", "optimiser")),
    "policy",
)


def require_runs(key: str, names: Iterable[str], runs: dict[str, Any]) -> None:
    for name in names:
        if name not in runs:
            raise InputError(
                f"{key}: there is no run {name!r} that fits; {suggest_name(name, runs, 'the choices are')}"
            )


def require_continuable(runs: dict[str, Run | TaskRun]) -> None:
    above: dict[str, Run] = {}
    for name, run in runs.items():
        if isinstance(run, Run) and run.continues:
            where = f"runs.{name}.continues"
            if run.intrinsic or not above:
                raise InputError(f"{where}: a self-play run can continue one that is listed above it")
            require_runs(where, [run.continues], above)
            earlier = above[run.continues]
            for key in KEPT_WHEN_CONTINUING:
                if attrgetter(key)(run) != attrgetter(key)(earlier):
                    raise InputError(f"{where}: {key} must be the same as in {run.continues}")
            if missing := sorted({*run.seeds} - {*earlier.seeds}):
                raise InputError(f"{where}: {run.continues} has no seed {missing[0]}")
            if run.steps <= earlier.ppo.in_whole_updates(earlier.steps):
                raise InputError(f"{where}: steps counts those of {run.continues} too, so it must be larger than there")
        if isinstance(run, Run) and not run.intrinsic:
            above[name] = run


def require_fair_arms(transfer: Transfer, runs: dict[str, Run | TaskRun]) -> None:
    games = {name: run for name, run in runs.items() if isinstance(run, Run) and name != SCRATCH}
    require_runs("transfer.pretrained", transfer.pretrained, games)
    require_runs("transfer.by_phase", transfer.by_phase, dict.fromkeys(transfer.pretrained))
    arms = [games[name] for name in transfer.pretrained]
    must_agree: dict[str, list[Any]] = {
        "steps": [arm.steps for arm in arms],
        "seeds": [frozenset(arm.seeds) for arm in arms],
        "policy": [arm.policy.model_copy(update={"shared_weights": True}) for arm in arms],
    }
    for key, values in must_agree.items():
        if len(set(values)) > 1:
            raise InputError(f"transfer.pretrained: the runs must have the same {key}, or the arms cannot be compared")
