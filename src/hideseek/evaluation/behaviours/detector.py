"""Runs every detector over recorded episodes, on the CPU."""
# A Warp struct takes its fields as arguments, which mypy cannot see.
# mypy: disable-error-code="call-arg"

import numpy as np
import pandas as pd
import warp as wp

from hideseek.envs.wrappers.recorder import Episodes
from hideseek.evaluation.behaviours.box_surfing import shows_box_surfing
from hideseek.evaluation.behaviours.chasing import shows_chasing
from hideseek.evaluation.behaviours.defences import Defences, Workspace, allocate_workspace, detect_defences
from hideseek.evaluation.behaviours.exploits import detect_exploits
from hideseek.evaluation.behaviours.queries import Recording
from hideseek.evaluation.behaviours.ramp_use import shows_ramp_use
from hideseek.evaluation.strategies import BEHAVIOURS
from hideseek.layouts.records import SEEKERS
from hideseek.sim.runtime import get_device, record_launch
from hideseek.sim.state import Body, Wall

# Warp's default unrolling and inlining of this large kernel only lengthen its compilation.
wp.set_module_options({"enable_backward": False, "max_unroll": 0, "cpu_compiler_flags": "-march=native"})


@wp.struct
class _Attacks:
    """Whether any seeker shows each behaviour."""

    chasing: bool
    ramp_use: bool
    box_surfing: bool


def detect_behaviours(episodes: Episodes) -> pd.DataFrame:
    """Return a row per episode, with a boolean column for each of BEHAVIOURS and EXPLOITS."""
    device = get_device("cpu")
    inputs = [
        wp.array(np.ascontiguousarray(records), dtype=dtype, device=device, copy=False)
        for records, dtype in ((episodes.walls, Wall), (episodes.bodies, Body), (episodes.visible, wp.bool))
    ]
    outputs = [wp.empty(len(episodes), dtype=struct, device=device) for struct in (_Attacks, Defences)]
    workspace = allocate_workspace(episodes.bodies.shape[2], device)
    record_launch(_detect_behaviours, 1, (*inputs, episodes.game.preparation_steps, workspace, *outputs), device)()
    flags = pd.concat([pd.DataFrame(output.numpy()) for output in outputs], axis=1)
    return flags[list(BEHAVIOURS)].assign(**detect_exploits(episodes))


@wp.func
def _detect_attacks(recording: Recording, workspace: Workspace) -> _Attacks:
    attacks = _Attacks()
    for slot in range(recording.visible.shape[1]):
        if recording.bodies[0, slot].present and recording.bodies[0, slot].team == SEEKERS:
            attacks.chasing = attacks.chasing or shows_chasing(recording, slot)
            attacks.ramp_use = attacks.ramp_use or shows_ramp_use(recording, slot, workspace.barriers)
            attacks.box_surfing = attacks.box_surfing or shows_box_surfing(recording, slot)
    return attacks


@wp.kernel
def _detect_behaviours(
    walls: wp.array2d[Wall],
    bodies: wp.array3d[Body],
    visible: wp.array4d[bool],
    preparation_steps: int,
    workspace: Workspace,
    attacks: wp.array[_Attacks],
    defences: wp.array[Defences],
) -> None:
    """Launch with one thread: the episodes share `workspace`, whose floor maps are too large to have one each."""
    for episode in range(walls.shape[0]):
        recording = Recording(walls[episode], bodies[episode], visible[episode], preparation_steps)
        attacks[episode] = _detect_attacks(recording, workspace)
        defences[episode] = detect_defences(recording, workspace)
