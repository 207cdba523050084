"""The GPU benchmark's own logic, run on the CPU device."""

import json

import pytest
import torch

from hideseek.cli.bench import gpu, tables
from hideseek.core.errors import InputError


def test_the_gpu_part_reports_each_study_and_batch(tmp_path, monkeypatch, capsys):
    (tmp_path / "small.yaml").write_text("gpu: {ppo: {worlds: 8, shards: 1, rollout_steps: 8, stagger: true}}")
    monkeypatch.setattr(tables, "require_cuda", lambda _: "cpu")
    monkeypatch.setattr(tables, "GPU_STUDIES", [str(tmp_path / "small.yaml")])
    monkeypatch.setattr(tables, "GPU_WORLDS", {"quadrant": [2]})
    monkeypatch.setattr(gpu, "BANK_SIZE", 8)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (1e9, 3e9))
    tables.print_benchmarks(["gpu"], as_json=True, seconds=0, worlds=1)
    results = json.loads(capsys.readouterr().out)
    assert [(row["worlds"], row["device_memory_gb"]) for row in results["gpu_training"]] == [(8, 2.0)]
    assert [(row["worlds"], row["actions"]) for row in results["gpu_simulation"]] == [(2, "random"), (2, "ramp_use")]


def test_the_gpu_part_is_refused_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="device is cuda, but torch"):
        tables.print_benchmarks(["gpu"], as_json=True, seconds=0, worlds=1)
