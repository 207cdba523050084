"""Training progress as plain lines, which stay readable when several jobs share a terminal or a log."""

import logging
import time
from collections import deque
from datetime import timedelta
from statistics import harmonic_mean

EVERY_S = 8.0
RECENT_UPDATES = 10

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, label: str, total_steps: int) -> None:
        self.label, self.total_steps = label, total_steps
        self._speeds: deque[float] = deque(maxlen=RECENT_UPDATES)
        self._returns: dict[str, float] = {}
        self._shown = -EVERY_S

    def show(self, row: dict[str, float]) -> None:
        self._speeds.append(row["time/steps_per_second"])
        for name, value in row.items():
            if name.startswith("episode/") and name.endswith("_return"):
                self._returns[name.removeprefix("episode/").removesuffix("_return")] = value
        done = row["env_steps"]
        if time.monotonic() - self._shown < EVERY_S and done < self.total_steps:
            return
        self._shown = time.monotonic()
        speed = harmonic_mean(self._speeds)
        left = timedelta(seconds=round((self.total_steps - done) / speed))
        returns = ", ".join(f"{team} {value:+.1f}" for team, value in self._returns.items())
        log.info(
            f"{self.label}: {done / 1e6:.2f}M of {self.total_steps / 1e6:.2f}M steps | {speed:,.0f} steps/s | "
            f"{left} left | return: {returns or 'no episode has ended'}"
        )
