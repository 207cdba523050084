"""Intrinsic motivation, transfer and the stored reference, through Snakemake."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from wandb_tools import offline_runs

import hideseek
from hideseek.cli.stages.transfer import transfer_arm, transfer_phases
from hideseek.config.files import workflow_root
from hideseek.config.jobs import JobContext, TransferJob
from hideseek.config.plan import Plan
from hideseek.config.study import Tracking
from hideseek.config.study_file import merge
from hideseek.results.pretrained import load_team_weights
from hideseek.tracking.dashboard import SECTIONS, panels
from hideseek.tracking.tables import read_table, write_table

pytestmark = pytest.mark.xdist_group("whole study")

TRANSFER = {"pretrained": ["play", "counts"], "by_phase": "play", "tests": ["lock_and_return"], "steps": 1000}
STUDY = {
    "name": "whole",
    "steps": 512,
    "threads": 1,
    "banks": {"train": 16, "validation": 2, "test": 4},
    "evaluation": {"task_episodes": 8},
    "game": {"episode_steps": 16, "preparation_steps": 4},
    "ppo": {"worlds": 16, "rollout_steps": 16, "minibatches": 2},
    "runs": {"play": {"game": {"food": 3}}, "counts": {"intrinsic": "count_box_positions"}},
    "transfer": TRANSFER | {"ppo": {"worlds": 4, "rollout_steps": 128}},
}


def run(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "hideseek", "run", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def planned(folder, study):
    counts = re.findall(r"^(\w+_\w+) +(\d+)$", run(folder, study, "--dry-run"), re.MULTILINE)
    return {rule: int(count) for rule, count in counts}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "study.yaml").write_text(json.dumps(STUDY))
    run(folder, "study.yaml", "--cores", "2")
    return folder / "results" / "whole"


def first_weights(folder):
    return load_team_weights(folder / "untrained.safetensors", "agent")


def test_each_arm_starts_from_its_own_runs_weights_and_faces_the_same_baseline(results):
    arms = {
        arm: first_weights(results / "transfer/lock_and_return" / arm / "seed-0")
        for arm in ("play", "counts", "scratch")
    }
    for arm in ("play", "counts"):
        source = load_team_weights(results / "runs" / arm / "seed-0" / "policy.safetensors", "hiders")
        assert (arms[arm]["memory.out.weight"] == source["memory.out.weight"]).all()
        assert (arms[arm]["head.logits.weight"] == arms["scratch"]["head.logits.weight"]).all()
    scores = read_table(results / "tables" / "transfer_scores.csv").query("statistic == 'agent_return'")
    assert sorted(scores["run"]) == ["counts", "play", "scratch"] and scores["untrained"].nunique() == 1
    page = (results / "report.html").read_text()
    assert all(f"{row.trained:.2f} ({row.trained_low:.2f} to" in page for row in scores.itertuples())


def test_the_report_sets_exploration_beside_self_play(results):
    page = (results / "report.html").read_text()
    replays = json.loads(re.search("const REPLAYS = (.*);", page)[1])
    shown = [replays[int(index)] for index in re.findall(r'data-first="(\d+)"', page)]
    assert [each["title"] for each in shown] == ["play, seed 0: last policy", "counts, seed 0: exploring"]
    assert [len(each["food"]) for each in shown] == [3, 0]
    assert set(read_table(results / "tables" / "gains.csv")["run"]) == {"play"}
    assert set(read_table(results / "figures" / "intrinsic.csv")["run"]) == {"play", "counts"}


def test_a_fine_tuned_policy_acts_in_gymnasium(results):
    agent = hideseek.load_agent(results / "transfer/lock_and_return/play/seed-0/policy.safetensors", "lock_and_return")
    env = hideseek.gymnasium_env("lock_and_return")
    assert agent.act(env.reset()[0]) in env.action_space


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({"transfer": {"steps": 2000}}, {"transfer_arm": 3, "transfer_phases": 1}),
        (
            {"runs": {"counts": {"intrinsic": "count_box_motion"}}},
            {"train_run": 1, "find_phases": 1, "transfer_arm": 1},
        ),
    ],
    ids=str,
)
def test_a_change_reruns_only_the_arms_that_it_affects(results, change, jobs):
    (results.parents[1] / "changed.yaml").write_text(json.dumps(merge(STUDY, change)))
    summaries = {"gather_tables": 1, "draw_figures": 1, "write_report": 1}
    assert planned(results.parents[1], "changed.yaml") == jobs | summaries


def job_of(results, test):
    plan = Plan.of([results.parents[1] / "study.yaml"])
    job = TransferJob.model_validate_json(plan.transfer_job(pd.Series({"test": test, "seed": 0})))
    return JobContext(study="s", folder=str(results), label="job", threads=1, tracking={"mode": "disabled"}), job


def test_a_phase_starts_from_the_policy_that_showed_it(results, tmp_path):
    source = results / "runs" / "play" / "seed-0"
    for name in ("history", "run.json"):
        (tmp_path / name).symlink_to(source / name)
    write_table(tmp_path / "evidence.csv", pd.DataFrame({"phase": ["chasing", "shelter"], "env_steps": [0, 512]}))
    for phase, file in (("chasing", "untrained"), ("shelter", "policy")):
        transfer_arm(*job_of(results, "blueprint"), source / f"{file}.safetensors", tmp_path / phase)
    out, (context, job) = tmp_path / "out", job_of(results, "blueprint")
    shutil.copytree(tmp_path / "chasing", out / "shelter")  # as if its peak had once been elsewhere
    context = context.model_copy(update={"folder": str(tmp_path), "tracking": Tracking(), "arm": "play"})
    transfer_phases(context, job, tmp_path, tmp_path / "shelter", out)

    expected = load_team_weights(source / "untrained.safetensors", "hiders")["encoder.out.weight"]
    assert (first_weights(out / "chasing")["encoder.out.weight"] == expected).all()
    assert not (out / "shelter" / "policy.safetensors").exists() and (out / "shelter" / "history").exists()
    assert {run["config"]["arm"] for run in offline_runs(tmp_path)} == {"play from chasing", "play from shelter"}
    scores = {phase: list(rows["trained"]) for phase, rows in read_table(out / "transfer_scores.csv").groupby("phase")}
    assert scores["chasing"] != scores["shelter"]
    for phase in ("chasing", "shelter"):
        assert scores[phase] == pytest.approx(list(read_table(tmp_path / phase / "transfer_scores.csv")["trained"]))


def test_counting_is_scored_against_chance(results, tmp_path):
    transfer_arm(*job_of(results, "counting"), None, tmp_path)
    (score,), curve = (
        read_table(tmp_path / "transfer_scores.csv").itertuples(),
        read_table(tmp_path / "transfer_curves.csv"),
    )
    assert (score.statistic, score.untrained, score.trained) == ("accuracy", 20 / 64, curve["score"].iloc[-1])
    assert curve["env_steps"].tolist() == [480, 960, 1440]


def test_every_panel_of_the_dashboard_shows_something_that_we_log(results, tmp_path):
    context, job = job_of(results, "counting")
    transfer_arm(context.model_copy(update={"folder": str(tmp_path), "tracking": Tracking()}), job, None, tmp_path)
    runs = offline_runs(results) + offline_runs(tmp_path)
    logged = {name.partition(".")[0] for run in runs for row in run["history"] for name in row}
    shown = set()
    for panel in (panel for section in SECTIONS.values() for panel in panels(section)):
        shown |= set(
            getattr(panel, "media_keys", None) or ([panel.x, *panel.y] if hasattr(panel, "y") else [panel.table_name])
        )
    assert len(shown) > 25 and shown - logged == set()
    assert all("arm" in run["config"] for run in runs)


def test_the_papers_study_passes_a_dry_run(tmp_path):
    assert planned(tmp_path, "paper")["train_run"] == 3


def test_the_reference_is_redrawn_with_no_training(tmp_path):
    run(tmp_path, "reference", "--target", "figures")
    drawn = tmp_path / "results" / "reference"
    plan = Plan.of([workflow_root() / "config" / "reference.yaml"])
    assert {path.stem for path in drawn.glob("figures/*.pdf")} == set(plan.figures) and not (drawn / "runs").exists()
    kept, plotted = (
        read_table(path)
        for path in (workflow_root() / "analysis/reference/behaviours.csv", drawn / "figures/phases.csv")
    )
    own = "run == 'quadrant' and seed == 1"
    assert (
        plotted.query(f"{own} and strategy == 'shelter'")["share of episodes"].tolist()
        == kept.query(own)["shelter"].tolist()
    )


def test_keeping_a_study_replaces_its_own_rows_and_no_others(results, tmp_path, monkeypatch):
    keep = runpy.run_path(str(workflow_root() / "analysis" / "keep_reference.py"))["keep"]
    monkeypatch.chdir(results.parents[1])
    (tmp_path / "untested.yaml").write_text(json.dumps(STUDY | {"transfer": None}))
    for _ in range(2):
        keep(Path("study.yaml"), tmp_path, tmp_path)
    assert sorted(read_table(tmp_path / "runs.csv")["run"]) == ["counts", "play"]
    scores = read_table(tmp_path / "transfer_scores.csv")
    assert len(scores) == len(read_table(results / "tables" / "transfer_scores.csv"))

    shutil.copytree(results / "tables", tmp_path / "results" / "whole" / "tables")
    monkeypatch.chdir(tmp_path)
    for name in ("transfer_curves", "transfer_scores"):
        write_table(Path("results/whole/tables", f"{name}.csv"), scores[:0])
    keep(Path("untested.yaml"), tmp_path, tmp_path)
    assert read_table(tmp_path / "transfer_scores.csv").equals(scores)


def test_a_run_too_short_for_an_onset_is_not_said_to_lack_one(results):
    page = (results / "report.html").read_text()
    assert "too short to tell" in page and "not in 0.0M" not in page
