"""Devices and engines as test parameters."""

import pytest
import torch

from hideseek.sim.backends import Engine

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
CUDA = pytest.param("cuda", marks=requires_cuda)

MUJOCO, WARP_CPU, WARP_CUDA = Engine(), Engine("mujoco_warp", "cpu"), Engine("mujoco_warp", "cuda:0")
CUDA_WORLDS = 4096  # for every CUDA test, because MuJoCo Warp compiles kernels for each world count
_ENGINE_MARKS = {MUJOCO: [], WARP_CPU: [pytest.mark.slow], WARP_CUDA: [requires_cuda]}
_ENGINE_IDS = {MUJOCO: "mujoco", WARP_CPU: "warp_cpu", WARP_CUDA: "warp_cuda"}


def make_engine_param(engine, *values, marks=()):
    """Return the parameter set (engine, *values). It is slow on WARP_CPU, and skipped on WARP_CUDA without CUDA."""
    test_id = "-".join([_ENGINE_IDS[engine], *map(str, values)])
    return pytest.param(engine, *values, marks=[*_ENGINE_MARKS[engine], *marks], id=test_id)


ENGINES_AND_PHYSICS = [
    make_engine_param(engine, physics) for engine in (MUJOCO, WARP_CPU) for physics in ("fast", "exact")
]
