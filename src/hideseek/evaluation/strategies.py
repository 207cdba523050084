"""The names of what the detector looks for."""

# Each strategy, and the team that plays it.
STRATEGIES = {
    "chasing": "seekers",
    "shelter": "hiders",
    "ramp_use": "seekers",
    "ramp_defence": "hiders",
    "box_surfing": "seekers",
    "surf_defence": "hiders",
}
UNNAMED = "unnamed"
BEHAVIOURS = (*STRATEGIES, "blocked_door")  # a blocked door is a kind of shelter
EXPLOITS = ("launch", "through_wall", "escape")
