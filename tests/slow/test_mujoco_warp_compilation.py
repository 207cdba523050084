"""Our kernels compile for an H100. This needs no GPU."""

import importlib
import pkgutil

import pytest
import warp as wp

import hideseek.envs
import hideseek.sim
from hideseek.sim.runtime import get_device

pytestmark = pytest.mark.slow

H100_ARCHITECTURE = 90
MODULE_NAMES = [
    module.name
    for package in (hideseek.sim, hideseek.envs)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
]


def test_every_warp_module_compiles_for_sm_90(tmp_path):
    get_device("cpu")  # initialises Warp
    for name in MODULE_NAMES:
        importlib.import_module(name)
    # A module that has only functions is compiled as part of each module that calls them.
    kernel_modules = [name for name in MODULE_NAMES if wp.get_module(name).kernels]
    assert {"hideseek.sim.backends.mujoco_warp", "hideseek.envs.transfer.shelter"} <= set(kernel_modules)
    for name in kernel_modules:
        paths = wp.compile_aot_module(name, arch=H100_ARCHITECTURE, module_dir=tmp_path / name, use_ptx=False)
        assert paths and all(path.stat().st_size for path in paths), name
