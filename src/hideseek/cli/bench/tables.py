"""The benchmarks by part, as tables or as JSON."""

import json
import platform
from collections.abc import Iterator
from typing import Any, get_args

from rich.console import Console
from rich.table import Table

from hideseek.cli.bench.gpu import time_gpu_simulation, time_gpu_training
from hideseek.cli.bench.interfaces import time_interfaces
from hideseek.cli.bench.simulation import time_simulation
from hideseek.cli.bench.tasks import time_inkling, time_tasks
from hideseek.cli.bench.training import time_intrinsic, time_training
from hideseek.config.device import choose_device, require_cuda
from hideseek.config.learning import Intrinsic
from hideseek.core.errors import InputError, suggest_name
from hideseek.envs.registry import TRANSFER_TESTS
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.tracking.provenance import provenance

PARTS = ("training", "simulation", "sizes", "interfaces", "tasks", "gpu")
GPU_WORLDS = {"quadrant": (4096, 32_768), "full": (16_384,)}
GPU_STUDIES = ("emergence", "full")
GAMES = ("quadrant", "full")
EXACT_WORLDS = 128  # at most: whole episodes are timed, and these are slow
# The heading and format of each figure. Others are shown under their own name, as they are.
COLUMNS = {
    "steps_per_cpu_second": ("steps per CPU-second", "{:,.0f}"),
    "steps_per_second": ("steps per second", "{:,.0f}"),
    "times_original": ("against the original", "{:.0f}x"),
    "share_of_bare": ("against bare MuJoCo", "{:.0%}"),
    "added_share": ("time that the reward adds", "{:.1%}"),
    "peak_memory_gb": ("GB at peak", "{:.2f}"),
    "device_memory_gb": ("GB on the device", "{:.1f}"),
    "unstable_episodes": ("unstable episodes", "{:,}"),
    "inkling_us": ("Inkling (µs)", "{:.1f}"),
    "numpy_us": ("NumPy (µs)", "{:.1f}"),
    "ratio": ("ratio", "{:.2f}"),
}


def print_benchmarks(parts: list[str], as_json: bool, seconds: float, worlds: int) -> None:
    for part in parts:
        if part not in PARTS:
            raise InputError(f"there is no benchmark {part!r}; {suggest_name(part, PARTS, 'the choices are')}")
    if "gpu" in parts:
        require_cuda("cuda")
    parts = parts or [part for part in PARTS if part != "gpu" or choose_device("auto").device != "cpu"]
    with Console(stderr=True).status("Measuring", refresh_per_second=1), create_thread_pool(1):
        results = dict(_measure(parts, seconds, worlds))
    if as_json:
        print(json.dumps(results | {"platform": platform.platform()} | provenance(), indent=2))
    else:
        Console().print(*(_table(name, rows if isinstance(rows, list) else [rows]) for name, rows in results.items()))


def _measure(parts: list[str], seconds: float, worlds: int) -> Iterator[tuple[str, Any]]:
    brief = seconds / 4
    if "training" in parts:  # first, so that the peak memory is its own
        yield "training", time_training(seconds)
        yield "intrinsic_rewards", [time_intrinsic(kind, worlds, brief) for kind in get_args(Intrinsic)]
    if "simulation" in parts:
        batches = {"fast": worlds, "exact": min(worlds, EXACT_WORLDS)}
        yield "simulation", [time_simulation(game, batches[each], seconds, each) for game in GAMES for each in batches]
        yield "transfer_tests", [time_simulation(test, worlds, brief) for test in TRANSFER_TESTS]
    if "sizes" in parts:
        rows = [time_simulation(game, count, brief) for game in GAMES for count in (1, 16)]
        rows += [time_simulation(game, worlds, brief, team=team) for game in GAMES for team in (1, 3)]
        rows += [time_simulation("quadrant", 8 * worlds, brief)]
        yield "sizes", [*rows, time_simulation("quadrant", worlds, brief, policy="ramp_use")]
    if "interfaces" in parts:
        yield "interfaces", time_interfaces(brief)
    if "tasks" in parts:
        yield "tasks", time_tasks(worlds, seconds)
        yield "inkling_reward", time_inkling(worlds, seconds)
    if "gpu" in parts:
        yield from _measure_gpu(require_cuda("cuda"), seconds)


def _measure_gpu(device: str, seconds: float) -> Iterator[tuple[str, Any]]:
    # Warp's pool may keep freed memory, so the measurements of memory come first, from small to large.
    yield "gpu_training", [time_gpu_training(device, study, seconds) for study in GPU_STUDIES]
    cases = [(game, count, None) for game, counts in GPU_WORLDS.items() for count in counts]
    policy_case = ("quadrant", max(GPU_WORLDS["quadrant"]), "ramp_use")
    yield (
        "gpu_simulation",
        [
            time_gpu_simulation(device, game, count, seconds / 10, policy)
            for game, count, policy in [*cases, policy_case]
        ],
    )


def _table(name: str, rows: list[dict[str, Any]]) -> Table:
    columns = {key: COLUMNS.get(key, (key, "{}")) for key in rows[0] if key != "bare_steps_per_cpu_second"}
    table = Table(*(heading for heading, _ in columns.values()), title=name.replace("_", " "), title_justify="left")
    for row in rows:
        table.add_row(*(form.format(row[key]) for key, (_, form) in columns.items()))
    return table
