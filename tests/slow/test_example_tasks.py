"""The shipped tasks, trained through Snakemake to their stated standard."""

import subprocess
import sys

import pytest

from hideseek.tracking.tables import read_table

pytestmark = pytest.mark.slow


def tables_of(study, folder):
    subprocess.run([sys.executable, "-m", "hideseek", "run", study], cwd=folder, check=True)
    scores, training = (
        read_table(folder / "results" / study / "tables" / f"{name}.csv") for name in ("scores", "training")
    )
    return scores.set_index(["run", "statistic"]).sort_index()["trained"], training


def test_cart_pole_balances_for_475_of_500_steps(tmp_path):
    assert tables_of("cartpole", tmp_path)[0]["task", "steps"] >= 475


def test_the_inkling_examples_learn_and_their_lessons_advance(tmp_path):
    scores, training = tables_of("inkling", tmp_path)
    assert scores["cartpole-reward", "steps"].min() >= 475
    for run in ("cartpole-goals", "fetch-box"):
        lessons = training.loc[training["run"] == run, "episode/lesson"].dropna()
        assert scores[run, "success"].min() >= 0.9 and (lessons.iloc[0], lessons.iloc[-1]) == (1, 2)
