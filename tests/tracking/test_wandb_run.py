import hashlib
import time

import pytest
from tracked_job import JOB, run_job, start, steps_of
from wandb_tools import MADE_UP_KEY, mock_server, offline_runs

LOGIN = {"WANDB_API_KEY": MADE_UP_KEY}


@pytest.mark.parametrize(
    ("mode", "variables"),
    [
        ("auto", {}),
        ("auto", {"WANDB_MODE": "online"}),
        ("auto", {"WANDB_API_KEY": "too short"}),
        ("auto", LOGIN | {"WANDB_MODE": "offline"}),
        ("offline", LOGIN),
    ],
    ids=["no login", "online but no login", "bad key", "offline by variable", "offline by study"],
)
def test_offline_runs_send_nothing(tmp_path, mode, variables):
    with mock_server() as server:
        run_job(server, tmp_path, mode, **variables)
    assert server.requests == []
    (run,) = offline_runs(tmp_path / "results/s")
    config = run["config"]
    assert (run["run_group"], run["job_type"], config["seed"], config["arm"]) == ("s", "train", 3, "train é")
    assert config["packages"]["mujoco"].startswith("4.2.") and "git_commit" in config
    assert list(config["inputs"].values()) == [hashlib.sha256(b"the bytes of train").hexdigest()]
    assert steps_of(run["history"]) == [10, 20]
    assert [each["type"] for each in run["artifacts"]] == ["run_table", "policy"]
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]


@pytest.mark.parametrize("login", ["variable", "netrc"])
def test_a_login_puts_the_run_online_with_its_lineage(tmp_path, login):
    with mock_server() as server:
        if login == "netrc":
            netrc, host = tmp_path / "home" / ".netrc", server.url.removeprefix("http://")
            netrc.parent.mkdir()
            netrc.write_text(f"machine {host}\n  login user\n  password {MADE_UP_KEY}\n")
            netrc.chmod(0o600)
        run_job(server, tmp_path, **(LOGIN if login == "variable" else {}))
    assert [steps_of(rows) for rows in server.finished_runs()] == [[10, 20]]
    assert b"the bytes of policy" in server.uploads and len(server.calls("useArtifact")) == 1
    assert offline_runs(tmp_path / "results/s") == []


@pytest.mark.parametrize("status", [503, 409], ids=["down", "conflict, as for a deleted run"])
def test_a_server_that_refuses_the_start_leaves_an_offline_run(tmp_path, status):
    with mock_server(status) as server:
        assert "logged offline" in run_job(server, tmp_path, "auto", 4, **LOGIN)
    assert steps_of(offline_runs(tmp_path / "results/s")[-1]["history"]) == [10, 20]


@pytest.mark.parametrize(("status", "path"), [(503, ""), (403, "file_stream")], ids=["down", "refuses only the rows"])
def test_an_outage_midway_holds_nothing_up_and_loses_no_row(tmp_path, status, path):
    with mock_server() as server, start(JOB, server, tmp_path, "auto", 8, **LOGIN) as job:
        while not server.calls("useArtifact"):
            assert job.poll() is None
            time.sleep(0.05)
        server.failing, server.status = path, status
        for step in range(2000):  # more than a pipe holds
            print(step, file=job.stdin, flush=True)
            assert job.stdout.readline() == f"{step}\n"
        job.communicate()
    assert job.returncode == 0 and server.finished_runs() == []
    assert steps_of(offline_runs(tmp_path / "results/s")[-1]["history"]) == list(range(2000))


def test_a_job_survives_a_wandb_that_cannot_start(tmp_path):
    with mock_server() as server:
        errors = run_job(server, tmp_path, WANDB_RESUME="no such choice")
    assert "only in its own files" in errors


@pytest.mark.parametrize(("mode", "variables"), [("disabled", {}), ("auto", {"WANDB_MODE": "disabled"})])
def test_disabled_tracking_writes_nothing(tmp_path, mode, variables):
    with mock_server() as server:
        run_job(server, tmp_path, mode, **LOGIN, **variables)
    assert server.requests == [] and offline_runs(tmp_path / "results/s") == []
