import os

import pytest

# No test may reach W&B's servers or find the developer's login.
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["WANDB_MODE"] = "offline"
os.environ.pop("WANDB_API_KEY", None)
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def workers():
    from hideseek.rl.cpu_parallel import create_thread_pool

    with create_thread_pool(1) as pool:
        yield pool


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Hide any GPU from the jobs that a test starts, which `device: auto` would use, unless it is a CUDA test."""
    with pytest.MonkeyPatch.context() as patch:
        if "cuda" not in item.nodeid:
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        return (yield)
