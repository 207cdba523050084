"""Grabbing and locking."""

import warp as wp

from hideseek.layouts.dimensions import REACH_M
from hideseek.layouts.records import NO_INDEX
from hideseek.sim.geometry import compute_reach_distance, rotate_to_body
from hideseek.sim.state import SimArrays

wp.set_module_options({"enable_backward": False})


@wp.func
def _grab_nearest_object(sim: SimArrays, world: int, slot: int) -> None:
    agent = sim.bodies[world, slot]
    nearest_m = float(REACH_M)
    nearest_slot = int(NO_INDEX)
    for item_slot in range(sim.commands.shape[1], sim.bodies.shape[1]):
        if sim.visible[world, slot, item_slot]:
            distance = compute_reach_distance(agent, sim.bodies[world, item_slot])
            if distance <= nearest_m:
                nearest_slot = item_slot
                nearest_m = distance
    if nearest_slot != NO_INDEX:
        item = sim.bodies[world, nearest_slot]
        grip = rotate_to_body(agent, item.x - agent.x, item.y - agent.y)
        agent.holding = nearest_slot
        agent.grip_x = grip[0]
        agent.grip_y = grip[1]
        agent.grip_z = item.z - agent.z
        agent.grip_yaw = item.yaw - agent.yaw
        sim.bodies[world, slot] = agent


@wp.func
def _find_lock_owner(sim: SimArrays, world: int, item_slot: int) -> int:
    """Return the agent that holds the object's lock after this step's commands, or NO_INDEX."""
    item = sim.bodies[world, item_slot]
    owner = int(item.locked_by)
    nearest_m = float(REACH_M)
    for slot in range(sim.commands.shape[1]):
        command = sim.commands[world, slot]
        if command.active and sim.visible[world, slot, item_slot]:
            agent = sim.bodies[world, slot]
            distance = compute_reach_distance(agent, item)
            if item.locked_by == NO_INDEX:
                if command.lock and distance <= nearest_m:  # the nearest wins, so that neither team is favoured
                    owner = slot
                    nearest_m = distance
            elif distance <= REACH_M and not command.lock and agent.team == sim.bodies[world, item.locked_by].team:
                return NO_INDEX
    return owner


@wp.kernel
def grab_and_lock(sim: SimArrays) -> None:
    """Apply the grab and lock bits of `sim.commands`. Launch over worlds."""
    world = wp.tid()
    agent_count = sim.commands.shape[1]
    for slot in range(agent_count):
        command = sim.commands[world, slot]
        if not (command.active and command.grab):
            sim.bodies[world, slot].holding = NO_INDEX
        elif sim.bodies[world, slot].holding == NO_INDEX:
            _grab_nearest_object(sim, world, slot)
    for slot in range(agent_count, sim.bodies.shape[1]):
        if sim.bodies[world, slot].lockable:
            sim.bodies[world, slot].locked_by = _find_lock_owner(sim, world, slot)
