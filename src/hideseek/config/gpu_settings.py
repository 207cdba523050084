"""Whether a study's `gpu` section applies. Once a run has a checkpoint the answer is fixed, whatever the device."""

from pathlib import Path

from hideseek.config.device import Device, choose_device

MARKER = Path("runs", ".gpu_settings")  # among the runs, so that it is copied with them


def choose_gpu_settings(results_directory: Path, device: Device, is_main_process: bool) -> bool:
    """Return whether to apply the section. A cluster's jobs follow the process that submitted them."""
    if not is_main_process or any(results_directory.glob("runs/*/seed-*/history/*/budget-*")):
        return (results_directory / MARKER).exists()
    return device == "cuda" or choose_device(device).device != "cpu"


def save_gpu_settings_choice(results_directory: Path, is_applied: bool) -> None:
    """Record the choice, before any job starts."""
    marker = results_directory / MARKER
    if is_applied:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    else:
        marker.unlink(missing_ok=True)
