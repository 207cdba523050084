"""Past opponents, restarts from visited states, and the leader schedule."""
