"""Initialising a policy from weights that were trained on another task."""

from pathlib import Path

from hideseek.core.arrays import Arrays
from hideseek.core.serialization import load_arrays
from hideseek.rl.models.networks import SHARED, Policy, export_weights, load_weights

# As in the paper: the last dense layer, and the layer norm before it.
REINITIALIZED_PREFIXES = ("head.", "memory.norm.")


def load_team_weights(path: Path, team: str) -> Arrays:
    """Return the weights of the policy that plays `team` in the policy file at `path`, without the team's prefix."""
    weights, _ = load_arrays(path, "policy")
    return {name.partition(".")[2]: values for name, values in weights.items() if name.split(".")[0] in (team, SHARED)}


def load_matching_weights(source: Arrays, policy: Policy) -> list[str]:
    """Load the weights whose names `source` and `policy` share, except REINITIALIZED_PREFIXES. Returns their names."""
    weights = export_weights(policy)
    loaded_names = [name for name in weights if name in source and not name.startswith(REINITIALIZED_PREFIXES)]
    load_weights(policy, weights | {name: source[name] for name in loaded_names})
    return loaded_names
