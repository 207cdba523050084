import pytest

from hideseek.rl.cpu_parallel import CpuExecutor


@pytest.fixture
def executor(workers):
    return CpuExecutor(workers)
