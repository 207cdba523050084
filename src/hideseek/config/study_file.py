"""From study files and overrides to a checked study."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from hideseek.config.base import BaseConfig, Name, validate
from hideseek.config.files import get_results_directory
from hideseek.config.gpu_settings import choose_gpu_settings
from hideseek.config.run_relations import require_continuable, require_fair_arms, require_runs
from hideseek.config.study import Run, SharedSettings, Study, TaskRun
from hideseek.config.task import INKLING_STEPS, TASK_DEFAULTS, TaskSettings
from hideseek.config.yaml_file import read_yaml
from hideseek.core.errors import InputError

# `game: full` is short for `game: {name: full}`.
SHORTHAND = {"game": "name", "policy": "preset", "task": "simulator"}
RUN_KEYS = {*Run.model_fields, *TaskRun.model_fields}


class _GpuRunSection(BaseConfig):
    steps: Any = None
    ppo: Any = None


class _GpuSection(_GpuRunSection):
    """Overrides for a study that starts training on a GPU. They cannot change the game or the networks."""

    threads: Any = None
    runs: dict[Name, _GpuRunSection] | None = None


class _StudyFile(SharedSettings):
    """The file's top level: shared settings, and the defaults of its runs."""

    seeds: Any = None
    steps: Any = None
    game: Any = None
    task: Any = None
    intrinsic: Any = None
    policy: Any = None
    ppo: Any = None
    runs: dict[Name, Any] | None = None
    gpu: _GpuSection | None = None

    @model_validator(mode="after")
    def _distinct_folders(self) -> Self:
        if len({name.casefold() for name in self.runs or ()}) < len(self.runs or ()):
            raise ValueError("runs: two names differ only in case, and would share a folder on some systems")
        return self


def load_study(files: Iterable[Path], overrides: dict[str, Any] | None = None, is_main_process: bool = True) -> Study:
    """Merge study files in order, then their `gpu` section if it applies, then the overrides.

    The name defaults to that of the last file.
    """
    paths = list(files)
    given: dict[str, Any] = {}
    for path in paths:
        given = merge(given, read_yaml(path))
    given = {"name": re.sub(r"\s+", "-", paths[-1].stem)} | given
    try:
        overrides = overrides or {}
        study = resolve_study(merge(given, overrides))
        _require_effect(overrides, given.get("runs"))
        if gpu_section := merge(given, overrides).get("gpu"):
            require_runs("gpu.runs", gpu_section.get("runs") or (), study.runs)
            gpu_config = merge(given, gpu_section)
            is_applied = choose_gpu_settings(get_results_directory(study.name), study.device, is_main_process)
            if is_applied:
                study = _resolve_gpu_study(merge(gpu_config, overrides))
                _require_effect(overrides, gpu_config.get("runs"))
            else:
                _validate_unused_gpu_study(gpu_config, overrides)
            study = study.model_copy(update={"uses_gpu_settings": is_applied})
        return study
    except InputError as error:
        problems = "".join(f"\n  {line}" for line in str(error).splitlines())
        raise InputError(f"the study in {', '.join(map(str, paths))} cannot run:{problems}") from None


def load_gpu_study(path: Path) -> Study:
    """Return the study in `path` with its `gpu` section applied, whatever this machine and the results are."""
    raw_config: dict[str, Any] = {"name": path.stem} | read_yaml(path)
    return resolve_study(merge(raw_config, raw_config.get("gpu") or {}))


def _validate_unused_gpu_study(gpu_config: dict[str, Any], overrides: dict[str, Any]) -> None:
    """A fault in the section is reported on every machine. Overrides that suit only the CPU's settings are none."""
    try:
        resolve_study(merge(gpu_config, overrides))
    except InputError:
        _resolve_gpu_study(gpu_config)


def _resolve_gpu_study(raw_config: dict[str, Any]) -> Study:
    try:
        return resolve_study(raw_config)
    except InputError as error:
        raise InputError("\n".join(f"with the gpu section, {line}" for line in str(error).splitlines())) from None


def _require_effect(overrides: dict[str, Any], runs: Any) -> None:
    for key in _dotted({key: value for key, value in overrides.items() if key in RUN_KEYS}):
        if runs and all(key in _dotted(own or {}) for own in runs.values()):
            raise InputError(f"{key}: every run sets its own, so override runs.{next(iter(runs))}.{key} and the like")


def _dotted(given: dict[str, Any]) -> list[str]:
    sections = {key: _section(key, value) for key, value in given.items()}
    return [
        key + rest
        for key, value in sections.items()
        for rest in ([f".{inner}" for inner in _dotted(value)] if isinstance(value, dict) else [""])
    ]


def resolve_study(given: dict[str, Any]) -> Study:
    top = validate(_StudyFile, given)
    defaults = {key: value for key, value in given.items() if key in RUN_KEYS}
    runs = {}
    for name, own in (top.runs or {}).items():
        try:
            runs[name] = _resolve_run(defaults, own, ("runs", name))
        except InputError as error:  # a fault among the defaults is named where it is written
            raise InputError("\n".join(_placed(line, name, own) for line in str(error).splitlines())) from None
    if top.stored_tables:
        if runs or defaults or top.transfer or not top.figures:
            raise InputError("stored_tables redraws finished results, so it takes `figures`, and no runs or transfer")
    else:
        if not runs:
            run = _resolve_run({}, defaults, ())
            runs = {run.game.name if isinstance(run, Run) else "task": run}
        for figure, shown in (top.figures or {}).items():
            require_runs(f"figures.{figure}", shown, runs)
    require_continuable(runs)
    if top.transfer:
        require_fair_arms(top.transfer, runs)
    return Study(runs=runs, **{key: getattr(top, key) for key in SharedSettings.model_fields})


def _resolve_run(defaults: dict[str, Any], own: Any, where: tuple[str, ...]) -> Run | TaskRun:
    if not isinstance(own, dict | None):
        return validate(Run, own, where)
    own = own or {}
    # A run's own game or task displaces the other kind among the defaults.
    displaced = {other for kind, other in (("game", "task"), ("task", "game")) if kind in own}
    given = merge({key: value for key, value in defaults.items() if key not in displaced}, own)
    if "task" not in given:
        if given.get("intrinsic"):  # explorers are one team, whose policy plays both sides when it is judged
            given = merge(given, {"policy": {"shared_weights": True}})
        return validate(Run, given, where)
    if "game" in given:
        raise InputError(f"{'.'.join(where) or 'the study'}: give a game or a task, not both")
    task = validate(TaskSettings, given["task"], (*where, "task"))
    base = TASK_DEFAULTS | ({"steps": INKLING_STEPS} if task.inkling else {})
    policy = _section("policy", given.get("policy"))
    if isinstance(policy, dict) and policy.get("preset") == "paper":
        base["policy"] = {}
    return validate(TaskRun, merge(base, given), where)


def _placed(problem: str, name: str, own: Any) -> str:
    key = problem.removeprefix(f"runs.{name}.").partition(":")[0].split(".")
    for part in key:
        if isinstance(own, dict | None) and part not in (own or {}):
            return problem.removeprefix(f"runs.{name}.")
        own = own[part] if isinstance(own, dict) else own
    return problem


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        old, new = (_section(key, each) for each in (base.get(key), value))
        if isinstance(old, dict) and isinstance(new, dict | None):
            new = merge(old, new or {})
        merged[key] = new
    return merged


def _section(key: str, value: Any) -> Any:
    return {SHORTHAND[key]: value} if key in SHORTHAND and isinstance(value, str) else value
