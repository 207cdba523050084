"""The choice of a device, and of a study's `gpu` section."""

import importlib.util
from types import SimpleNamespace

import pytest
import torch

from hideseek.config.device import choose_device
from hideseek.config.plan import Plan
from hideseek.core.errors import InputError

STUDY = """
steps: 1M
ppo: {worlds: 64, entropy: 0.5}
runs: {first: {}, second: {steps: 2M}}
gpu:
  steps: 10M
  ppo: {worlds: 4096, stagger: true}
  runs: {second: {steps: 20M}}
"""


@pytest.fixture
def simulate_machine(monkeypatch):
    find_spec = importlib.util.find_spec

    def simulate(driver=True, cuda_build="13.0", gpu_count=2, extra=True):
        monkeypatch.setattr("shutil.which", lambda name: name if driver else None)
        monkeypatch.setattr(torch.version, "cuda", cuda_build)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(driver and gpu_count))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(
            importlib.util, "find_spec", lambda name: extra if name == "mujoco_warp" else find_spec(name)
        )

    return simulate


@pytest.fixture
def load_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text=STUDY, is_main_process=True, **overrides):
        (tmp_path / "study.yaml").write_text(text)
        return Plan.of([tmp_path / "study.yaml"], overrides, is_main_process)

    return load


def summarise_runs(plan):
    return [(run.steps, run.ppo.worlds, run.ppo.entropy) for run in plan.games.values()]


CPU_RUNS = [(1_000_000, 64, 0.5), (2_000_000, 64, 0.5)]
GPU_RUNS = [(10_000_000, 4096, 0.5), (20_000_000, 4096, 0.5)]


def test_auto_takes_the_gpu_for_games_only_and_ranks_take_gpus_in_turn(simulate_machine, monkeypatch):
    simulate_machine()
    assert [choose_device(name).device for name in ("auto", "cuda", "cpu")] == ["cuda:0", "cuda:0", "cpu"]
    assert choose_device("auto", is_host_task=True) == ("cpu", "this task steps on the host")
    monkeypatch.setenv("LOCAL_RANK", "3")
    assert choose_device("auto").device == "cuda:1"


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"gpu_count": 0}, "finds no CUDA device"),
        ({"cuda_build": None}, "built without CUDA"),
        ({"extra": False}, r'the extra `gpu` is not installed \(run `pip install "\.\[gpu\]"`'),
        ({"gpu_count": 0, "extra": False}, "finds no CUDA device.*, and the extra `gpu`"),
    ],
)
def test_what_is_missing_is_the_reason_for_auto_and_the_error_for_cuda(simulate_machine, machine, cause):
    simulate_machine(**machine)
    with pytest.raises(InputError, match=cause) as error:
        choose_device("cuda")
    device, reason = choose_device("auto")
    assert device == "cpu" and str(error.value).endswith(reason)


def test_a_host_task_learns_on_cuda_without_the_extra(simulate_machine):
    simulate_machine(extra=False)
    assert choose_device("cuda", is_host_task=True).device == "cuda:0"


def test_the_gpu_section_applies_on_a_gpu_and_overrides_still_win(simulate_machine, load_plan):
    simulate_machine(driver=False)
    assert summarise_runs(load_plan()) == CPU_RUNS and load_plan().describe_gpu_settings() is None
    assert load_plan().count_gpu_slots(SimpleNamespace(run="first")) == 0
    assert summarise_runs(load_plan(device="cuda")) == GPU_RUNS  # as on a cluster's login node
    simulate_machine()
    assert summarise_runs(load_plan()) == GPU_RUNS and summarise_runs(load_plan(device="cpu")) == CPU_RUNS
    assert load_plan().count_gpu_slots(SimpleNamespace(run="first")) == 1
    assert load_plan(ppo={"worlds": 128}).games["first"].ppo.worlds == 128
    assert load_plan(gpu={"ppo": {"worlds": 256}}).games["first"].ppo.worlds == 256


@pytest.mark.parametrize(("started_on_gpu", "expected"), [(True, GPU_RUNS), (False, CPU_RUNS)])
def test_a_started_study_keeps_its_settings_on_the_other_device(
    simulate_machine, load_plan, tmp_path, started_on_gpu, expected
):
    simulate_machine(driver=started_on_gpu)
    first = load_plan()
    first.save_gpu_settings_choice()
    simulate_machine(driver=not started_on_gpu)
    assert summarise_runs(load_plan(is_main_process=False)) == expected  # a cluster's job follows its submitter
    assert summarise_runs(load_plan()) != expected  # without a checkpoint, nothing is fixed yet
    (tmp_path / "results/study/runs/first/seed-0/history/0123456789/budget-1").mkdir(parents=True)
    assert load_plan().fingerprint() == first.fingerprint()
    assert ("was started without" in load_plan().describe_gpu_settings()) != started_on_gpu


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{game: full}", "gpu: unknown key 'game'"),
        ("{ppo: {world: 8}}", "with the gpu section, ppo: unknown key 'world'; did you mean 'worlds'"),
        ("{ppo: {worlds: 7}}", r"with the gpu section, ppo: shards \(2\) must divide worlds \(7\)"),
        ("{runs: {other: {steps: 1M}}}", "gpu.runs: there is no run 'other'"),
        ("true", "gpu: expected a section"),
    ],
)
def test_a_faulty_gpu_section_is_refused_without_a_gpu(simulate_machine, load_plan, section, message):
    simulate_machine(driver=False)
    with pytest.raises(InputError, match=message):
        load_plan(f"gpu: {section}")


def test_an_override_need_only_suit_the_settings_that_apply(simulate_machine, load_plan):
    text = "gpu: {ppo: {rollout_steps: 8}}"
    simulate_machine(driver=False)
    assert load_plan(text, ppo={"chunk_steps": 16}).games["quadrant"].ppo.chunk_steps == 16
    simulate_machine()
    with pytest.raises(InputError, match=r"with the gpu section, ppo: chunk_steps \(16\) must divide rollout_steps"):
        load_plan(text, ppo={"chunk_steps": 16})
    with pytest.raises(InputError, match="steps: every run sets its own"):
        load_plan("gpu: {runs: {only: {steps: 2M}}}\nruns: {only: {}}", steps=5)
