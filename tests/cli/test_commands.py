import json
import subprocess
import sys

import pytest
from ruamel.yaml import YAML


def hideseek(*arguments):
    return subprocess.run([sys.executable, "-m", "hideseek", *arguments], capture_output=True, text=True)


def test_check_prints_a_study_that_means_the_same(tmp_path):
    printed = hideseek("check", "quick").stdout
    assert YAML().load(printed)["runs"]["quadrant"]["game"]["preparation_steps"] == 32
    (tmp_path / "copy.yaml").write_text(printed)
    assert hideseek("check", str(tmp_path / "copy.yaml")).stdout == printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "missing.yaml"), "no study file 'missing.yaml'"),
        (("run", "--target", "x"), "unknown target 'x'"),
        (("bench", "size"), "no benchmark 'size'"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(arguments, message):
    done = hideseek(*arguments)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_bench_reports_both_games_in_both_physics():
    results = json.loads(hideseek("bench", "--json", "--seconds", "0", "--worlds", "4").stdout)
    rows = results["simulation"]
    assert {(row["game"], row["physics"]) for row in rows} == {
        (game, physics) for game in ("quadrant", "full") for physics in ("fast", "exact")
    }
    for row in rows:
        assert row["share_of_bare"] == pytest.approx(row["steps_per_cpu_second"] / row["bare_steps_per_cpu_second"])
    assert results["training"]["threads"] == 2
    assert (len(results["transfer_tests"]), len(results["intrinsic_rewards"])) == (5, 4)
    assert len(results["tasks"]) == 5 and results["inkling_reward"]["worlds"] == 4
    sizes = {(row["game"], row["worlds"], row["actions"]) for row in results["sizes"]}
    assert sizes >= {("full", 1, "random"), ("full, 3 v 3", 4, "random"), ("quadrant", 4, "ramp_use")}
    assert {row["interface"] for row in results["interfaces"]} == {"PettingZoo", "Gymnasium"}


def test_bench_prints_only_the_part_asked_for():
    printed = hideseek("bench", "interfaces", "--seconds", "0").stdout
    assert "PettingZoo" in printed and "training" not in printed
