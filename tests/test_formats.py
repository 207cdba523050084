"""Files written by earlier releases. Never regenerate those in formats/1: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from scenes import reckless_actions

from hideseek.cli.stages.runners import make_game_runner
from hideseek.cli.stages.tables import gather_tables
from hideseek.cli.stages.train import train_run
from hideseek.config.game import Game
from hideseek.config.jobs import JobContext, TrainJob
from hideseek.core import versions
from hideseek.core.arrays import strip_prefix
from hideseek.core.serialization import load_arrays, load_json
from hideseek.envs.hide_and_seek.env import HideAndSeek, build_game_spec
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.banks import Bank
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.report.page import render_player
from hideseek.results.policy_files import load_policy
from hideseek.rl.models.networks import export_weights
from hideseek.tracking.tables import read_table

FORMATS = Path(__file__).parent / "formats"
FIRST = FORMATS / "1"


def test_a_bank_opens_and_its_settings_still_give_its_layouts():
    bank = Bank.load(FIRST / "bank.safetensors")
    again = Bank.generate(bank.settings).layouts.to_arrays()
    for name, values in bank.layouts.to_arrays().items():
        assert values == pytest.approx(again[name])


def test_a_checkpoint_holds_its_policy_and_trains_on(workers):
    state, facts = load_arrays(FIRST / "checkpoint.safetensors", "checkpoint")
    job = TrainJob(**{key: value for key, value in facts["settings"].items() if key != "bank"})
    runner = make_game_runner(job, Bank.load(FIRST / "bank.safetensors").layouts, workers)
    assert [row["env_steps"] for row in json.loads(state["metrics"].tobytes())] == [32, 64]
    runner.set_state(strip_prefix("trainer", state))
    policy = load_policy(FIRST / "run" / "policy.safetensors", build_game_spec)
    restored = export_weights(runner.ppo.master_policies)
    assert all(np.array_equal(values, restored[name]) for name, values in export_weights(policy.teams).items())
    assert (policy.env_steps, runner.run_iteration()["env_steps"]) == (64, 96)


def test_a_checkpoint_with_restarts_loads_whole_and_its_job_continues_from_it(workers, tmp_path):
    directory = shutil.copytree(FIRST / "restarts", tmp_path / "run")
    state, metadata = load_arrays(next(directory.glob("history/*/budget-*/step-*")), "checkpoint")
    job = TrainJob(**{key: value for key, value in metadata["settings"].items() if key != "bank"} | {"steps": 320})
    runner, expected = (
        make_game_runner(job, Bank.load(directory / "bank.safetensors").layouts, workers),
        strip_prefix("trainer", state),
    )
    runner.set_state(expected)
    restored = runner.get_state()
    assert restored.keys() == expected.keys() and len(expected["shards/0/restarts/memory"])
    for name, values in expected.items():
        np.testing.assert_allclose(restored[name], values, atol=1e-5, err_msg=name)

    context = JobContext(study="s", folder=str(tmp_path), label="job", threads=1, tracking={"mode": "disabled"})
    train_run(context, job, directory / "bank.safetensors", directory)
    released_seconds = [row["time/seconds"] for row in json.loads(state["metrics"].tobytes())]
    assert read_table(directory / "metrics.csv")["time/seconds"][:-1].tolist() == pytest.approx(released_seconds)
    assert len(list(directory.glob("history/*"))) == 1


def test_results_and_replays_open(tmp_path):
    context = JobContext(study="s", folder=str(tmp_path), label="tables", threads=1, tracking={"mode": "disabled"})
    folder = shutil.copytree(FIRST / "run", tmp_path / "old" / "seed-0")
    gather_tables(context, [folder / "run.json", *folder.glob("*.csv")])
    assert read_table(tmp_path / "tables" / "training.csv")["env_steps"].tolist() == [32, 64]
    assert read_table(tmp_path / "tables" / "runs.csv")["engine"].tolist() == ["mujoco"]
    assert '"title": "untrained"' in render_player(
        "old", load_json(FIRST / "run" / "replays.json", "replays")["replays"]
    )


@pytest.mark.parametrize("physics", ["fast", "exact"])
def test_physics_and_observations_change_only_with_their_versions(physics):
    """If this fails on purpose, raise the version that changed and record the file again."""
    assert (versions.PHYSICS, versions.OBSERVATIONS) == (1, 1)
    recorded = strip_prefix(physics, safetensors.numpy.load_file(FORMATS / "observations.safetensors"))
    game = Game(name="full", physics=physics, preparation_steps=0)
    env = NumpyEnv(HideAndSeek(game, ProceduralLayoutSampler(game.arena, 0, version=1), worlds=2))
    env.reset()
    for actions in reckless_actions(env, np.random.default_rng(0), 4):
        observation = env.step(actions).observation
    for viewer in ("actor", "critic"):
        view = getattr(observation, viewer)
        for name, values in ({"vector": view.vector} | view.entities).items():
            assert values == pytest.approx(recorded[f"{viewer}/{name}"], abs=1e-3)
