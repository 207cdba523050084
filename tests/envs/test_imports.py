import subprocess
import sys

PROGRAM = """
import sys

import numpy as np

import hideseek

env = hideseek.make("quadrant", worlds=2)
env.reset()
env.step(np.zeros((2, 4, 5), int))
sys.exit(", ".join({"torch", "mujoco_warp"} & sys.modules.keys()) or 0)
"""


def test_numpy_env_prints_nothing_and_imports_neither_torch_nor_mujoco_warp(tmp_path):
    result = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
