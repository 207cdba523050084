"""An episode as the JSON that the browser player reads."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hideseek.envs.wrappers.recorder import Episodes
from hideseek.layouts.dimensions import FLOOR_M, SIGHT_HALF_ANGLE_RAD, STEP_S
from hideseek.layouts.records import NO_INDEX, Slots

DECIMALS = 3
LAST_POLICY, EXPLORING = "last policy", "exploring"  # the replays that a report sets side by side


def build_replay(episodes: Episodes, title: str, env_steps: int) -> dict[str, Any]:
    """Return the first of `episodes`. Each body lists its values frame by frame; lengths are in metres."""
    slots, frames, visible = Slots.from_config(episodes.game), episodes.bodies[0], episodes.visible[0]
    teams = slots.teams
    bodies = []
    for slot, kind in enumerate(slots.names):
        track = frames[:, slot]
        if not track["present"][0]:
            continue
        body = {"slot": slot, "kind": kind, "half": _round_values([track["half_x"][0], track["half_y"][0]])}
        body |= {name: _round_values(track[name]) for name in ("x", "y", "z", "yaw")}
        if slot < slots.agents:
            opponents = np.flatnonzero(teams[: slots.agents] != teams[slot])
            body["holding"] = track["holding"].tolist()
            body["sees"] = [opponents[row].tolist() for row in visible[:, slot, opponents]]
        else:
            body["locked_by"] = [None if agent == NO_INDEX else slots.names[agent] for agent in track["locked_by"]]
        bodies.append(body)
    walls = episodes.walls[0][episodes.walls[0]["present"]]
    return {
        "title": title.replace("_", " "),
        "env_steps": env_steps,
        "steps": len(frames) - 1,
        "preparation_steps": episodes.game.preparation_steps,
        "step_s": STEP_S,
        "floor_m": FLOOR_M,
        "sight_degrees": 2 * math.degrees(SIGHT_HALF_ANGLE_RAD),
        "walls": [_round_values([wall[name] for name in ("x", "y", "half_x", "half_y")]) for wall in walls],
        "bodies": bodies,
        "food": [_round_values([pellet["x"], pellet["y"]]) for pellet in episodes.food[0]],
    }


def _round_values(values: ArrayLike) -> list[float]:
    """Round in float64: a rounded float32 prints with 17 digits."""
    return np.asarray(values, float).round(DECIMALS).tolist()
