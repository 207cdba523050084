"""The hiders' behaviours over an episode: which objects they placed, and in how many frames each defence holds."""
# A Warp struct takes its fields as arguments, which mypy cannot see.
# mypy: disable-error-code="call-arg"

import warp as wp

from hideseek.evaluation.behaviours.blocked_door import is_door_blocked
from hideseek.evaluation.behaviours.floor import FloorStorage, allocate_floor_storage, map_floor
from hideseek.evaluation.behaviours.queries import (
    Obstacles,
    Recording,
    compute_footprint_distance,
    compute_planar_distance,
    get_floor_position,
    is_secured,
)
from hideseek.evaluation.behaviours.ramp_defence import are_ramps_denied
from hideseek.evaluation.behaviours.shelter import (
    HypotheticalStorage,
    are_hiders_hidden,
    is_seen_from_floor,
    needs_placed_barriers,
)
from hideseek.evaluation.behaviours.surf_defence import are_boxes_denied
from hideseek.layouts.records import HIDERS, NO_INDEX
from hideseek.sim.runtime import build_struct

MIN_PLACEMENT_M = 0.2  # how far hiders must have moved an object to have placed it
CONTACT_M = 0.3  # an agent whose centre is this close to an object touches it


@wp.struct
class Workspace:
    """Temporary memory for one episode at a time. The arrays are (body slots,)."""

    last_team: wp.array[int]  # the team that last held or touched the object
    moved_m: wp.array[float]  # the length of the object's path that is attributed to hiders
    placed: wp.array[bool]
    barriers: wp.array[bool]
    floor: FloorStorage
    hypothetical: HypotheticalStorage


@wp.struct
class Defences:
    """Whether each defence holds in at least half of the frames after preparation."""

    shelter: bool
    blocked_door: bool
    ramp_defence: bool
    surf_defence: bool


def allocate_workspace(slot_count: int, device: wp.Device) -> Workspace:
    """Return a workspace for episodes with `slot_count` body slots."""

    def allocate(dtype: type) -> wp.array:
        return wp.empty(slot_count, dtype=dtype, device=device)

    return build_struct(
        Workspace,
        last_team=allocate(int),
        moved_m=allocate(float),
        placed=allocate(bool),
        barriers=allocate(bool),
        floor=allocate_floor_storage(device),
        hypothetical=build_struct(HypotheticalStorage, barriers=allocate(bool), floor=allocate_floor_storage(device)),
    )


@wp.func
def _attribute_movement(recording: Recording, frame: int, workspace: Workspace) -> None:
    """Add each object's movement in this step to `moved_m`, during preparation or if its `last_team` is the hiders."""
    agent_count = recording.visible.shape[1]
    for slot in range(agent_count, recording.bodies.shape[1]):
        item = recording.bodies[frame, slot]
        if item.present:
            nearest_m = float(CONTACT_M)
            for agent_slot in range(agent_count):
                agent = recording.bodies[frame, agent_slot]
                gap_m = wp.where(
                    agent.holding == slot, -1.0, compute_footprint_distance(item, get_floor_position(agent))
                )
                if agent.present and gap_m < nearest_m:
                    workspace.last_team[slot] = agent.team
                    nearest_m = gap_m
            if frame <= recording.preparation_steps or workspace.last_team[slot] == HIDERS:
                step_m = compute_planar_distance(item, recording.bodies[frame - 1, slot])
                workspace.moved_m[slot] = workspace.moved_m[slot] + step_m


@wp.func
def _flag_objects(recording: Recording, frame: int, workspace: Workspace) -> bool:
    """Write `placed`, and the secured objects as `barriers`. Returns whether any object is both."""
    has_placed_barrier = bool(False)
    for slot in range(recording.bodies.shape[1]):
        displacement_m = compute_planar_distance(recording.bodies[frame, slot], recording.bodies[0, slot])
        workspace.placed[slot] = wp.min(workspace.moved_m[slot], displacement_m) >= MIN_PLACEMENT_M
        workspace.barriers[slot] = is_secured(recording.bodies[frame], slot)
        if workspace.placed[slot] and workspace.barriers[slot]:
            has_placed_barrier = True
    return has_placed_barrier


@wp.func
def _evaluate_frame(recording: Recording, frame: int, workspace: Workspace) -> wp.vec4i:
    """Return 1 or 0 for each field of `Defences`, in order."""
    obstacles = Obstacles(recording.walls, recording.bodies[frame], workspace.barriers)
    if is_seen_from_floor(obstacles.bodies, recording.visible[frame]) or not _flag_objects(recording, frame, workspace):
        return wp.vec4i()
    floor = map_floor(obstacles, workspace.floor)
    hypothetical = workspace.hypothetical
    if not (are_hiders_hidden(floor, obstacles) and needs_placed_barriers(obstacles, workspace.placed, hypothetical)):
        return wp.vec4i()
    ramps_denied = are_ramps_denied(floor, obstacles, recording.bodies[0], workspace.placed)
    boxes_denied = ramps_denied and are_boxes_denied(floor, obstacles, hypothetical)
    return wp.vec4i(1, int(is_door_blocked(floor, obstacles)), int(ramps_denied), int(boxes_denied))


@wp.func
def detect_defences(recording: Recording, workspace: Workspace) -> Defences:
    """Return the defences that the episode shows."""
    for slot in range(recording.bodies.shape[1]):
        workspace.last_team[slot] = NO_INDEX
        workspace.moved_m[slot] = 0.0
    frame_count = recording.bodies.shape[0]
    min_count = (frame_count - recording.preparation_steps) // 2  # half of the steps after preparation, rounded up
    counts = wp.vec4i()
    for frame in range(1, frame_count):
        _attribute_movement(recording, frame, workspace)
        can_reach_min_count = counts[0] + frame_count - frame >= min_count  # every defence requires shelter
        if frame > recording.preparation_steps and can_reach_min_count:
            counts += _evaluate_frame(recording, frame, workspace)
    return Defences(counts[0] >= min_count, counts[1] >= min_count, counts[2] >= min_count, counts[3] >= min_count)
