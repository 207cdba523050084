"""The names of a study's tables, and where the files that ship with the project lie."""

from pathlib import Path

PHASE_TABLES = ("behaviours", "segments", "phases", "evidence", "cross_play", "ratings")
TASK_TABLES = ("scores", "changes")
TRANSFER_TABLES = ("transfer_curves", "transfer_scores")
TABLES = ("training", "runs", "gains", *PHASE_TABLES, *TASK_TABLES, *TRANSFER_TABLES)
REFERENCE_RUN = REFERENCE_GAME = "quadrant"


def workflow_root() -> Path:
    """The folder with the Snakefile: package data in a wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "pipeline" if (package / "pipeline").is_dir() else package.parents[1]


def reference_folder() -> Path:
    return workflow_root() / "analysis" / "reference"


def get_results_directory(study_name: str) -> Path:
    """Return the directory of a study's results, relative to the working directory."""
    return Path("results", study_name)
