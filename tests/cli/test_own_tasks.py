"""The guide in docs/tasks.md, followed for real."""

import hashlib
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from programs import EXAMPLES
from wandb_tools import offline_runs

import hideseek
from hideseek.authoring.references import resolve
from hideseek.cli.check import check
from hideseek.config.files import workflow_root
from hideseek.config.plan import Plan
from hideseek.config.sources import digest
from hideseek.tracking.tables import read_table

pytestmark = pytest.mark.xdist_group("guide")

GUIDE = (workflow_root() / "docs" / "tasks.md").read_text()
FILES = {name: text for text, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", GUIDE, re.DOTALL)}


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def hideseek_command(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", "hideseek", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("my tâche"))
    for command in re.findall(r"```sh\nhideseek (.*)\n```", GUIDE):
        hideseek_command(folder, *command.split())
    return folder


def test_the_task_is_learned_and_reported(guide):
    scores = read_table(guide / "results" / "puck" / "tables" / "scores.csv").set_index("statistic")
    untrained, trained, low = scores.loc["agent_return", ["untrained", "trained", "trained_low"]]
    assert untrained < -30 and -8 < low < trained
    page = (guide / "results" / "puck" / "report.html").read_text()
    assert f"<td>{trained:.4g} ({low:.4g} to " in page and page.count("data:image/png") == 2
    stages = sorted(run["job_type"] for run in offline_runs(guide / "results" / "puck"))
    assert stages == ["evaluate", "figures", "report", "tables", "train"]


def test_the_trained_policy_plays(guide, monkeypatch, capsys):
    monkeypatch.chdir(guide)
    runpy.run_path("play.py")
    assert float(capsys.readouterr().out) < 0.3
    swapped = hideseek.Task("puck.py:env", observe=lambda state: {"speed": state.speed, "x": state.x})
    with pytest.raises(hideseek.InputError, match="other agents, observations or actions"):
        hideseek.load_agent("results/puck/runs/task/seed-0/policy.safetensors", swapped)


def test_a_second_run_does_nothing(guide):
    assert "Nothing to be done" in hideseek_command(guide, "run", "puck.yaml", "--dry-run")


@pytest.mark.parametrize("edited", ["puck.py", "pack/__init__.py", "pack/a.py", "pack/b.py", "named.py", "aim.ink"])
def test_editing_any_file_that_the_task_uses_changes_the_job(tmp_path, edited):
    def job():
        return Plan.of([tmp_path / "puck.yaml"]).train_job(SimpleNamespace(run="task", seed=0))

    (write_files(tmp_path) / "pack").mkdir()
    texts = {"puck.py": "from pack.a import f\nused = 'named.py:step', 'aim.ink'", "pack/a.py": "from pack.b import f"}
    for name in ("puck.py", "pack/__init__.py", "pack/a.py", "pack/b.py", "named.py", "aim.ink"):
        (tmp_path / name).write_text(texts.get(name, ""))
    before = job()
    (tmp_path / "aims.py").write_text("")
    assert job() == before
    (tmp_path / edited).write_text(texts.get(edited, "") + "\n# changed")
    assert job() != before


@pytest.mark.parametrize(
    ("code", "file", "counts"),
    [
        ("open('a.json')", "a.json", True),
        ("open('a.json', 'rb')", "task/a.json", True),
        ("HERE = Path(__file__).parent / 'data'\nnp.load(HERE / 'a.npy')", "task/data/a.npy", True),
        ("read(os.path.join(HERE, 'data', 'a.csv'))", "task/data/a.csv", True),
        ("open('{here}/a.json')", "a.json", True),
        ("known = json.load(open('a.json'))\nnp.save('b.npy', known)", "a.json", True),
        ("path = 'a.json'\nopen(path)\npath = 'b.txt'\nopen(path, 'w')", "a.json", True),
        ("open('a.txt', 'a')", "a.txt", False),
        ("def step():\n    LOG.open(mode='w')\nLOG = Path(__file__).with_name('a.txt')", "task/a.txt", False),
        ("self.log = 'a.csv'\ntable.to_csv(self.log)", "a.csv", False),
        ("(HERE / 'a.json').write_text(text)", "a.json", False),
        ("note('a.log')", "a.log", False),
        ("note('results/a.txt')", "results/a.txt", False),
        ("info['speed'], '" + "é" * 190 + ".txt', 'a\\0.txt'", "speed", False),
    ],
    ids=range(14),
)
def test_a_data_file_counts_unless_it_is_output(tmp_path, monkeypatch, code, file, counts):
    monkeypatch.chdir(tmp_path)
    for name, text in (("task/mine.py", code.format(here=tmp_path)), (file, "1")):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    before = digest(["task/mine.py:env"], tmp_path)
    assert (before != hashlib.sha256(Path("task/mine.py").read_bytes()).hexdigest()[:16]) == counts
    Path(file).write_text("2")
    assert (digest(["task/mine.py:env"], tmp_path) != before) == counts


@pytest.mark.parametrize(("study", "code"), [("puck.yaml", "puck.py"), ("mine.yaml", "mine.py")])
def test_output_that_only_running_reveals_gets_a_warning(tmp_path, monkeypatch, caplog, study, code):
    monkeypatch.chdir(write_files(tmp_path))
    for name, warns in (("notes.log", False), ("notes.txt", True)):
        Path(code).write_text(f"{FILES[code]}\n(lambda path: open(path, 'a').close())({name!r})")
        check(study)
        assert (f"names and changes {name}" in caplog.text) == warns


def test_a_quick_edit_of_equal_length_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for number in (1, 2):
        files = {"quick.py": f"from quick_part import part\nboth = {number}, part", "quick_part.py": f"part = {number}"}
        for name, code in files.items():
            (tmp_path / name).write_text(code)
            os.utime(tmp_path / name, (1e9, 1e9))
        assert resolve("quick.py:both", tmp_path) == (number, number)
        del sys.modules["quick_part"]  # as in a new job


def test_names_in_a_file_are_found_beside_it(tmp_path):
    (write_files(tmp_path) / "whole.py").write_text(
        "from hideseek import Task\ntask = Task('puck.py:env', goals='aims.py:goals')"
    )
    assert hideseek.gymnasium_env(f"{tmp_path / 'whole.py'}:task").observation_space.shape == (2,)


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("aims.yaml", "goals: aims.py:goals"),
        ("mine.yaml", "rooms: mine.py:rooms"),
        ("puck.py:env", "seeing 2 number(s) and acting in Discrete(3)"),
        ("gymnasium:Pendulum-v1", "for up to 200 steps"),
        (str(EXAMPLES / "cartpole_goals.ink"), "lessons: Upright, Leaning"),
        ("inkling", "fetch-box"),
        ("cartpole", "episode_steps: 500"),
    ],
)
def test_check_takes_any_task_or_study(tmp_path, monkeypatch, capsys, given, printed):
    monkeypatch.chdir(write_files(tmp_path))
    check(given)
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("task: puck.py:enb", "did you mean 'env'"),
        ("task: puk.py:env", "cannot read puk.py"),
        ("task: puck.py", "expected file.py:name"),
        ("task: nowhere:env", "no module 'nowhere'"),
        ("task: mujoco", "no reward of its own"),
        ("task: {simulator: puck.py:env, reward: mine.py:reward}", r"no field 'seekers'.*\n  at .*mine.py:3"),
        ("task: {simulator: puck.py:env, goals: aims.py:goals, terminal: a.py:b}", "no reward or terminal"),
        ("task: puck.py:env\ngame: full", "a game or a task, not both"),
        ("task: puck.py:env\nppo: {shards: 2}", "are for games"),
        ("game: {rooms: mine.py:reward}", "must take the arguments"),
    ],
)
def test_a_faulty_task_stops_the_study_before_any_job(tmp_path, monkeypatch, study, message):
    monkeypatch.chdir(write_files(tmp_path))
    (tmp_path / "bad.yaml").write_text(study)
    with pytest.raises(hideseek.InputError, match=message):
        check("bad.yaml")


@pytest.mark.parametrize("given", ["puck.py", "puck.py:env", str(EXAMPLES / "fetch_box.ink")])
def test_check_refuses_settings_for_what_is_no_study(given):
    with pytest.raises(hideseek.InputError, match="--set changes a study"):
        check(given, ["steps=1"])


def test_check_reports_a_simulator_that_has_no_reward(tmp_path, capsys):
    (tmp_path / "room.py").write_text("import hideseek\nroom = hideseek.mujoco_world()")
    check(str(tmp_path / "room.py"))
    assert "room.py:room: valid, but has no reward" in capsys.readouterr().out


def test_the_inkling_pages_study_works_where_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").symlink_to(EXAMPLES.parent)
    page = (workflow_root() / "docs" / "inkling.md").read_text()
    Path("balance.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    check("balance.yaml")
    assert "cartpole_goals.ink" in capsys.readouterr().out
