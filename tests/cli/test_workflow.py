"""A miniature study, run for real through Snakemake."""

import fcntl
import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from browser import CHROMIUM, opened
from wandb_tools import environment_for, mock_server, offline_runs

from hideseek.config.files import reference_folder, workflow_root
from hideseek.config.study_file import merge
from hideseek.tracking.tables import read_table

pytestmark = pytest.mark.xdist_group("workflow")

STUDY = {
    "name": "mini",
    "steps": 1000,
    "banks": {"train": 64, "validation": 4, "test": 8},
    "game": {"episode_steps": 16, "preparation_steps": 4},
    "ppo": {"worlds": 16, "rollout_steps": 16, "minibatches": 2},
    "threads": 1,
    "runs": {"NA": {"seeds": [0, 1]}, "paper": {"policy": {"preset": "paper"}}},
}


def command(folder, *arguments, env=None):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True, env=env)


def snakemake(folder, *arguments, env=None):
    return command(folder, "snakemake", "--snakefile", str(workflow_root() / "Snakefile"), *arguments, env=env)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("étude à deux")
    (folder / "study.yaml").write_text(json.dumps(STUDY))
    done = command(folder, "hideseek", "run", "study.yaml", "--cores", "2")
    assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(folder=folder, results=folder / "results" / "mini", output=done.stdout + done.stderr)


def test_it_shows_progress_and_ends_on_the_report(study):
    assert re.search(r"train NA seed 1: .* steps/s \| 0:00:00 left \| return: hiders .*, seekers ", study.output)
    assert f"The report is at {study.results / 'report.html'}" in study.output


def test_the_report_holds_the_tables_numbers_and_every_figure(study):
    page = (study.results / "report.html").read_text()
    gains = read_table(study.results / "tables" / "gains.csv")
    assert gains.groupby(["run", "seed"]).size().to_dict() == {("NA", 0): 4, ("NA", 1): 4, ("paper", 0): 4}
    for row in gains.itertuples():
        assert f"{row.gain:+.1f} ({row.gain_low:+.1f} to {row.gain_high:+.1f})" in page
    assert re.findall("<td>(yes|no)</td>", page) == ["yes" if low > 0 else "no" for low in gains["gain_low"]]
    assert page.count("data:image/png") == len(list((study.results / "figures").glob("*.pdf"))) + 1
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "<th>policy.encoder</th>" in page and "<th>ppo.clip</th>" not in page


def test_a_figure_plots_the_runs_own_metrics(study):
    metrics = read_table(study.results / "runs" / "NA" / "seed-1" / "metrics.csv")
    plotted = read_table(study.results / "figures" / "returns.csv")
    own = plotted[(plotted["run"] == "NA") & (plotted["seed"] == 1) & (plotted["metric"] == "hiders' return")]
    assert metrics["env_steps"].tolist() == [256, 512, 768, 1024]
    assert own["value"].tolist() == pytest.approx(metrics["episode/hiders_return"].tolist())


def test_a_figure_script_runs_by_itself(study, tmp_path):
    script = workflow_root() / "analysis" / "returns.py"
    subprocess.run([sys.executable, script, study.results / "tables", tmp_path], check=True)
    assert (tmp_path / "returns.png").read_bytes() == (study.results / "figures" / "returns.png").read_bytes()


def test_every_job_has_a_wandb_run_that_mirrors_its_files(study):
    runs = offline_runs(study.results)
    stages = sorted(run["job_type"] for run in runs)
    assert stages == sorted(["worlds", "train", "evaluate", "phases"] * 3 + ["tables", "figures", "report"])
    assert all({"git_commit", "packages"} <= run["config"].keys() and run["run_group"] == "mini" for run in runs)
    run = next(run for run in runs if run["display_name"] == "train paper seed 0")
    assert (run["config"]["seed"], run["config"]["policy"]["memory"], run["config"]["bank"]["size"]) == (0, "lstm", 64)
    metrics = read_table(study.results / "runs" / "paper" / "seed-0" / "metrics.csv")
    assert [{name: row[name] for name in metrics} for row in run["history"]] == metrics.to_dict("records")
    made = {
        each["metadata"]["sha256"]: each["type"]
        for run in runs
        for each in run["artifacts"]
        if "sha256" in each.get("metadata", {})
    }
    judged = next(run for run in runs if run["display_name"] == "phases paper seed 0")
    assert sorted(made[digest] for digest in judged["config"]["inputs"].values()) == ["bank", "policy"]


def test_without_a_login_the_dashboard_and_sync_say_what_to_do(study):
    with mock_server() as server:
        given = {"env": environment_for(server, study.folder)}
        dashboard, sync = (
            snakemake(study.folder, target, "--configfile", "study.yaml", **given) for target in ("dashboard", "sync")
        )
    assert dashboard.returncode == 0 and server.requests == []
    assert all(hint in dashboard.stdout for hint in ("wandb login", "results/mini/report.html", "wandb leet"))
    assert sync.returncode != 0 and "15 run(s) were not uploaded" in sync.stdout


