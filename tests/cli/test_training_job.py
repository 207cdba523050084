"""Stopping, continuing and changing a training job."""

import errno
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock

from hideseek.cli.stages import history, train
from hideseek.cli.stages.runners import make_game_runner
from hideseek.cli.stages.tables import gather_tables
from hideseek.config.game import Game
from hideseek.config.jobs import BankJob, JobContext, TrainJob
from hideseek.core.errors import InputError
from hideseek.core.serialization import load_arrays, load_json
from hideseek.layouts.banks import Bank
from hideseek.results.checkpoints import get_step_path, list_saved_steps
from hideseek.rl.runner import Runner
from hideseek.sim.backends import Engine
from hideseek.tracking.tables import read_table

GAME = Game(episode_steps=12, preparation_steps=4)
PPO = {"worlds": 8, "rollout_steps": 8, "minibatches": 2}  # 64 steps an update


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "CHECKPOINT_EVERY_S", 0)
    Bank.generate(BankJob(arena=GAME.arena, split="train", size=32, seed=0)).save(tmp_path / "bank")
    context = JobContext(study="s", folder=str(tmp_path), label="job", threads=1, tracking={"mode": "disabled"})

    def run(folder, updates, after=None, game=GAME, **ppo):
        """Returns what must not depend on interruptions: the policy file, and the metrics without times."""
        job = TrainJob(game=game, seed=0, steps=64 * updates, policy={}, ppo=PPO | ppo)
        train.train_run(context, job, tmp_path / "bank", tmp_path / folder, after and tmp_path / after)
        metrics = read_table(tmp_path / folder / "metrics.csv").filter(regex="^(?!time/)")
        return (tmp_path / folder / "policy.safetensors").read_bytes(), metrics.to_csv()

    return run


@pytest.fixture
def updates(monkeypatch):
    """The number of every update made, and a list of those at which to fail once."""
    made, failing, run_iteration = [], [], Runner.run_iteration

    def counted(self):
        if self.updates in failing:
            failing.remove(self.updates)
            raise KeyboardInterrupt
        made.append(self.updates)
        return run_iteration(self)

    monkeypatch.setattr(Runner, "run_iteration", counted)
    return made, failing


def test_an_interrupted_run_ends_as_an_unbroken_one(run, updates):
    made, failing = updates
    failing.append(3)
    with pytest.raises(KeyboardInterrupt):
        run("broken", 5)
    resumed = run("broken", 5)
    assert made == [0, 1, 2, 3, 4]
    assert resumed == run("unbroken", 5)


def test_a_budget_carries_on_from_the_furthest_run_that_is_not_past_it(run, updates):
    made, _ = updates
    results = {}
    for budget, trained in [(2, [0, 1]), (6, [2, 3, 4, 5]), (2, []), (3, [2]), (4, [3]), (6, [])]:
        made.clear()
        result = run("a", budget)
        assert made == trained and results.setdefault(budget, result) == result
    assert results[4] == run("b", 4)


def test_another_setting_starts_afresh_and_keeps_the_earlier_run(run, updates):
    made, _ = updates
    first = run("a", 2)
    assert run("a", 2, entropy=0.5) == run("b", 2, entropy=0.5) != first
    made.clear()
    assert run("a", 2) == first and made == []


def test_two_trainers_never_share_a_folder(run, tmp_path):
    with FileLock(tmp_path / "a" / ".lock"), pytest.raises(InputError, match="another process is training"):
        run("a", 1)


def test_policies_are_kept_along_the_way(run, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "POLICY_EVERY_STEPS", 100)
    run("a", 6)
    assert list_saved_steps(next(tmp_path.glob("a/history/*/policies"))) == [0, 128, 256, 320, 384]


def test_a_run_continues_another_under_other_rules(run, updates, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "POLICY_EVERY_STEPS", 100)
    made, failing = updates
    lockable = GAME.model_copy(update={"lockable_ramps": True})
    _, first = run("first", 3)
    made.clear()
    failing.append(4)
    with pytest.raises(KeyboardInterrupt):
        run("broken", 6, "first", lockable)
    resumed = run("broken", 6, "first", lockable)
    assert made == [3, 4, 5] and resumed[1].startswith(first)
    assert resumed == run("unbroken", 6, "first", lockable)
    assert list_saved_steps(next(tmp_path.glob("broken/history/*/policies"))) == [0, 128, 256, 320, 384]


