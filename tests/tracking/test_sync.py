import shutil
import time

import pytest
from tracked_job import JOB, run_job, start, steps_of
from wandb_tools import MADE_UP_KEY, mock_server, offline_runs

SYNC = "from hideseek.tracking import sync; sync.TIMEOUT_S = float(sys.argv[2]); sync.sync_study(context)"


def sync(server, folder, timeout=60, key=MADE_UP_KEY):
    process = start(SYNC, server, folder, "auto", timeout, WANDB_API_KEY=key)
    return "".join(process.communicate()), process.returncode


@pytest.fixture
def server():
    with mock_server() as server:
        yield server


def test_a_moved_study_is_uploaded_once_with_its_files_and_past_an_empty_log(server, tmp_path):
    (tmp_path / "cluster").mkdir()
    run_job(server, tmp_path / "cluster")
    folder = (tmp_path / "cluster").rename(tmp_path / "my làptop")
    (log,) = folder.glob("results/s/wandb/offline-run-*/*.wandb")
    empty = log.parents[1] / "offline-run-20000101_000000-empty" / "run-empty.wandb"
    empty.parent.mkdir()
    empty.write_bytes(log.read_bytes()[:7])
    shutil.rmtree(folder / "results/s/runs")

    for expected in ("Uploaded 1 run", "Uploaded 0 run"):
        output, status = sync(server, folder)
        assert status == 0 and expected in output and "Skipping 1 run(s): empty" in output, output
    assert [steps_of(rows) for rows in server.finished_runs()] == [[10, 20]]
    assert b"the bytes of policy" in server.uploads and len(server.calls("commitArtifact")) == 2


def test_a_killed_and_resumed_job_arrives_as_one_whole_curve(server, tmp_path):
    with start(JOB, server, tmp_path) as job:
        print(10, file=job.stdin, flush=True)
        job.stdout.readline()
        while not list(tmp_path.glob("results/s/wandb/*/hideseek.json")):
            assert job.poll() is None
            time.sleep(0.05)
        assert "still being written" in sync(server, tmp_path)[0]
        job.kill()
        job.stderr.read()  # ends when W&B's process does
    assert steps_of(offline_runs(tmp_path / "results/s")[0]["history"]) == [10]
    run_job(server, tmp_path)
    output, status = sync(server, tmp_path)
    assert status == 0 and "1 run(s): a later run" in output
    assert [steps_of(rows) for rows in server.finished_runs()] == [[10, 20]]
    assert len({call["name"] for call in server.calls("upsertBucket") if call.get("name")}) == 1


def test_a_run_that_is_not_uploaded_fails_loudly_and_is_tried_again(server, tmp_path):
    run_job(server, tmp_path)
    output, status = sync(server, tmp_path, key="")
    assert status != 0 and "wandb login" in output
    for server.failing, server.status, timeout in (("file_stream", 403, 60), ("", 503, 3)):
        output, status = sync(server, tmp_path, timeout)
        assert status != 0 and "1 of 1 run(s) were not uploaded" in output
    server.status = 200
    assert sync(server, tmp_path)[1] == 0
    assert [steps_of(rows) for rows in server.finished_runs()] == [[10, 20]]
