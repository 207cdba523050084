import pandas as pd

from hideseek.tracking.tables import Tables, write_table


def test_what_a_run_took_over_from_another_is_not_its_own(tmp_path):
    write_table(tmp_path / "runs.csv", pd.DataFrame({"run": ["a", "b"], "continues": [None, "a at step 20, 0123abc"]}))
    rows = [("a", 0), ("a", 20), ("b", 0), ("b", 20), ("b", 30)]
    write_table(tmp_path / "behaviours.csv", pd.DataFrame(rows, columns=["run", "env_steps"]))
    assert Tables(tmp_path).own("behaviours").to_numpy().tolist() == [["a", 0], ["a", 20], ["b", 30]]


def test_runs_come_in_the_order_asked_for(tmp_path):
    write_table(tmp_path / "gains.csv", pd.DataFrame({"run": list("abcab"), "row": range(5)}))
    assert Tables(tmp_path, ["b", "a"])["gains"]["row"].tolist() == [1, 4, 0, 3]
