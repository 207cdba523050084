"""Past versions of the teams, kept as opponents, and the worlds in which they play."""

import numpy as np

from hideseek.core.arrays import Arrays, add_prefix, strip_prefix


class OpponentPool:
    """Weights spread evenly over all of training: when it fills, every other member goes and the spacing doubles."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._spacing = 1
        self.members: dict[int, Arrays] = {}  # by the update that made them

    def accepts(self, update: int) -> bool:
        """Whether the weights after `update` belong in the pool."""
        return update % self._spacing == 0

    def add(self, update: int, weights: Arrays) -> None:
        """Add the weights after `update`."""
        self.members[update] = weights
        if len(self.members) > self._capacity:
            self._spacing *= 2
            self.members = {update: member for update, member in self.members.items() if self.accepts(update)}

    def sample(self, rng: np.random.Generator) -> Arrays:
        """Return a member's weights, drawn uniformly."""
        return self.members[int(rng.choice(sorted(self.members)))]

    def get_state(self) -> Arrays:
        """Return the members and the spacing."""
        state = {"spacing": np.array(self._spacing), "updates": np.array(sorted(self.members))}
        for update, weights in self.members.items():
            state |= add_prefix(str(update), weights)
        return state

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self._spacing = int(state["spacing"])
        self.members = {int(update): strip_prefix(str(update), state) for update in state["updates"]}


def split_worlds(worlds: int, team_count: int, past_opponent_share: float) -> list[tuple[slice, slice]]:
    """Return, for each team, the worlds in which its current policy plays and those in which a past one does.

    The first of two teams is played by its past self in the first worlds, and the second in the last.
    """
    count = int(worlds * past_opponent_share / 2)
    if team_count != 2:
        return [(slice(0, worlds), slice(0, 0))] * team_count
    return [(slice(count, worlds), slice(0, count)), (slice(0, worlds - count), slice(worlds - count, worlds))]
