import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hideseek.cli.snakemake_state import stamp_results
from hideseek.config.plan import Plan
from hideseek.core.serialization import load_json


def test_studies_that_start_together_share_one_set_of_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [tmp_path / f"study{number}.yaml" for number in range(8)]
    for file in files:
        file.write_text("steps: 1000")
    together = threading.Barrier(len(files))

    def start(plan):
        together.wait()
        stamp_results(plan)
        return load_json(Path(plan.folder, ".stamp.json"), "results")["records"]

    with ThreadPoolExecutor(len(files)) as threads:
        assert len(set(threads.map(start, [Plan.of([file]) for file in files]))) == 1
