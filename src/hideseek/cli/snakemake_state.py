"""What the Snakefile does before any job: check the study, and see to what an earlier Snakemake left behind."""

import fcntl
import os
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from hideseek.config.overrides import from_snakemake
from hideseek.config.plan import Plan
from hideseek.core.errors import InputError
from hideseek.core.serialization import load_json, save_json, write_text

STATE = Path(".snakemake")
RECORDS_ID = STATE / "hideseek" / "id"
FORCING = {"--forceall", "-F"}
MAKING_NO_RESULTS = {"sync", "dashboard"}
STARTED = time.time()


def open_plan(workflow: Any) -> Plan:
    """Stop with a message if the study is wrong."""
    try:
        plan = Plan.of(
            *from_snakemake(workflow.configfiles, workflow.config_settings.config, sys.argv), workflow.is_main_process
        )
        if workflow.is_main_process:
            _clear_dead_locks(plan)
            _require_records(plan)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    return plan


def _clear_dead_locks(plan: Plan) -> None:
    """Every Snakemake of a study holds a shared lock, which the system drops when it dies."""
    RECORDS_ID.parent.mkdir(parents=True, exist_ok=True)
    alive = os.open(RECORDS_ID.with_name(f"{plan.study.name}.alive"), os.O_RDWR | os.O_CREAT)
    with suppress(BlockingIOError):
        fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for lock in STATE.glob("locks/*.lock"):
            if f"{plan.folder}/".encode() in lock.read_bytes():
                lock.unlink()
    fcntl.flock(alive, fcntl.LOCK_SH)


def _require_records(plan: Plan) -> None:
    """Without its records of how the results were made, Snakemake takes them to be up to date."""
    if _has_records(plan) or (FORCING | MAKING_NO_RESULTS) & set(sys.argv):
        return
    if load_json(_stamp(plan), "results")["study"] != plan.fingerprint():
        raise InputError(
            f"the study has changed since {plan.folder} was made, and the .snakemake folder that could tell which "
            "results are stale is gone. Run all of it once with --forceall; training carries on from its checkpoints"
        )


def announce_gpu_settings(plan: Plan) -> None:
    """Record and print whether the study's `gpu` section applies."""
    plan.save_gpu_settings_choice()
    if description := plan.describe_gpu_settings():
        print(description, file=sys.stderr)


def stamp_results(plan: Plan) -> None:
    if _has_records(plan) and not MAKING_NO_RESULTS & set(sys.argv):
        _write_stamp(plan)


def adopt_results(plan: Plan) -> None:
    """Once every job has been forced, Snakemake has records again."""
    report = Path(plan.folder, "report.html")
    if FORCING & set(sys.argv) and report.exists() and report.stat().st_mtime > STARTED:
        _write_stamp(plan)


def _write_stamp(plan: Plan) -> None:
    save_json(_stamp(plan), "results", {"records": _records_id(), "study": plan.fingerprint()})


def _has_records(plan: Plan) -> bool:
    return not _stamp(plan).exists() or load_json(_stamp(plan), "results")["records"] == _records_id()


def _records_id() -> str:
    with FileLock(RECORDS_ID.with_suffix(".lock")):  # the studies in one folder share it, and may start together
        if not RECORDS_ID.exists():
            write_text(RECORDS_ID, uuid.uuid4().hex)
    return RECORDS_ID.read_text()


def _stamp(plan: Plan) -> Path:
    return Path(plan.folder, ".stamp.json")
