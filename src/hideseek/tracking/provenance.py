"""Which code made a result."""

import json
import platform
import shutil
import subprocess
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

PACKAGES = (
    *("hideseek", "mujoco", "mujoco-warp", "numba", "numpy", "pandas", "scipy", "seaborn"),
    *("snakemake", "torch", "wandb", "warp-lang"),
)
HOST_ENGINE = "host"  # the engine of a user's task
SOURCE = Path(__file__).parents[1]


def provenance() -> dict[str, Any]:
    """Return the commit, and the versions of those PACKAGES that are installed."""
    packages = {name: package.version for name in PACKAGES for package in islice(metadata.distributions(name=name), 1)}
    return _commit() | {"packages": packages | {"python": platform.python_version()}}


def _commit() -> dict[str, Any]:
    # An installed copy may sit inside the user's own repository, whose commit says nothing about it.
    if _git("ls-files", "__init__.py"):
        changes = _git("status", "--porcelain", "--untracked-files=no")
        return {"git_commit": _git("rev-parse", "HEAD"), "git_dirty": bool(changes)}
    origin = json.loads(metadata.distribution("hideseek").read_text("direct_url.json") or "{}")
    return {"git_commit": origin.get("vcs_info", {}).get("commit_id"), "git_dirty": False}


def _git(*arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    return subprocess.run(["git", *arguments], cwd=SOURCE, capture_output=True, text=True).stdout.strip()


def get_engines(record: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """Return the engines that trained a run, in order. Records from before the GPU engine name none."""
    return record.get("engines", [HOST_ENGINE if "task" in settings else "mujoco"])
