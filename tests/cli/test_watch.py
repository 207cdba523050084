import os
import subprocess
import sys
from ctypes.util import find_library

import numpy as np
import pytest
from PIL import Image

from hideseek.cli.watch import SHIPPED, watch_policy
from hideseek.core.errors import InputError
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.evaluation.evaluator import Evaluator
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.results.policy_files import load_policy


def watch(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    command = [sys.executable, "-m", "hideseek", "watch", *map(str, arguments)]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True)


@pytest.mark.parametrize("phase", sorted({"shelter", *SHIPPED}))
def test_each_shipped_policy_shows_its_phase_on_fresh_worlds(phase):
    policy = load_policy(SHIPPED[phase], build_game_spec)
    evaluator = Evaluator(policy.game, ProceduralLayoutSampler(policy.game.arena, seed=77).take(0, 256), seed=0)
    assert evaluator.evaluate_behaviours(policy.teams, policy.teams).table[phase].mean() > 0.2


def test_a_page_is_opened_in_the_browser(monkeypatch, capsys, tmp_path):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    watch_policy("shelter", 2, 0, None, False)
    (page,) = tmp_path.glob("*/replay.html")
    assert opened == [page.as_uri()] and page.read_text().count('"title": "episode') == 2
    assert "of 128 fresh episodes show shelter" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("policy", "output", "message"),
    [
        ("sheltr", "a.html", "shipped phases are .*shelter"),
        ("shelter", "a.mp4", "must end in"),
        (__file__, "a.html", "not a hideseek policy"),
    ],
)
def test_mistakes_are_named(tmp_path, policy, output, message):
    with pytest.raises(InputError, match=message):
        watch_policy(policy, 1, 0, tmp_path / output, False)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_video_without_gl_says_what_to_do(tmp_path):
    done = watch("shelter", "--episodes", 1, "--output", tmp_path / "a.gif", MUJOCO_GL="glfw")
    assert done.returncode == 2 and "MUJOCO_GL=osmesa" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(not find_library("OSMesa"), reason="needs OSMesa")
def test_a_video_moves(tmp_path):
    done = watch("shelter", "--episodes", 1, "--output", tmp_path / "a.gif", MUJOCO_GL="osmesa")
    assert done.returncode == 0, done.stderr
    with Image.open(tmp_path / "a.gif") as video:
        first = np.array(video.convert("RGB"), int)
        video.seek(40)
        assert (abs(np.array(video.convert("RGB")) - first).max(axis=2) > 60).sum() > 500
