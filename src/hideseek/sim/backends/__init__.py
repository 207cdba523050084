"""The two MuJoCo engines, and the choice between them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from hideseek.config.game import SimConfig

if TYPE_CHECKING:
    import warp as wp

    from hideseek.sim.state import SimState

EngineName = Literal["mujoco", "mujoco_warp"]


@dataclass(frozen=True)
class Engine:
    """Which engine steps a batch of worlds, and where. "mujoco" needs the CPU; "mujoco_warp" runs on any device."""

    name: EngineName = "mujoco"
    device: str = "cpu"
    threads: int = 1  # for "mujoco"

    @classmethod
    def for_device(cls, device: str, threads: int = 1) -> "Engine":
        """Return the faster engine for "cpu" or "cuda:<index>"."""
        return cls("mujoco" if device == "cpu" else "mujoco_warp", device, threads)


DEFAULT_ENGINE = Engine()


class PhysicsBackend(Protocol):
    """Steps the bodies of a `SimState`."""

    def write_shapes(self) -> None:
        """Give the engine the walls and box sizes of the worlds in the mask that the backend was built with."""
        ...

    def write_inputs(self) -> None:
        """Give the engine every world's bodies and commands."""
        ...

    def integrate(self) -> None:
        """Run one step's substeps. This is all that the engine itself does."""
        ...

    def read_outputs(self) -> None:
        """Update every world's bodies, and `unstable`."""
        ...


def create_backend(config: SimConfig, state: "SimState", mask: "wp.array", engine: Engine) -> PhysicsBackend:
    """Build the backend of `engine` for `state`. `mask` (worlds,) selects the worlds of each `write_shapes`."""
    if engine.name == "mujoco":
        from hideseek.sim.backends.mujoco_cpu import MujocoCpuBackend

        return MujocoCpuBackend(config, state, mask, engine.threads)
    from hideseek.sim.backends.mujoco_warp import MujocoWarpBackend

    return MujocoWarpBackend(config, state, mask)