def test_a_lock_is_cleared_only_when_its_owner_is_dead(study):
    locks = study.folder / ".snakemake" / "locks"
    locks.mkdir(exist_ok=True)
    for number, name in enumerate(("mini", "another")):
        (locks / f"{number}.output.lock").write_text(f"results/{name}/report.html\n")
    with (study.folder / ".snakemake" / "hideseek" / "mini.alive").open() as owner:
        fcntl.flock(owner, fcntl.LOCK_SH)
        assert "cannot be locked" in snakemake(study.folder, "--configfile", "study.yaml", "--forceall").stderr
    assert snakemake(study.folder, "--configfile", "study.yaml", "--dry-run").returncode == 0
    assert [path.name for path in locks.iterdir()] == ["1.output.lock"]


def test_results_without_snakemakes_records_never_pass_for_those_of_other_settings(study, tmp_path):
    shutil.copytree(study.folder / "results", tmp_path / "results", symlinks=True)
    shutil.copy(study.folder / "study.yaml", tmp_path)
    run = ["hideseek", "run", "study.yaml", "--dry-run"]
    assert "Nothing to be done" in command(tmp_path, *run, "--set", "threads=2").stdout
    assert command(tmp_path, *run[:3], "--target", "dashboard", "--forceall", "--set", "seeds=[5]").returncode == 0
    assert command(tmp_path, *run[:3], "--target", "dashboard", "--set", "seeds=[5]").returncode == 0
    assert "once with --forceall" in command(tmp_path, *run, "--set", "ppo.clip=0.1").stderr
    assert re.search(r"train_run +3", command(tmp_path, *run, "--set", "ppo.clip=0.1", "--forceall").stdout)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_works_in_a_browser_and_labels_our_reference(study):
    with opened(study.results / "report.html") as page:
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert all(page.locator("figcaption").all_inner_texts()) and page.locator("canvas").count() == 1
        ours = [row.split("\t") for row in page.locator("#phases .reference").all_inner_texts()]
        assert page.locator("#runs tr").count() == 4
    onsets = read_table(reference_folder() / "phases.csv").query("run == 'quadrant' and phase == 'shelter'")
    assert ours[0][:4] == ["hideseek's reference", "shelter", "3 of 3", f"{onsets['onset_steps'].median() / 1e6:.1f}M"]
    plotted = read_table(study.results / "figures" / "beside_reference.csv")
    assert set(plotted["run"]) == {"NA", "paper", "hideseek's reference"}


SUMMARIES = {"gather_tables": 1, "draw_figures": 1, "write_report": 1}


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({}, {}),
        ({"threads": 2, "device": "cpu", "tracking": {"project": "other"}, "steps": "1k", "ppo": {"clip": 0.2}}, {}),
        (
            {"runs": {"paper": {"ppo": {"clip": 0.3}}}},
            {"train_run": 1, "evaluate_run": 1, "find_phases": 1} | SUMMARIES,
        ),
        ({"runs": {"NA": {"seeds": [0, 1, 2]}}}, {"train_run": 1, "evaluate_run": 1, "find_phases": 1} | SUMMARIES),
        ({"runs": {"NA": {"seeds": [0]}}}, SUMMARIES),
        ({"banks": {"validation": 5}}, {"make_bank": 1}),
        ({"banks": {"test": 9}}, {"make_bank": 1, "evaluate_run": 3, "find_phases": 3} | SUMMARIES),
        ({"evaluation": {"bank": "validation"}}, {"evaluate_run": 3, "find_phases": 3} | SUMMARIES),
        ({"phases": {"episodes": 4}}, {"find_phases": 3} | SUMMARIES),
        ({"game": {"physics": "exact"}}, {"train_run": 3, "evaluate_run": 3, "find_phases": 3} | SUMMARIES),
        ({"game": {"boxes": 1}}, {"make_bank": 3, "train_run": 3, "evaluate_run": 3, "find_phases": 3} | SUMMARIES),
    ],
    ids=str,
)
def test_a_change_reruns_exactly_the_jobs_that_it_affects(study, change, jobs):
    (study.folder / "changed.yaml").write_text(json.dumps(merge(STUDY, change)))
    planned = snakemake(study.folder, "--dry-run", "--configfile", "changed.yaml")
    assert planned.returncode == 0, planned.stderr
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+_\w+) +(\d+)$", planned.stdout, re.MULTILINE)}
    assert counts == jobs
    assert ("Nothing to be done" in planned.stdout) == (not jobs)


def test_local_runs_take_turns_on_the_gpu(study, tmp_path):
    settings = ["--set", "device=cuda", "--target", "train", "--dry-run", "--cores", "7"]
    planned = command(tmp_path, "hideseek", "run", "emergence", *settings)
    assert re.findall(r"resources: .*gpu_slots=(\d)", planned.stdout) == ["1"] * 3, planned.stderr
    assert re.search(r"Provided resources: gpu_slots=\D*1\b", study.output)


def test_a_bad_study_stops_before_any_job(tmp_path):
    done = snakemake(tmp_path, "--config", "ppo={entrpy: 0}")
    assert done.returncode != 0 and "did you mean 'entropy'" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "results").exists()


def test_snakemake_lint_passes(tmp_path):
    done = snakemake(tmp_path, "--lint")
    assert done.returncode == 0, done.stdout + done.stderr
