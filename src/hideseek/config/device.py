"""Where a job simulates and learns."""

import importlib.util
import os
import shutil
from typing import Literal, NamedTuple

from hideseek.core.errors import InputError

Device = Literal["auto", "cpu", "cuda"]


class DeviceChoice(NamedTuple):
    """A device, and why it was chosen."""

    device: str  # "cpu" or "cuda:<index>"
    reason: str


def find_missing_requirement(needs_engine: bool = True) -> str | None:
    """Return what the GPU path lacks here and how to get it, or None. `needs_engine` adds MuJoCo Warp."""
    import torch

    problems = []
    if not torch.version.cuda:
        problems.append(f"torch {torch.__version__} is built without CUDA (reinstall it from PyPI, or a CUDA index)")
    elif not torch.cuda.is_available():
        problems.append(f"torch {torch.__version__} finds no CUDA device (it needs an NVIDIA GPU and its driver)")
    if needs_engine and not importlib.util.find_spec("mujoco_warp"):
        problems.append('the extra `gpu` is not installed (run `pip install ".[gpu]"` in the checkout)')
    return ", and ".join(problems) or None


def require_cuda(name: str, needs_engine: bool = True) -> str:
    """Return "cuda:<index>" for "cuda" or "cuda:<index>", or raise an InputError that names what is missing."""
    if problem := find_missing_requirement(needs_engine):
        raise InputError(f"device is {name}, but {problem}")
    import torch

    count = torch.cuda.device_count()
    if name == "cuda":  # ranks take a node's GPUs in turn
        return f"cuda:{int(os.environ.get('LOCAL_RANK', torch.cuda.current_device())) % count}"
    if int(name.removeprefix("cuda:")) >= count:
        raise InputError(f"device is {name}, but torch finds only {count} CUDA device(s)")
    return name


def choose_device(requested: Device, is_host_task: bool = False) -> DeviceChoice:
    """Resolve a study's `device`. A host task steps on the CPU, so "auto" leaves its learner there too."""
    if requested == "cpu":
        return DeviceChoice("cpu", "device is cpu")
    if requested == "cuda":
        return DeviceChoice(require_cuda(requested, needs_engine=not is_host_task), "device is cuda")
    if is_host_task:
        return DeviceChoice("cpu", "this task steps on the host")
    if not shutil.which("nvidia-smi"):  # spares the workflow an import of torch
        return DeviceChoice("cpu", "there is no NVIDIA driver (nvidia-smi is not on the path)")
    if problem := find_missing_requirement():
        return DeviceChoice("cpu", problem)
    return DeviceChoice(require_cuda("cuda"), "CUDA and the extra `gpu` are both present")