def test_a_continued_run_starts_from_the_last_weights_and_again_when_they_change(run, updates, tmp_path):
    def weights(folder):
        return np.concatenate(
            [each.ravel() for each in load_arrays(tmp_path / folder / "policy.safetensors", "policy")[0].values()]
        )

    made, _ = updates
    for budget in (2, 3):
        run("first", budget)
        made.clear()
        run("second", 4, "first", muon_rate=1e-12, adam_rate=1e-12)
        assert made == list(range(budget, 4))
        np.testing.assert_allclose(weights("second"), weights("first"), atol=1e-7)
    max(tmp_path.glob("first/history/*/budget-192/step-*")).unlink()
    with pytest.raises(InputError, match="lost its last checkpoint"):
        run("third", 4, "first")


def test_a_full_disk_costs_only_the_steps_since_the_last_checkpoint(run, updates, monkeypatch):
    made, _ = updates

    def fill_up(path, data):
        if len(made) == 3:
            write(path, data[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    write = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        run("full", 4)
    monkeypatch.setattr(Path, "write_bytes", write)
    assert run("full", 4) == run("unbroken", 4) and made[:5] == [0, 1, 2, 2, 3]


def test_a_damaged_checkpoint_and_one_that_would_run_code_are_passed_over(run, updates, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    made, _ = updates
    run("a", 3)
    newest = max(tmp_path.glob("a/history/*/budget-*/step-*"))
    newest.write_bytes(newest.read_bytes()[:-1000])
    get_step_path(newest.parent, 64 * 4).write_bytes(pickle.dumps(Trap()))
    assert run("a", 5) == run("unbroken", 5) and made[:6] == [0, 1, 2, 2, 3, 4]
    assert not (tmp_path / "ran").exists()


def test_a_nan_loss_stops_the_job_and_keeps_the_last_good_checkpoint(run, tmp_path, monkeypatch):
    def poisoned(self):
        if self.updates == 2:
            self.ppo.critic.trunk.bias.data[0] = float("nan")
        return run_iteration(self)

    run_iteration = Runner.run_iteration
    monkeypatch.setattr(Runner, "run_iteration", poisoned)
    with pytest.raises(InputError, match="diverged"):
        run("a", 4)
    assert list_saved_steps(next(tmp_path.glob("a/history/*/budget-*"))) == [64, 128]
    assert not (tmp_path / "a" / "policy.safetensors").exists()
    monkeypatch.setattr(Runner, "run_iteration", run_iteration)
    assert run("a", 4) == run("unbroken", 4)


def test_the_record_names_every_commit_that_trained_a_run(run, tmp_path, monkeypatch):
    for budget, commit in enumerate("aabc", 1):
        monkeypatch.setattr(history, "provenance", lambda commit=commit: {"git_commit": commit})
        run("a", budget)
    record = load_json(tmp_path / "a" / "run.json", "results")
    assert (record["git_commit"], record["earlier_commits"]) == ("c", ["a", "b"])


def test_the_record_and_the_run_table_name_every_engine_that_trained_a_run(run, tmp_path, monkeypatch):
    run("a/seed-0", 1)
    monkeypatch.setattr(train, "announce_engine", lambda *_: Engine("mujoco_warp"))
    monkeypatch.setattr(
        train, "make_game_runner", lambda job, layouts, workers, *_: make_game_runner(job, layouts, workers)
    )
    run("a/seed-0", 2)
    context = JobContext(study="s", folder=str(tmp_path), label="tables", threads=1, tracking={"mode": "disabled"})
    gather_tables(context, [tmp_path / "a/seed-0" / name for name in ("run.json", "metrics.csv")])
    assert read_table(tmp_path / "tables/runs.csv")["engine"].tolist() == ["mujoco mujoco_warp"]


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), RuntimeError("Failed to allocate 8 bytes")],
)
def test_running_out_of_device_memory_names_ppo_worlds(run, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(Runner, "run_iteration", fail)
    with pytest.raises(InputError, match=r"out of memory with ppo\.worlds = 8 "):
        run("a", 1)
