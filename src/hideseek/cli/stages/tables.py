"""Joins every job's tables into the study's, with a column for each part of the path that they came from."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from hideseek.config.files import TABLES, TRANSFER_TABLES
from hideseek.config.jobs import JobContext
from hideseek.config.study import SETTINGS
from hideseek.core.serialization import load_json
from hideseek.tracking.provenance import get_engines
from hideseek.tracking.tables import read_table, write_table
from hideseek.tracking.wandb_run import tracked

WHOLE_NUMBERS = {"onset_steps": "Int64", "pretrained_steps": "Int64"}


def gather_tables(context: JobContext, files: list[Path]) -> None:
    """`files` are runs' records and tables, transfer tests' tables, or tables that were joined before."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    metrics = {path.parent: read_table(path) for path in files if path.name == "metrics.csv"}
    for path in files:
        name = {"run": "runs", "metrics": "training"}.get(path.stem, path.stem)
        if path.name == "run.json":
            table = _run_row(load_json(path, "results"), metrics[path.parent])
        else:
            table = metrics[path.parent] if path.name == "metrics.csv" else read_table(path)
        if "run" not in table:
            for at, (column, value) in enumerate(_origin(path).items()):
                table.insert(at, column, value)
        if len(table):
            parts[name].append(table.astype({key: kind for key, kind in WHOLE_NUMBERS.items() if key in table}))
    tables = {
        name: pd.concat(each or [pd.DataFrame(columns=["run", "seed"])], ignore_index=True)
        for name, each in parts.items()
    }
    for name, table in tables.items():
        if name in TRANSFER_TABLES and "phase" not in table:
            table["phase"] = None
        write_table(Path(context.folder, "tables", f"{name}.csv"), table)
    with tracked(
        context, "tables", covered_runs(context), [path for path in files if path.name == "run.json"]
    ) as tracker:
        for name in ("runs", "gains", "phases", "evidence", "cross_play", "scores", "transfer_scores"):
            if len(tables[name]):
                tracker.log_table(f"study/{name}", tables[name])


def _origin(path: Path) -> dict[str, Any]:
    folder = next(parent for parent in path.parents if parent.name.startswith("seed-"))
    origin = {"run": folder.parent.name, "seed": int(folder.name.removeprefix("seed-"))}
    return origin | ({"test": folder.parents[1].name} if path.stem in TRANSFER_TABLES else {})


def _run_row(record: dict[str, Any], metrics: pd.DataFrame) -> pd.DataFrame:
    totals = metrics[["env_steps", "time/seconds", "unstable_episodes"]].rename(columns={"time/seconds": "seconds"})
    facts = {key: record[key] for key in ("git_commit", "git_dirty")}
    facts["earlier_commits"] = " ".join(record.get("earlier_commits", ())) or None
    facts["engine"] = " ".join(get_engines(record, record["settings"]))
    facts |= {key: record["settings"][key] for key in SETTINGS if key in record["settings"]}
    return totals.tail(1).reset_index(drop=True).join(pd.json_normalize(facts))


def covered_runs(context: JobContext) -> dict[str, Any]:
    """The settings and seeds of the runs that a summary covers."""
    runs = read_table(Path(context.folder, "tables", "runs.csv"))
    return {
        "runs": {
            name: json.loads(rows.filter(regex=r"\.").iloc[0].dropna().to_json()) | {"seeds": rows["seed"].tolist()}
            for name, rows in runs.groupby("run")
        }
    }
