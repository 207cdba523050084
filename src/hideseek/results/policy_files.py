"""Files that hold only the policies of a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hideseek.config.base import validate
from hideseek.config.game import Game
from hideseek.config.jobs import Training, TrainJob
from hideseek.config.learning import ModelConfig
from hideseek.core import versions
from hideseek.core.errors import InputError
from hideseek.core.serialization import load_arrays, load_json, save_arrays
from hideseek.core.specs import EnvSpec
from hideseek.rl.models.networks import TeamPolicies, export_weights, load_weights

POLICY_FILES = {"untrained": "untrained.safetensors", "trained": "policy.safetensors"}


def get_policy_directory(run_directory: Path) -> Path:
    """Return the directory of the policies that a finished run kept along the way."""
    return run_directory / "history" / load_json(run_directory / "run.json", "results")["history"] / "policies"


def read_final_steps(run_directory: Path) -> int:
    """How far a finished run trained."""
    return int(load_json(run_directory / "run.json", "results")["policies"][-1])


def save_policy(path: Path, teams: TeamPolicies, job: Training, env_steps: int) -> None:
    """Write the teams' weights with the settings of `job`."""
    # The budget is left out: the same weights are the same file, however long the run went on.
    settings = job.model_dump(mode="json", exclude={"steps"})
    metadata: dict[str, Any] = {"settings": settings, "env_steps": env_steps}
    if "game" not in settings:
        metadata["observes"] = _list_observed_features(teams)
    save_arrays(path, "policy", export_weights(teams), metadata)


def _list_observed_features(teams: TeamPolicies) -> list[str]:
    return list(teams.get_policy(next(iter(teams))).observation_spec.vector)


class SavedPolicy(NamedTuple):
    """A game's policy file, loaded."""

    teams: TeamPolicies
    game: Game
    env_steps: int
    explored: Game | None  # the worlds that it trained in, if by an intrinsic reward


def load_policy(path: Path, build_game_spec: Callable[[Game], EnvSpec]) -> SavedPolicy:
    """Load a game's policy file. `build_game_spec` supplies the spec of the game that it names."""
    weights, metadata = load_arrays(path, "policy")
    if "game" not in metadata["settings"]:
        raise InputError(f"{path} was trained on a task, not on hide-and-seek; open it with hideseek.load_agent")
    job = validate(TrainJob, metadata["settings"] | {"steps": 1}, (str(path),))
    if job.observations_version != versions.OBSERVATIONS:
        raise InputError(
            f"{path} was trained on observations of version {job.observations_version}; "
            f"this release makes version {versions.OBSERVATIONS}"
        )
    teams = TeamPolicies(build_game_spec(job.game), job.policy)
    load_weights(teams, weights)
    return SavedPolicy(teams, job.game, metadata["env_steps"], job.played if job.intrinsic else None)


def load_teams(path: Path, spec: EnvSpec) -> TeamPolicies:
    """A task's policy. The caller brings the task, so opening the file runs none of the code that it names."""
    weights, metadata = load_arrays(path, "policy")
    teams = TeamPolicies(spec, validate(ModelConfig, metadata["settings"]["policy"], (str(path),)))
    shapes = [{name: values.shape for name, values in arrays.items()} for arrays in (weights, export_weights(teams))]
    if shapes[0] != shapes[1] or metadata.get("observes") != _list_observed_features(teams):
        raise InputError(f"{path} was trained on a task with other agents, observations or actions")
    load_weights(teams, weights)
    return teams
