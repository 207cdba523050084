"""The process that turns a job's messages into a W&B run: online if the user has logged in, otherwise offline."""

import json
import os
import re
import sys
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal
from urllib.parse import quote

import wandb

from hideseek.tracking.login import logged_in
from hideseek.tracking.logs import Note, writing

STEP_METRIC = "env_steps"
SERVICE_WAIT_S = 240.0  # W&B's own 30 is too short when many jobs start from one shared disk
ORPHAN_PATIENCE_S = 10.0
LONGEST_ARTIFACT_NAME = 128

Mode = Literal["online", "offline", "disabled"]


class Mirror:
    """A method for each kind of message."""

    def __init__(self, mode: Mode, folder: str, job: str, timeout_s: float, **about: Any) -> None:
        self._folder, self._online = Path(folder), mode == "online"
        settings = wandb.Settings(
            silent=True,
            console="off",
            disable_git=True,  # it would record whichever repository the user stands in
            init_timeout=timeout_s if self._online else SERVICE_WAIT_S,
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._run = wandb.init(dir=folder, mode=mode, settings=settings, **about)
        self._log = Path(self._run.dir).parent
        self._writing, self._note = writing(self._log).acquire(), Note(job, time.time(), finished=False)
        self._note.save(self._log)
        self._run.define_metric("*", step_metric=STEP_METRIC, step_sync=False)  # or a table would repeat the last step
        # Tables become artifacts through this method too.
        self._log_artifact, vars(self._run)["log_artifact"] = self._run.log_artifact, self._log_movable
        self._uploads: list[wandb.Artifact] = []
        if self._online:
            print(f"{about['name']}: logging to {self._run.url}", file=sys.stderr)
            for path, sha256 in about["config"]["inputs"].items():
                if path.endswith(".safetensors"):
                    self._run.use_artifact(self._artifact(path, sha256, "immutable"))

    def row(self, row: dict[str, float]) -> None:
        self._run.log(row)

    def summary(self, values: dict[str, Any]) -> None:
        self._run.summary.update(values)

    def table(self, name: str, columns: list[Any], data: list[Any]) -> None:
        self._run.log({name: wandb.Table(columns, data)})

    def image(self, name: str, path: str) -> None:
        self._run.log({name: wandb.Image(path)})

    def page(self, name: str, page: str) -> None:
        self._run.log({name: wandb.Html(page, inject=False, data_is_not_path=True)})

    def artifact(self, path: str, sha256: str) -> None:
        self._log_movable(self._artifact(path, sha256, "mutable"))

    def finish(self) -> None:
        for artifact in self._uploads if self._online else ():
            artifact.wait()  # raises if it was refused
        self._run.finish()
        # After one refusal W&B sends no more rows, finishes as if all were well, and says so only in this log.
        if "filestream: fatal error" in Path(self._run.settings.log_internal).read_text(errors="replace"):
            raise wandb.Error("the server refused some rows")
        self._note._replace(finished=True).save(self._log)

    def abandon(self) -> None:
        self._run.finish(exit_code=1)

    def _artifact(self, path: str, sha256: str, policy: Literal["mutable", "immutable"]) -> wandb.Artifact:
        own = Path(os.path.relpath(path, self._folder.parent)).with_suffix("")
        name = re.sub(r"[^\w.-]", "_", quote("-".join(own.parts)))[-LONGEST_ARTIFACT_NAME:]
        kind = "bank" if own.parts[1] == "worlds" else "policy"
        artifact = wandb.Artifact(name, kind, metadata={"sha256": sha256})
        artifact.add_file(path, policy=policy, skip_cache=True)
        return artifact

    def _log_movable(self, artifact: wandb.Artifact) -> None:
        """W&B logs files by absolute path, and would then not find them on the machine that syncs."""
        for entry in artifact.manifest.entries.values():
            if entry.local_path and Path(entry.local_path).is_relative_to(self._folder.resolve()):
                entry.local_path = str(self._folder / Path(entry.local_path).relative_to(self._folder.resolve()))
        self._uploads.append(self._log_artifact(artifact))


def keep_files_in(folder: Path) -> None:
    """By default W&B stages and caches in the home folder, which clusters keep small."""
    for name, path in (("WANDB_DATA_DIR", "wandb"), ("WANDB_CACHE_DIR", "wandb/cache")):
        os.environ.setdefault(name, str((folder / path).resolve()))


def choose_mode(asked: str) -> Mode:
    mode = wandb.setup(wandb.Settings(x_service_wait=SERVICE_WAIT_S)).settings.mode
    if mode == "disabled":
        return mode
    return "online" if asked == "auto" and mode not in ("offline", "dryrun") and logged_in() else "offline"


def _read(messages: SimpleQueue[Any]) -> None:
    """Never keeps the job waiting, and does not outstay one that has died."""
    kind = None
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):
            kind, arguments = json.loads(line)
            messages.put((kind, arguments))
    if kind != "finish":
        messages.put(("abandon", {}))
        time.sleep(ORPHAN_PATIENCE_S)
        os._exit(1)


def main(asked: str) -> None:
    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read, args=(messages,), daemon=True).start()
    kind, start = messages.get()
    if kind != "start":
        return
    keep_files_in(Path(start["folder"]))
    mode = choose_mode(asked)
    mirror = Mirror(mode, **start) if mode != "disabled" else None
    while kind not in ("finish", "abandon"):
        kind, arguments = messages.get()
        if mirror:
            getattr(mirror, kind)(**arguments)
    wandb.teardown()


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:
        print(f"W&B: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # W&B's exit handler would wait for the server
    os._exit(0)  # Python's own exit would wait for the reading thread
