"""The transfer tests by name."""

from hideseek.config.game import Physics, TestName
from hideseek.config.transfer import build_test_config
from hideseek.core import versions
from hideseek.envs.transfer.base import TransferTest
from hideseek.envs.transfer.blueprint import Blueprint
from hideseek.envs.transfer.counting import Counting
from hideseek.envs.transfer.locking import LockAndReturn, SequentialLock
from hideseek.envs.transfer.shelter import ShelterConstruction
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.sim.backends import DEFAULT_ENGINE, Engine

TRANSFER_TESTS: dict[TestName, type[TransferTest]] = {
    "counting": Counting,
    "lock_and_return": LockAndReturn,
    "sequential_lock": SequentialLock,
    "blueprint": Blueprint,
    "shelter_construction": ShelterConstruction,
}


def make_transfer_test(
    name: TestName,
    worlds: int,
    seed: int,
    split: str = "fresh",
    physics: Physics = "fast",
    engine: Engine = DEFAULT_ENGINE,
    layouts_version: int = versions.LAYOUTS,
) -> TransferTest:
    """Build a batch of the test `name` on the procedural layouts of `seed` and `split`."""
    config = build_test_config(name, physics)
    return TRANSFER_TESTS[name](
        config, ProceduralLayoutSampler(config.arena, seed, split, version=layouts_version), worlds, engine
    )
