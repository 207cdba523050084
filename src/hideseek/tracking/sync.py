"""Uploading a study's offline runs."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

from filelock import FileLock, Timeout

from hideseek.config.jobs import JobContext
from hideseek.core.errors import InputError
from hideseek.tracking.login import HOW_TO_LOG_IN, logged_in
from hideseek.tracking.logs import Note, writing
from hideseek.tracking.mirror import keep_files_in

EMPTY_LOG_BYTES = 7  # a header and no record
TIMEOUT_S = 600.0  # for one run. `wandb sync` retries without end, for instance on a run that was deleted


def sync_study(context: JobContext) -> None:
    folder = Path(context.folder, "wandb")
    keep_files_in(Path(context.folder))
    with FileLock(folder / "sync.lock"):
        notes = {path.parent: Note.load(path.parent) for path in sorted(folder.glob("*run-*/*.wandb"))}
        logs = {log: _reason_to_skip(log, notes) for log in sorted(folder.glob("offline-run-*/*.wandb"))}
        for reason, count in Counter(reason for reason in logs.values() if reason).items():
            print(f"Skipping {count} run(s): {reason}.", flush=True)
        pending = [log for log, reason in logs.items() if not reason]
        if pending and not logged_in():
            raise InputError(f"{len(pending)} run(s) were not uploaded, as you are not logged in. {HOW_TO_LOG_IN}")
        # One by one, because a bad log ends a whole batch, and with a status of 0.
        failed = []
        for log in pending:
            try:
                if problem := _upload(log):
                    failed.append(f"{log.parent}: {problem}")
            except subprocess.TimeoutExpired:
                failed.append(f"{log.parent}: no answer in {TIMEOUT_S:.0f} seconds, so the rest were not tried")
                break
    if missing := sum(not _marker(log).exists() for log in pending):
        raise InputError(f"{missing} of {len(pending)} run(s) were not uploaded:\n  " + "\n  ".join(failed))
    print(f"Uploaded {len(pending)} run(s).")


def _reason_to_skip(log: Path, notes: dict[Path, Note | None]) -> str | None:
    if _marker(log).exists():
        return "already uploaded"
    try:
        with writing(log.parent):
            note = Note.load(log.parent)
    except Timeout:
        return "still being written"
    if log.stat().st_size <= EMPTY_LOG_BYTES:
        return "empty"
    finished = [each for each in notes.values() if each and each.finished]
    if note and any(each.job == note.job and each.started > note.started for each in finished):
        return "a later run of the same job holds every row"
    return None


def _upload(log: Path) -> str | None:
    """What went wrong, if anything."""
    command = [sys.executable, "-P", "-m", "wandb", "sync", str(log)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_S)
    errors = [line for line in done.stderr.splitlines() if "ERROR" in line]
    if errors:  # W&B marks a run as synced even if parts of it were refused
        _marker(log).unlink(missing_ok=True)
    return None if _marker(log).exists() else (errors or done.stderr.splitlines() or ["no reason was given"])[-1]


def _marker(log: Path) -> Path:
    return log.with_suffix(".wandb.synced")
